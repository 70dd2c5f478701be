//! Bytes to observations. [`records`] reads JSON and atom text in Portent's own form. [`Entries`] and [`read_all`] also
//! read tables, and a user's own records through a [`Mapping`](crate::mapping::Mapping).

mod atoms;
mod dates;
mod days;
mod encoding;
mod entries;
mod error;
mod frames;
mod header;
mod json;
mod limits;
mod mapper;
mod notation;
mod order;
mod plan;
mod readings;
mod row;
mod split;
mod table;
mod time;
mod units;
mod vectors;

pub use encoding::{Bytes, opening};
pub use entries::Entries;
pub use error::InputError;
pub(crate) use frames::{Value, Values};
pub(crate) use json::{FrameRecord, Text, document};
pub use limits::Limits;
pub use order::{SortTimes, gathered};
pub use plan::{Entry, Omissions, Plan, footprint};
pub(crate) use table::is_formula;
pub use time::seconds;

use crate::mapping::Kind;
use crate::observation::{MAX_ARITY, MAX_NAME_BYTES, Name, Observation};
use error::{Fault, brief, line_at};
use std::borrow::Cow;

/// The most records in one request.
pub const MAX_RECORDS: usize = 1_000_000;

/// Each row of a table repeats the names of its header, so a small body can come to a great deal.
const MAX_EXPANDED_BYTES: usize = 1 << 30;

/// [`records`] or [`frames`].
pub type Reader = fn(&str) -> Result<Vec<Observation>, InputError>;

/// Reads up to [`MAX_RECORDS`] into memory, and sorts them if the plan says so. They have yet to be [`gathered`].
pub fn read_all(bytes: &[u8], plan: &Plan) -> Result<(Vec<Entry>, Omissions), InputError> {
    let (mut reader, mut entries, mut size) = (Entries::open(bytes, plan)?, Vec::new(), 0);
    reader.most_invalid = MAX_RECORDS;
    for entry in &mut reader {
        let entry = entry?;
        size += entry.size();
        if entries.len() == MAX_RECORDS {
            return Err(InputError::TooMany);
        }
        if size > MAX_EXPANDED_BYTES {
            let limit = MAX_EXPANDED_BYTES >> 20;
            return Err(InputError::on(
                entry.line,
                format!("the records come to over {limit} MiB here; split them, as `portent send` does"),
            ));
        }
        entries.push(entry);
    }
    if entries.is_empty() && reader.omissions.skipped == 0 {
        return Err(InputError::Empty);
    }
    let sorts = entries.iter().any(|entry| plan.sorts(entry));
    Ok((if sorts { order::sorted(entries) } else { entries }, reader.omissions))
}

/// The kind of the first records of a file: percepts if they have a predicate, vectors if all their values can be the
/// states of sensors, and else frames.
pub fn kind_of(start: &[u8], plan: &Plan) -> Kind {
    let plan = Plan { kind: Kind::Vectors, skips_invalid: true, ..plan.clone() };
    let is_of_frames = |error: &InputError| matches!(error, InputError::Invalid { field: Some(field), reason, .. } if field.starts_with("values.") || reason.contains(readings::NOT_A_STATE));
    let Ok(mut entries) = Entries::open(start, &plan) else { return Kind::Vectors };
    let fault = entries.by_ref().find_map(Result::err);
    if entries.omissions.reasons.iter().chain(&fault).any(is_of_frames) { Kind::Frames } else { Kind::Vectors }
}

/// [`frames`] for frames, and else [`records`].
pub fn reader(kind: Kind) -> Reader {
    if kind == Kind::Frames { frames } else { records }
}

/// Whether text begins like neither JSON nor atoms.
fn is_table(start: &[u8]) -> bool {
    match start.trim_ascii_start() {
        [b'[', rest @ ..] => !matches!(rest.trim_ascii_start(), [] | [b'{' | b'[' | b']', ..]),
        start => !matches!(start, [b'{' | b'(', ..]),
    }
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
            let reason = "expected JSON, which begins with `{` or `[`, or an atom such as (loc+ Ed road); \
                          send a table with `Content-Type: text/csv`";
            return Err(InputError::at(text, text.len() - start.len(), None, reason));
        }
    };
    if observations.is_empty() { Err(InputError::Empty) } else { Ok(observations) }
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
        return Err(limits::too_many_arguments(MAX_ARITY));
    }
    args.push(name);
    Ok(())
}

#[cfg(test)]
mod tests;
