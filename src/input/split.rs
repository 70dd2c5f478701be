//! Cuts JSON or atom text into records as it arrives, so that each can be read, or refused, by itself.

use super::InputError;
use super::encoding::Bytes;
use std::io::{self, BufRead};

pub const MAX_RECORD_BYTES: usize = 128 << 20;

pub struct Splitter<'a> {
    bytes: Bytes<'a>,
    line: usize,
    open_arrays: usize,
    /// Whether a record that is cut short is to end with its line, and spare those after it.
    recovers: bool,
}

/// How far into one record the scan is.
#[derive(Default)]
struct Scan {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl<'a> Splitter<'a> {
    pub fn new(bytes: Bytes<'a>, recovers: bool) -> Self {
        Self { bytes, line: 1, open_arrays: 0, recovers }
    }

    /// The next object, or the next line of anything else, with the line on which it begins.
    pub fn next_record(&mut self) -> Option<Result<(usize, Vec<u8>), InputError>> {
        let is_blank =
            |text: &[u8]| !text.starts_with(b"{") && str::from_utf8(text).is_ok_and(|it| it.trim().is_empty());
        std::iter::from_fn(|| self.next_piece()).find(|piece| !piece.as_ref().is_ok_and(|(_, text)| is_blank(text)))
    }

    /// This may be a line of unusual spaces, such as a form feed.
    fn next_piece(&mut self) -> Option<Result<(usize, Vec<u8>), InputError>> {
        let first = match self.skip_to_record() {
            Ok(None) if std::mem::take(&mut self.open_arrays) > 0 => {
                return Some(Err(InputError::on(
                    self.line,
                    "the array is not closed; the text may have been cut short",
                )));
            }
            first => first.transpose()?,
        };
        let line = self.line;
        let record = first.and_then(|first| self.take_record(first == b'{'));
        Some(record.map(|bytes| (line, bytes)).map_err(|error| InputError::on(line, error)))
    }

    fn skip_to_record(&mut self) -> io::Result<Option<u8>> {
        while let Some(&byte) = self.bytes.fill_buf()?.first() {
            match byte {
                b'\n' => self.line += 1,
                b'[' => self.open_arrays += 1,
                b']' if self.open_arrays > 0 => self.open_arrays -= 1,
                b',' if self.open_arrays > 0 => {}
                b' ' | b'\t' | b'\r' => {}
                _ => return Ok(Some(byte)),
            }
            self.bytes.consume(1);
        }
        Ok(None)
    }

    fn take_record(&mut self, is_object: bool) -> io::Result<Vec<u8>> {
        let (mut record, mut scan) = (Vec::new(), Scan::default());
        loop {
            let ahead = self.bytes.fill_buf()?;
            // An object that is laid out over lines has nothing after its first brace.
            let is_cut_short =
                || record.ends_with(b"\n") && !record[1..].starts_with(b"\n") && !record[1..].starts_with(b"\r");
            if ahead.is_empty() || self.recovers && ahead[0] == b'{' && is_cut_short() {
                return Ok(record);
            }
            let stop = ahead.iter().position(|&byte| byte == b'\n' || is_object && scan.is_closed_by(byte));
            let (len, last) = stop.map_or((ahead.len(), None), |at| (at + 1, Some(ahead[at])));
            record.extend_from_slice(&ahead[..len]);
            self.bytes.consume(len);
            self.line += usize::from(last == Some(b'\n'));
            if last.is_some_and(|last| last != b'\n' || !is_object || scan.is_in_string) {
                return Ok(record);
            }
            if record.len() > MAX_RECORD_BYTES {
                return Err(io::Error::other(super::limits::too_long(MAX_RECORD_BYTES)));
            }
        }
    }
}

impl Scan {
    fn is_closed_by(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'"' => self.is_in_string = !self.is_in_string,
            b'\\' if self.is_in_string => self.is_escaped = true,
            b'{' if !self.is_in_string => self.depth += 1,
            b'}' if !self.is_in_string => self.depth -= 1,
            _ => {}
        }
        self.depth == 0
    }
}
