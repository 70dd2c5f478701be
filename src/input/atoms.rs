//! Atom text: `(loc+ Ed "the road")`. An atom ends on the line where it begins.

use super::{InputError, MAX_RECORDS, checked_name, checked_predicate, push_argument};
use crate::observation::{Name, Observation, Percept, ends_bare_name, looks_like_a_slip};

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
    *rest = rest.trim_start_matches(|character: char| character.is_whitespace() && character != '\n');
    let (name, len) = match rest.chars().next() {
        None | Some('\n') => return Err("the atom is not closed; add `)`".into()),
        Some(')') => (None, 1),
        Some('"') => {
            let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<Name>();
            let name = strings.next().and_then(Result::ok).ok_or("a quoted name must be a whole JSON string")?;
            (Some(checked_name(&name)?), strings.byte_offset())
        }
        Some(character) if ends_bare_name(character) => {
            return Err(format!("a name with {character:?} in it must be quoted as in JSON"));
        }
        Some(_) => {
            let len = rest.find(ends_bare_name).unwrap_or(rest.len());
            if looks_like_a_slip(&rest[..len]) {
                return Err(
                    "names are parted by spaces and quoted with `\"`; quote one that really has this comma or mark"
                        .into(),
                );
            }
            (Some(checked_name(&rest[..len])?), len)
        }
    };
    *rest = &rest[len..];
    if name.is_some() && rest.starts_with(|next: char| next != ')' && next != '(' && !next.is_whitespace()) {
        return Err("a name must be followed by a space or `)`; quote the whole of it as in JSON".into());
    }
    Ok(name)
}
