//! The spelling of atom text, `(loc+ Ed "the road")`, which percepts and patterns share.

use super::{Name, Percept};
use std::fmt;

/// Takes the next name of an atom whose `(` has been read, and whether it was quoted; none at the closing bracket.
pub(crate) fn take_name(rest: &mut &str) -> Result<Option<(Name, bool)>, String> {
    *rest = rest.trim_start_matches(|character: char| character.is_whitespace() && character != '\n');
    let (name, len) = match rest.chars().next() {
        None | Some('\n') => return Err("the atom is not closed; add `)`".into()),
        Some(')') => (None, 1),
        Some('"') => {
            let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<Name>();
            let name = strings.next().and_then(Result::ok).ok_or("a quoted name must be a whole JSON string")?;
            (Some((name, true)), strings.byte_offset())
        }
        Some(character) if ends_bare_name(character) => {
            return Err(format!("a name with {character:?} in it must be quoted as in JSON"));
        }
        Some(_) => {
            let len = rest.find(ends_bare_name).unwrap_or(rest.len());
            if looks_like_a_slip(&rest[..len]) {
                return Err(
                    "names are separated by spaces and quoted with `\"`; quote one that really has this comma or mark"
                        .into(),
                );
            }
            (Some((rest[..len].into(), false)), len)
        }
    };
    *rest = &rest[len..];
    if name.is_some() && rest.starts_with(|next: char| next != ')' && next != '(' && !next.is_whitespace()) {
        return Err("a name must be followed by a space or `)`; quote the whole of it as in JSON".into());
    }
    Ok(name)
}

/// Whether a character ends a name that is not quoted, in atom text.
fn ends_bare_name(character: char) -> bool {
    character.is_whitespace() || character.is_control() || matches!(character, '(' | ')' | '"')
}

/// Whether a name that has no such character must be quoted all the same: bare, it would more likely be a slip, as in
/// `(a x, y)` or `(a 'x y')`.
fn looks_like_a_slip(name: &str) -> bool {
    name.starts_with(['\'', '“', '‘', '„']) || name.ends_with(',')
}

/// A name as atom text has it: quoted as in JSON if need be.
pub(crate) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() || self.0.contains(ends_bare_name) || looks_like_a_slip(self.0) {
            serde_json::Value::from(self.0).fmt(out)
        } else {
            out.write_str(self.0)
        }
    }
}

/// Atom text such as `(loc+ Ed "the road")`, which can be posted again.
impl fmt::Display for Percept {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "({}", Quoted(&self.predicate))?;
        self.args.iter().try_for_each(|arg| write!(out, " {}", Quoted(arg)))?;
        out.write_str(")")
    }
}
