//! The rows of a table, under its header.

use super::InputError;
use super::encoding::{buffered, whole_lines};
use super::header::{Header, Line};
use crate::mapping::Mapping;
use crate::observation::Name;
use csv::ByteRecord;
use std::io::{Cursor, Read};

/// The header is looked for among so many rows.
const HEAD_ROWS: usize = 50;
/// JSON or atoms under a comment of fewer lines than this are not taken for a table.
const LINES_BEFORE_RECORDS: usize = 10;
/// Put on a line after the table. It turns up inside a cell only if a quote was never closed.
const END_MARK: u8 = 0x1a;
/// What the sniffer would also take for a delimiter, but is far more often part of a name or a date.
const NOT_DELIMITERS: &[u8] = b" ^~#&/'";

pub struct Table<'a> {
    reader: csv::Reader<Box<dyn Read + Send + 'a>>,
    record: ByteRecord,
    line_end: u8,
    pub header: Header,
    pub delimiter: u8,
}

impl<'a> Table<'a> {
    /// Reads as far as the header. There is none if there is no text.
    pub fn open(text: impl Read + Send + 'a, mapping: &Mapping) -> Result<Option<Self>, InputError> {
        let mut text = buffered(text);
        let head = whole_lines(&mut text, 2).map_err(|error| InputError::on(1, error))?;
        if head.contains(&0) {
            return Err(InputError::on(1, "this is not text; save the table as CSV, and unpack it if it is packed"));
        }
        let line_end = if head.contains(&b'\r') && !head.contains(&b'\n') { b'\r' } else { b'\n' };
        let delimiter = mapping.delimiter.map_or_else(|| sniff(&head), |delimiter| delimiter as u8);
        let open = |text: Box<dyn Read + Send + 'a>| {
            let mut builder = csv::ReaderBuilder::new();
            builder.has_headers(false).flexible(true).delimiter(delimiter).terminator(csv::Terminator::Any(line_end));
            let text: Box<dyn Read + Send> = Box::new(text.chain(Cursor::new([line_end, END_MARK])));
            Self {
                reader: builder.from_reader(text),
                record: ByteRecord::new(),
                line_end,
                header: Header::default(),
                delimiter,
            }
        };
        let mut sample = open(Box::new(Cursor::new(head.clone())));
        let rows = std::iter::from_fn(|| sample.next_cells()).take(HEAD_ROWS);
        let (rows, faults): (Vec<_>, Vec<_>) = rows.partition(Result::is_ok);
        let rows = Vec::from_iter(rows.into_iter().flatten());
        if rows.is_empty() {
            return faults.into_iter().find_map(Result::err).map_or(Ok(None), Err);
        }
        let is_spaced = |line: usize| {
            let text = head.split(|&byte| byte == line_end).nth(line.saturating_sub(1)).unwrap_or_default();
            text.windows(2).any(|pair| pair == [delimiter, b' '])
        };
        let header = Header::find(&rows, mapping, is_spaced)?;
        // Above the header, such a line is part of a title.
        let mut lines = (1..=LINES_BEFORE_RECORDS).zip(head.split(|&byte| byte == b'\n')).skip(header.line - 1);
        if let Some((line, _)) = lines.find(|(_, text)| is_record(text)) {
            return Err(InputError::on(line, "JSON or atoms begin here; take out the lines before them"));
        }
        let mut table = open(Box::new(Cursor::new(head).chain(text)));
        while table.next_cells().transpose()?.is_some_and(|(line, _)| line < header.line) {}
        Ok(Some(Self { header, ..table }))
    }

    /// The next row that has something in it, with its line. A header that comes again is passed over, as
    /// is the fence after a table that was copied from Markdown.
    pub fn next_row(&mut self) -> Option<Result<Line, InputError>> {
        loop {
            match self.next_cells()? {
                Ok((_, cells)) if cells.len() > 1 && cells == self.header.names => {}
                Ok((_, cells)) if cells == ["```"] => {}
                row => return Some(row),
            }
        }
    }

    fn next_cells(&mut self) -> Option<Result<Line, InputError>> {
        loop {
            match self.reader.read_byte_record(&mut self.record) {
                Ok(true) => {}
                Ok(false) => return None,
                Err(error) => return Some(Err(InputError::on(self.reader.position().line() as usize, error))),
            }
            let (bytes, position) = (self.record.as_slice(), self.reader.position());
            let is_unclosed = bytes.ends_with(&[self.line_end, END_MARK]);
            let breaks = bytes.iter().filter(|&&byte| byte == b'\n').count() + usize::from(!is_unclosed);
            let line =
                if self.line_end == b'\n' { position.line() as usize - breaks } else { position.record() as usize };
            if is_unclosed {
                return Some(Err(InputError::on(
                    line,
                    "a quote opens here and is never closed; close it, or double it",
                )));
            }
            let cells = self.record.iter().map(|cell| str::from_utf8(cell).map(tidy));
            match cells.collect::<Result<Vec<Name>, _>>() {
                Ok(cells) if cells.iter().all(|cell| cell.is_empty()) => {}
                Ok(cells) => return Some(Ok((line, cells))),
                Err(_) => {
                    return Some(Err(InputError::on(line, "this is not UTF-8 like the rest; save it all as UTF-8")));
                }
            }
        }
    }
}

fn is_record(line: &[u8]) -> bool {
    match line.trim_ascii() {
        [b'{', b'"', next, ..] => *next != b'"',
        [b'(', inner @ .., b')'] => !inner.iter().any(|byte| b",;\t".contains(byte)),
        line => line.starts_with(b"[{") || line == b"{" || line == b"[",
    }
}

fn sniff(head: &[u8]) -> u8 {
    let plain = |&byte: &u8| if NOT_DELIMITERS.contains(&byte) || !byte.is_ascii() { b'x' } else { byte };
    let sniffed = csv_nose::Sniffer::new().sniff_bytes(&Vec::from_iter(head.iter().map(plain)));
    sniffed.map_or(b',', |found| found.dialect.delimiter)
}

/// Takes off what is around a value: spaces, quotes that follow a space, and the mark that disarms a formula.
/// A no-break space becomes a space.
fn tidy(cell: &str) -> Name {
    let trimmed = cell.trim_matches(|it: char| it.is_whitespace() || it == '\u{feff}' || it == END_MARK as char);
    let unquoted = trimmed.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).filter(|_| cell.starts_with(' '));
    let text = unquoted.unwrap_or(trimmed);
    let text = text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text);
    if text.is_ascii() { text.into() } else { text.replace('\u{a0}', " ").into() }
}

/// Whether a spreadsheet would run this text, as it is or once its leading `'` marks are gone.
pub fn is_formula(text: &str) -> bool {
    text.trim_start_matches('\'').starts_with(['=', '+', '-', '@', '\t', '\r'])
}
