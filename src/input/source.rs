//! The records of a text in any form, one at a time.

use super::encoding::{BLOCK_BYTES, Bytes, decoded, detect, rejoined, whole_lines};
use super::error::{InputError, Reason, reported};
use super::plan::Plan;
use super::row::{Body, Record};
use super::split::Splitter;
use super::table::Table;
use super::xes::{self, Xes};
use encoding_rs::Encoding;
use std::io::{self, BufRead, Read};

pub enum Source<'a> {
    Text(Splitter<'a>),
    Table(Box<Table<'a>>),
    Xes(Box<Xes<'a>>),
    Ended,
}

#[derive(PartialEq)]
enum Form {
    JsonOrAtoms,
    Xes,
    Table,
}

impl<'a> Source<'a> {
    pub fn of_body(body: &'a [u8], plan: &Plan) -> Result<Self, InputError> {
        let is_plain = plan.encoding.is_none() && form(body) == Form::JsonOrAtoms;
        match is_plain.then(|| str::from_utf8(body)) {
            Some(Ok(text)) => Ok(Self::Text(Splitter::of_text(text, plan.skips_invalid))),
            _ => Self::open(body, plan),
        }
    }

    /// Reads as far as it takes to tell the form, and a table's header.
    pub fn open(bytes: impl Read + Send + 'a, plan: &Plan) -> Result<Self, InputError> {
        let (start, text) = opening(bytes, plan.encoding).map_err(|error| reported(error).on(1))?;
        let encoding = || xes::declared_encoding(&start).unwrap_or_else(|| detect(&start));
        let decoded = |text| if plan.encoding.is_some() { text } else { decoded(text, Some(encoding())) };
        match form(&start) {
            _ if start.starts_with(b"\x1f\x8b") => Err(Reason::NotText.on(1)),
            Form::Xes if plan.mapping.is_none() => Err(Reason::UnmappedXes.on(1)),
            Form::Xes => Ok(Self::Xes(Xes::new(decoded(text)).into())),
            Form::Table if plan.takes_tables => {
                let table = Table::open(decoded(text), &plan.mapping.clone().unwrap_or_default())?;
                Ok(table.map_or(Self::Ended, |table| Self::Table(table.into())))
            }
            _ => Ok(Self::Text(Splitter::new(text, plan.skips_invalid))),
        }
    }

    /// An error is a fault in the text itself, past which there is no telling how many records are lost.
    pub fn next_record(&mut self) -> Option<Result<Record, InputError>> {
        let record = match self {
            Self::Text(splitter) => return splitter.next_record(),
            Self::Table(table) => table.next_row()?.map(|(line, cells)| (line, Body::Cells(table.names(), cells))),
            Self::Xes(xes) => xes.next_event().transpose()?.map(|(line, fields)| (line, Body::Fields(fields))),
            Self::Ended => return None,
        };
        Some(record.map(|(line, body)| Record { line, body }))
    }
}

/// The first block of a text, which is enough to tell its form, and all of it. UTF-16 becomes UTF-8, as does any
/// `encoding` that is given.
pub fn opening<'a>(
    bytes: impl Read + Send + 'a,
    encoding: Option<&'static Encoding>,
) -> io::Result<(Vec<u8>, Bytes<'a>)> {
    let (mut text, mut start) = (decoded(bytes, encoding), Vec::new());
    // A table's header alone says too little, as does the bracket that opens an array.
    let is_too_little = |start: &[u8]| start == b"[" || form(start) != Form::JsonOrAtoms && !start.contains(&b'\n');
    while is_too_little(start.trim_ascii()) && start.len() < BLOCK_BYTES && !text.fill_buf()?.is_empty() {
        start.extend(whole_lines(&mut text, 1)?);
    }
    let text = rejoined(&start, text);
    Ok((start, text))
}

fn form(start: &[u8]) -> Form {
    match start.trim_ascii_start() {
        [b'[', rest @ ..] if matches!(rest.trim_ascii_start(), [] | [b'{' | b'[' | b']', ..]) => Form::JsonOrAtoms,
        [b'{' | b'(', ..] => Form::JsonOrAtoms,
        [b'<', b'?' | b'!', ..] | [b'<', b'l', b'o', b'g', b'>' | ..=b' ', ..] => Form::Xes,
        _ => Form::Table,
    }
}
