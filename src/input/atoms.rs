//! Atom text: `(loc+ Ed "the road")`. An atom ends on the line where it begins.

use super::{InputError, MAX_RECORDS, checked_name, checked_predicate, push_argument};
use crate::observation;
use crate::observation::{Name, Observation, Percept};

/// The field at fault, if it is one, and the reason.
type Fault = (Option<&'static str>, String);

pub fn read(text: &str) -> Result<Vec<Observation>, InputError> {
    let (mut rest, mut observations) = (text.trim_start(), Vec::new());
    while !rest.is_empty() {
        if observations.len() == MAX_RECORDS {
            return Err(InputError::TooMany);
        }
        let offset = text.len() - rest.len();
        let percept = take_atom(&mut rest).map_err(|(field, reason)| InputError::at(text, offset, field, reason))?;
        observations.push(percept.into());
        rest = rest.trim_start();
    }
    Ok(observations)
}

fn take_atom(rest: &mut &str) -> Result<Percept, Fault> {
    *rest = rest.strip_prefix('(').ok_or((None, "expected `(`, as in (loc+ Ed road)".into()))?;
    let in_predicate = |reason: String| (Some("predicate"), reason);
    let in_args = |reason: String| (Some("args"), reason);
    let predicate = take_name(rest).map_err(in_predicate)?.unwrap_or_default();
    let predicate = checked_predicate(predicate).map_err(|reason| in_predicate(reason.into()))?;
    let mut args = Vec::new();
    while let Some(name) = take_name(rest).map_err(in_args)? {
        push_argument(&mut args, name).map_err(in_args)?;
    }
    Ok(Percept { predicate, args })
}

/// The next name, or none at the closing bracket.
fn take_name(rest: &mut &str) -> Result<Option<Name>, String> {
    observation::take_name(rest)?.map(|(name, _)| checked_name(&name)).transpose()
}
