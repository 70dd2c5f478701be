//! The spelling of atom text, `(loc+ Ed "the road")`, which percepts and patterns share.

use crate::observation::{Name, ends_bare_name, looks_like_a_slip};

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
                    "names are parted by spaces and quoted with `\"`; quote one that really has this comma or mark"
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
