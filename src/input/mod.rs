//! Bytes to observations: JSON, JSON Lines and atom text.

mod atoms;
mod frames;
mod json;
mod time;
mod vectors;

pub(crate) use frames::{Value, Values};
pub(crate) use json::{FrameRecord, Text, document};
pub use time::seconds;

use crate::observation::{MAX_ARITY, MAX_NAME_BYTES, Name, Observation};
use std::borrow::Cow;

/// The most records in one request.
pub const MAX_RECORDS: usize = 1_000_000;

/// [`records`] or [`frames`].
pub type Reader = fn(&str) -> Result<Vec<Observation>, InputError>;

/// Why input was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InputError {
    /// A record cannot be read.
    #[error("line {line}{}: {reason}", field.as_ref().map(|field| format!(", field `{field}`")).unwrap_or_default())]
    Invalid {
        /// Counted from 1.
        line: usize,
        /// The field at fault, if it is one field.
        field: Option<String>,
        /// What is wrong, and how to mend it.
        reason: String,
    },
    /// There are no records.
    #[error(r#"there are no records; send {{"predicate": "loc+", "args": ["Ed"]}}, {{"on": ["touch"]}} or (loc+ Ed)"#)]
    Empty,
    /// There are more than [`MAX_RECORDS`].
    #[error("there are more than {MAX_RECORDS} records; split them over several requests")]
    TooMany,
}

/// Reads UTF-8, or UTF-16 with a byte order mark.
pub fn text(bytes: &[u8]) -> Result<Cow<'_, str>, InputError> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (text, _, true) => {
            let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
            Err(InputError::at(
                &text,
                at,
                None,
                "this is not UTF-8 text; save it as UTF-8, and if it is gzip, send `Content-Encoding: gzip`",
            ))
        }
    }
}

/// Reads one JSON object, an array, JSON Lines, or atoms such as `(loc+ Ed road)`. A record with `values` is a vector,
/// unless it has `controls` or a `reward`.
pub fn records(text: &str) -> Result<Vec<Observation>, InputError> {
    read::<false>(text)
}

/// Like [`records`], but every record with `values` is a frame.
pub fn frames(text: &str) -> Result<Vec<Observation>, InputError> {
    read::<true>(text)
}

fn read<const FRAMES: bool>(text: &str) -> Result<Vec<Observation>, InputError> {
    let start = text.trim_start();
    let observations = match start.chars().next() {
        None => Vec::new(),
        Some('{' | '[') => json::read::<FRAMES>(text)?,
        Some('(') => atoms::read(text)?,
        Some(_) => {
            let reason = "expected JSON, which begins with `{` or `[`, or an atom such as (loc+ Ed road)";
            return Err(InputError::at(text, text.len() - start.len(), None, reason));
        }
    };
    if observations.is_empty() { Err(InputError::Empty) } else { Ok(observations) }
}

impl InputError {
    fn at(text: &str, offset: usize, field: Option<&str>, reason: impl Into<String>) -> Self {
        Self::Invalid { line: line_at(text, offset), field: field.map(str::to_owned), reason: reason.into() }
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count()
}

fn checked_name(text: &str) -> Result<Name, String> {
    if text.len() > MAX_NAME_BYTES {
        return Err(format!("a name of {} bytes is too long; the limit is {MAX_NAME_BYTES}", text.len()));
    }
    Ok(text.into())
}

fn checked_predicate(name: Name) -> Result<Name, &'static str> {
    if name.is_empty() { Err("the predicate is empty; give it a name") } else { Ok(name) }
}

fn push_argument(args: &mut Vec<Name>, name: Name) -> Result<(), String> {
    if args.len() == MAX_ARITY {
        return Err(format!("a percept may have at most {MAX_ARITY} arguments"));
    }
    args.push(name);
    Ok(())
}

#[cfg(test)]
mod tests;
