//! Text of any form as entries, one record at a time and in bounded memory.

use super::days::Days;
use super::encoding::{Detected, opening};
use super::mapper::{Mapper, OWN_CONTENT};
use super::notation::Notation;
use super::row::Row;
use super::split::Splitter;
use super::table::Table;
use super::{Entry, Fault, InputError, Omissions, Plan, is_table, reader};
use crate::mapping::Mapping;
use crate::observation::Name;
use std::collections::VecDeque;
use std::io::Read;

/// About how much memory the records may take that are read ahead to settle a date or number.
const LOOKAHEAD_BYTES: usize = 32 << 20;

/// The entries of a body or file, in the order written. There are none after an error.
pub struct Entries<'a> {
    plan: &'a Plan,
    mapping: Mapping,
    notation: Notation,
    days: Days,
    input: Input<'a>,
    ahead: VecDeque<Result<Record, InputError>>,
    ready: std::vec::IntoIter<Entry>,
    /// The records so far that gave no entry.
    pub omissions: Omissions,
    pub(super) most_invalid: usize,
}

enum Input<'a> {
    Table(Box<Table<'a>>),
    Text(Splitter<'a>),
    Ended,
}

enum Record {
    Cells(usize, Vec<Name>),
    Text(usize, Vec<u8>),
}

impl<'a> Entries<'a> {
    /// Reads as far as it takes to tell the form, and a table's header.
    pub fn open(bytes: impl Read + Send + 'a, plan: &'a Plan) -> Result<Self, InputError> {
        let mapping = plan.mapping.clone().unwrap_or_default();
        let (start, text) = opening(bytes, plan.encoding).map_err(|error| InputError::on(1, error))?;
        let is_table = plan.takes_tables && is_table(&start);
        let input = match is_table {
            true => Table::open(Detected::new(text), &mapping)?.map_or(Input::Ended, |it| Input::Table(it.into())),
            false => Input::Text(Splitter::new(text, plan.skips_invalid)),
        };
        let delimiter = if let Input::Table(table) = &input { Some(table.delimiter) } else { None };
        let (notation, (days, ahead, ready, omissions)) = (Notation::new(&mapping, delimiter), Default::default());
        Ok(Self { plan, mapping, notation, days, input, ahead, ready, omissions, most_invalid: usize::MAX })
    }

    fn fetch(&mut self) -> Option<Result<Record, InputError>> {
        match &mut self.input {
            Input::Table(table) => Some(table.next_row()?.map(|(line, cells)| Record::Cells(line, cells))),
            Input::Text(splitter) => Some(splitter.next_record()?.map(|(line, text)| Record::Text(line, text))),
            Input::Ended => None,
        }
    }

    /// Gets the entries of the next record ready, and says whether there was one.
    fn advance(&mut self) -> Result<bool, InputError> {
        let outcome = match self.ahead.pop_front().or_else(|| self.fetch()) {
            None => return Ok(false),
            Some(Ok(record)) => self.read_surely(&record)?,
            // Past a fault in the text itself, there is no telling how many records are lost.
            Some(Err(error)) => return Err(error),
        };
        match outcome {
            Ok(entries) if entries.is_empty() => self.omissions.skipped += 1,
            Ok(mut entries) => {
                if self.notation.is_undated.get() {
                    self.days.place(&mut entries)?;
                }
                self.ready = entries.into_iter();
            }
            Err(_) if self.omissions.invalid == self.most_invalid => return Err(InputError::TooMany),
            Err(error) if self.plan.skips_invalid => self.omissions.add(error),
            Err(error) => return Err(error),
        }
        Ok(true)
    }

    /// The outer error is a doubt that nothing settles. It is of the whole file, so skipping would not mend it.
    fn read_surely(&mut self, record: &Record) -> Result<Result<Vec<Entry>, InputError>, InputError> {
        loop {
            let before = self.notation.evidence.get();
            let outcome = self.read(record);
            let Some(doubt) = self.notation.doubt.take() else { return Ok(outcome) };
            let (mut looked_at, mut bytes) = (0, 0);
            while self.notation.evidence.get() == before && bytes < LOOKAHEAD_BYTES {
                if looked_at == self.ahead.len() {
                    let later = self.fetch();
                    self.ahead.extend(later);
                }
                let Some(Ok(later)) = self.ahead.get(looked_at) else { break };
                let _ = (self.read(later), self.notation.doubt.take());
                (looked_at, bytes) = (looked_at + 1, bytes + later.size());
            }
            if self.notation.evidence.get() == before {
                self.notation.conclude();
            }
            if self.notation.evidence.get() == before {
                return Err(doubt.on(record.line()));
            }
        }
    }

    fn read(&self, record: &Record) -> Result<Vec<Entry>, InputError> {
        let (line, limits) = (record.line(), &self.plan.limits);
        self.notation.is_undated.set(false);
        limits.check_line(line, record.text_bytes())?;
        let entries = match (record, &self.input) {
            (Record::Cells(_, cells), Input::Table(table)) => {
                table.header.row(cells).and_then(|row| self.map(&row, line)).map_err(|fault| fault.on(line))
            }
            (Record::Text(_, bytes), _) => {
                self.read_text(&super::text(bytes).map_err(|error| error.below(line - 1))?, line)
            }
            _ => Ok(Vec::new()),
        }?;
        entries.iter().try_for_each(|entry| limits.check(&entry.observation)).map_err(|fault| fault.on(line))?;
        Ok(entries)
    }

    fn map(&self, row: &Row, line: usize) -> Result<Vec<Entry>, Fault> {
        Mapper::new(self.plan, &self.mapping, &self.notation, row).entries(line)
    }

    /// A record in Portent's own form needs no mapping, so that history can be posted again.
    fn read_text(&self, text: &str, line: usize) -> Result<Vec<Entry>, InputError> {
        let as_it_is = || match reader(self.plan.kind)(text) {
            Ok(observations) => Ok(Vec::from_iter(observations.into_iter().map(|it| Entry::whole(line, it)))),
            Err(error) => Err(error.below(line - 1)),
        };
        if self.plan.mapping.is_none() || !text.starts_with('{') {
            return as_it_is();
        }
        let row = Row::of_json(text).map_err(|_| super::json::not_json(text).below(line - 1))?;
        let mapped = || self.map(&row, line).map_err(|fault| fault.on(line));
        let is_own = |name: &str| ["time", "track", "end"].contains(&name) || OWN_CONTENT.contains(&name);
        let may_be_own = !self.plan.maps_all && row.fields.iter().all(|(name, _)| is_own(name));
        let Some(own) = may_be_own.then(as_it_is).and_then(Result::ok) else { return mapped() };
        let is_applicable = self.mapping.sources().all(|(_, source)| row.has(source))
            && self.mapping.rules.keys().all(|field| row.position(field).is_some());
        // History always has a time, and writes it with a point or an exponent.
        let may_be_history =
            row.fields.iter().any(|(name, raw)| name == "time" && !raw.starts_with('"') && raw.contains(['.', 'e']));
        let differs =
            |mapped: &[Entry]| mapped.iter().any(|entry| own.iter().all(|it| it.observation != entry.observation));
        match is_applicable.then(mapped).and_then(Result::ok) {
            Some(mapped) if may_be_history && differs(&mapped) => Err(InputError::on(
                line,
                "this may be history or be meant for the mapping; say which with `mapping=false` or `mapping=true`",
            )),
            mapped => Ok(mapped.unwrap_or(own)),
        }
    }
}

impl Iterator for Entries<'_> {
    type Item = Result<Entry, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.ready.len() == 0 {
            match self.advance() {
                Ok(true) => {}
                Ok(false) => return None,
                Err(error) => {
                    (self.input, self.ahead) = (Input::Ended, VecDeque::new());
                    return Some(Err(error));
                }
            }
        }
        self.ready.next().map(Ok)
    }
}

impl Record {
    fn line(&self) -> usize {
        let (Self::Cells(line, _) | Self::Text(line, _)) = self;
        *line
    }

    fn text_bytes(&self) -> usize {
        match self {
            Self::Cells(_, cells) => cells.iter().map(Name::len).sum(),
            Self::Text(_, text) => text.trim_ascii_end().len(),
        }
    }

    fn size(&self) -> usize {
        size_of::<Result<Self, InputError>>()
            + match self {
                Self::Cells(_, cells) => cells.iter().map(|cell| size_of::<Name>() + cell.len()).sum(),
                Self::Text(_, text) => text.len(),
            }
    }
}
