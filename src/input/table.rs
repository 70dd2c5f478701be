//! The rows of a table, under its header.

use super::encoding::{Bytes, whole_lines};
use super::error::{InputError, Reason, line_breaks, reported};
use super::header::{self, Line};
use super::row::Header;
use crate::mapping::Mapping;
use crate::observation::Name;
use csv::ByteRecord;
use std::io::{Cursor, Read};
use std::sync::Arc;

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
    header: Arc<Header>,
    pub delimiter: u8,
}

impl<'a> Table<'a> {
    /// Reads as far as the header. There is none if there is no text.
    pub fn open(mut text: Bytes<'a>, mapping: &Mapping) -> Result<Option<Self>, InputError> {
        let head = whole_lines(&mut text, 2).map_err(|error| reported(error).on(1))?;
        if head.contains(&0) {
            return Err(Reason::NotText.on(1));
        }
        let line_end = if head.contains(&b'\r') && !head.contains(&b'\n') { b'\r' } else { b'\n' };
        let delimiter = mapping.delimiter.map_or_else(|| sniff(&head), |delimiter| delimiter as u8);
        let open = |text: Box<dyn Read + Send + 'a>| {
            let mut builder = csv::ReaderBuilder::new();
            builder.has_headers(false).flexible(true).delimiter(delimiter).terminator(csv::Terminator::Any(line_end));
            let text: Box<dyn Read + Send> = Box::new(text.chain(Cursor::new([line_end, END_MARK])));
            let (reader, (record, header)) = (builder.from_reader(text), Default::default());
            Self { reader, record, line_end, header, delimiter }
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
        let found = header::find(&rows, mapping, delimiter == b'\t', is_spaced);
        // Above the header, such a line is part of a title.
        let title_lines = found.as_ref().map_or(0, |(line, _)| line - 1);
        let mut lines = (1..=LINES_BEFORE_RECORDS).zip(head.split(|&byte| byte == b'\n')).skip(title_lines);
        if let Some((line, _)) = lines.find(|(_, text)| is_record(text)) {
            return Err(Reason::RecordsInTable.on(line));
        }
        let (header_line, header) = found?;
        let mut table = open(Box::new(Cursor::new(head).chain(text)));
        while table.next_cells().transpose()?.is_some_and(|(line, _)| line < header_line) {}
        Ok(Some(Self { header: header.into(), ..table }))
    }

    pub fn names(&self) -> Arc<Header> {
        self.header.clone()
    }

    /// The next row that has something in it, with its line. A header that comes again is passed over, as
    /// are a rule of dashes and the fence after a table that was copied from Markdown.
    pub fn next_row(&mut self) -> Option<Result<Line, InputError>> {
        loop {
            match self.next_cells()? {
                Ok((_, cells)) if cells.len() > 1 && cells == self.header.names => {}
                Ok((_, cells)) if cells == ["```"] || is_rule(&cells) => {}
                row => return Some(row),
            }
        }
    }

    fn next_cells(&mut self) -> Option<Result<Line, InputError>> {
        loop {
            match self.reader.read_byte_record(&mut self.record) {
                Ok(true) => {}
                Ok(false) => return None,
                Err(error) => return Some(Err(reported(error).on(self.reader.position().line() as usize))),
            }
            let (bytes, position) = (self.record.as_slice(), self.reader.position());
            let is_unclosed = bytes.ends_with(&[self.line_end, END_MARK]);
            let breaks = line_breaks(bytes) + usize::from(!is_unclosed);
            let line =
                if self.line_end == b'\n' { position.line() as usize - breaks } else { position.record() as usize };
            if is_unclosed {
                return Some(Err(Reason::OpenQuote.on(line)));
            }
            let cells = self.record.iter().filter(|cell| !self.header.is_aligned || !cell.trim_ascii().is_empty());
            let cells = cells.map(|cell| str::from_utf8(cell).map(tidy));
            match cells.collect::<Result<Vec<Name>, _>>() {
                Ok(cells) if cells.iter().all(|cell| cell.is_empty()) => {}
                Ok(cells) => return Some(Ok((line, cells))),
                Err(_) => return Some(Err(Reason::NotUtf8.on(line))),
            }
        }
    }
}

fn is_rule(cells: &[Name]) -> bool {
    let is_line = |cell: &Name| cell.len() != 1 && cell.bytes().all(|byte| b"-=+: ".contains(&byte));
    cells.iter().all(is_line) && cells.iter().map(Name::len).sum::<usize>() > 2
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
