//! Atom text: `(loc+ Ed "the road")`. An atom ends on the line where it begins.

use super::error::{Fault, Reason, reported};
use crate::observation::{self, MAX_ARITY, MAX_NAME_BYTES, Name, Percept};

/// Takes the next atom of a line, and the spaces after it.
pub fn take_atom(rest: &mut &str) -> Result<Percept, Fault> {
    *rest = rest.strip_prefix('(').ok_or(Reason::UnknownForm)?;
    let predicate = take_name(rest).and_then(|name| name.filter(|name| !name.is_empty()).ok_or(Reason::EmptyName));
    let (predicate, mut args) = (predicate.map_err(|reason| reason.in_field("predicate"))?, Vec::new());
    // One too many is enough to be refused.
    while args.len() <= MAX_ARITY
        && let Some(name) = take_name(rest).map_err(|reason| reason.in_field("args"))?
    {
        args.push(name);
    }
    *rest = rest.trim_start();
    Ok(Percept { predicate, args })
}

/// The next name, or none at the closing bracket.
fn take_name(rest: &mut &str) -> Result<Option<Name>, Reason> {
    match observation::take_name(rest).map_err(reported)? {
        Some((name, _)) if name.len() > MAX_NAME_BYTES => Err(Reason::NameTooLong(name.len())),
        taken => Ok(taken.map(|(name, _)| name)),
    }
}
