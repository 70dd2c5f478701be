//! Cuts JSON or atom text into records as it arrives, so that each can be read, or refused, by itself.

use super::error::{InputError, Reason, reported};
use super::limits::MAX_RECORD_BYTES;
use super::row::{Body, Record};
use std::io::BufRead;

/// By byte, whether it bears on where an object ends.
static IS_SYNTAX: [bool; 256] = {
    let mut table = [false; 256];
    (table[b'"' as usize], table[b'\\' as usize], table[b'\n' as usize]) = (true, true, true);
    (table[b'{' as usize], table[b'}' as usize]) = (true, true);
    table
};

/// A text is any run of objects, arrays of objects and lines of atoms.
pub struct Splitter<'a> {
    input: Input<'a>,
    line: usize,
    place: Place,
    /// Whether a record that is cut short is to end with its line, and spare those after it.
    recovers: bool,
}

enum Input<'a> {
    Whole(&'a str),
    Arriving(Box<dyn BufRead + Send + 'a>),
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Outside,
    ArrayStart,
    AfterRecord,
    AfterComma,
}

/// How far into one record the scan is.
#[derive(Default)]
struct Scan {
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl<'a> Splitter<'a> {
    pub fn new(bytes: impl BufRead + Send + 'a, recovers: bool) -> Self {
        Self { input: Input::Arriving(Box::new(bytes)), line: 1, place: Place::Outside, recovers }
    }

    pub fn of_text(text: &'a str, recovers: bool) -> Self {
        Self { input: Input::Whole(text), line: 1, place: Place::Outside, recovers }
    }

    /// The next object, or the next line of anything else.
    pub fn next_record(&mut self) -> Option<Result<Record, InputError>> {
        let first = self.skip_to_record().transpose()?;
        let line = self.line;
        let record = first.and_then(|first| self.take_record(first == b'{'));
        Some(record.map(|bytes| Record { line, body: Body::Text(bytes) }).map_err(|reason| reason.on(line)))
    }

    /// If all the text is at hand: the line of the next record, and the text from there. Whoever parses it finds the
    /// end of the record, and may then [`pass`](Self::pass) it, which saves a scan.
    pub fn peek(&mut self) -> Option<(usize, &'a str)> {
        (matches!(self.input, Input::Whole(_)) && matches!(self.skip_to_record(), Ok(Some(_)))).then_some(())?;
        if let Input::Whole(rest) = self.input { Some((self.line, rest)) } else { None }
    }

    pub fn pass(&mut self, bytes: usize, line_breaks: usize) {
        self.line += line_breaks;
        self.input.consume(bytes);
        self.place = if self.place == Place::Outside { Place::Outside } else { Place::AfterRecord };
    }

    #[inline]
    fn skip_to_record(&mut self) -> Result<Option<u8>, Reason> {
        while let Some(&byte) = self.input.ahead()?.first() {
            match (byte, self.place) {
                (b'\n', _) => self.line += 1,
                (b' ' | b'\t' | b'\r', _) => {}
                (b'[', Place::Outside) => self.place = Place::ArrayStart,
                (b']', Place::ArrayStart | Place::AfterRecord) => self.place = Place::Outside,
                (b',', Place::AfterRecord) => self.place = Place::AfterComma,
                (_, Place::AfterRecord) => return Err(Reason::NotJson("expected `,` or `]`".into())),
                (b'{', _) | (_, Place::Outside) => return Ok(Some(byte)),
                _ => return Err(Reason::NotJson("expected an object, as an array holds records".into())),
            }
            self.input.consume(1);
        }
        let cut_short = || Reason::NotJson("the array is not closed; the text may have been cut short".into());
        if self.place == Place::Outside { Ok(None) } else { Err(cut_short()) }
    }

    fn take_record(&mut self, is_object: bool) -> Result<Vec<u8>, Reason> {
        let (mut record, mut scan) = (Vec::new(), Scan::default());
        loop {
            let ahead = self.input.ahead()?;
            // An object that is laid out over lines has nothing after its first brace.
            let is_cut_short = || record.ends_with(b"\n") && !matches!(record[1..], [b'\n' | b'\r', ..]);
            if ahead.is_empty() || self.recovers && ahead[0] == b'{' && is_cut_short() {
                break;
            }
            let stop = if is_object { scan.stop_in(ahead) } else { ahead.iter().position(|&byte| byte == b'\n') };
            let (len, last) = stop.map_or((ahead.len(), None), |at| (at + 1, Some(ahead[at])));
            record.extend_from_slice(&ahead[..len]);
            self.input.consume(len);
            self.line += usize::from(last == Some(b'\n'));
            if last.is_some_and(|last| last != b'\n' || !is_object || scan.is_in_string) {
                break;
            }
            if record.len() > MAX_RECORD_BYTES {
                return Err(Reason::LineTooLong(MAX_RECORD_BYTES));
            }
        }
        if self.place != Place::Outside {
            // One that is cut short has taken any comma with it.
            self.place = if scan.depth == 0 { Place::AfterRecord } else { Place::ArrayStart };
        }
        Ok(record)
    }
}

impl Input<'_> {
    fn ahead(&mut self) -> Result<&[u8], Reason> {
        match self {
            Self::Whole(rest) => Ok(rest.as_bytes()),
            Self::Arriving(bytes) => bytes.fill_buf().map_err(reported),
        }
    }

    fn consume(&mut self, len: usize) {
        match self {
            Self::Whole(rest) => *rest = &rest[len..],
            Self::Arriving(bytes) => bytes.consume(len),
        }
    }
}

impl Scan {
    /// Where the object closes, or else where the line ends.
    fn stop_in(&mut self, bytes: &[u8]) -> Option<usize> {
        let mut from = usize::from(std::mem::take(&mut self.is_escaped) && bytes[0] != b'\n');
        loop {
            let at = from + bytes[from..].iter().position(|&byte| IS_SYNTAX[usize::from(byte)])?;
            from = at + 1;
            match bytes[at] {
                b'"' => self.is_in_string = !self.is_in_string,
                b'\\' if self.is_in_string && from == bytes.len() => self.is_escaped = true,
                b'\\' if self.is_in_string && bytes[from] != b'\n' => from += 1,
                b'{' if !self.is_in_string => self.depth += 1,
                b'}' if !self.is_in_string => self.depth -= 1,
                _ => {}
            }
            if self.depth == 0 || bytes[at] == b'\n' {
                return Some(at);
            }
        }
    }
}
