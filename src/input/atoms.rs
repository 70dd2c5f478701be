//! Atom text: `(loc+ Ed "the road")`. An atom ends on the line where it begins.

use super::entry::Entry;
use super::error::{Fault, MAX_RECORDS, Reason, reported};
use super::limits::Limits;
use crate::observation::{self, MAX_ARITY, MAX_NAME_BYTES, Name, Percept};

/// Adds the atoms of a line, unless there come to be too many entries.
pub fn read(line: usize, mut text: &str, limits: &Limits, entries: &mut Vec<Entry>) -> Result<(), Fault> {
    while !text.is_empty() && entries.len() <= MAX_RECORDS {
        let observation = take_atom(&mut text)?.into();
        limits.check(&observation)?;
        entries.push(Entry { line, observation, ..Entry::default() });
    }
    Ok(())
}

/// Takes the next atom, and the spaces after it.
fn take_atom(rest: &mut &str) -> Result<Percept, Fault> {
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
