//! Text of any form as entries, one record at a time and in bounded memory.

use super::atoms;
use super::dates::{Written, ZoneName};
use super::entry::{Edge, Entry, Omissions};
use super::error::{Fault, InputError, MAX_RECORDS, Reason, line_breaks};
use super::limits::checked_name;
use super::mapper::Draft;
use super::notation::{Clues, Question};
use super::order::ordered;
use super::parser::{Parsed, Parser};
use super::plan::Plan;
use super::row::Record;
use super::source::Source;
use super::timeline::Timeline;
use crate::mapping::{Dialect, Kind};
use crate::observation::{Content, Name, Observation, Vector};
use std::collections::VecDeque;
use std::io::Read;

/// About how much memory the records may take that are read ahead to settle a date or number.
const SAMPLE_BYTES: usize = 32 << 20;
/// Each row of a table repeats the names of its header, so a small body can come to a great deal.
const MAX_EXPANDED_BYTES: usize = 1 << 30;

/// Reads the entries of a body or file, in the order written. It is of no use after an error.
pub struct Reader<'a> {
    plan: &'a Plan,
    source: Source<'a>,
    /// The records that a sample has taken from the source.
    ahead: VecDeque<Result<Record, InputError>>,
    parser: Parser<'a>,
    timeline: Timeline<'a>,
    /// The records so far that gave no entry.
    pub omissions: Omissions,
}

/// Reads one JSON object, an array, JSON Lines, or atoms such as `(loc+ Ed road)`. A record with `values` is a vector,
/// unless it has `controls` or a `reward`. Times that are numbers are seconds.
pub fn records(text: &str) -> Result<Vec<Observation>, InputError> {
    history(text, Kind::Percepts)
}

/// Like [`records`], but every record with `values` is a frame.
pub fn frames(text: &str) -> Result<Vec<Observation>, InputError> {
    history(text, Kind::Frames)
}

fn history(text: &str, kind: Kind) -> Result<Vec<Observation>, InputError> {
    let (entries, _) = read_all(text.as_bytes(), &Plan { kind, is_history: true, ..Plan::default() })?;
    Ok(entries.into_iter().map(|entry| entry.observation).collect())
}

/// Reads a body as a new stream would, and sorts it if the plan says so. It has yet to be [gathered](super::gathered).
pub fn read_all(body: &[u8], plan: &Plan) -> Result<(Vec<Entry>, Omissions), InputError> {
    let mut reader = Reader::of_body(body, plan, Dialect::default())?;
    Ok((ordered(reader.read_to_end()?, plan), reader.omissions))
}

/// What the first records of a file are, unless they have a predicate: vectors if all their values can be the states
/// of sensors, and else frames.
pub fn kind_of(start: &[u8], plan: &Plan) -> Kind {
    let plan = Plan { kind: Kind::Vectors, ..plan.clone() };
    let Ok(Reader { mut source, parser, .. }) = Reader::of_body(start, &plan, Dialect::default()) else {
        return plan.kind;
    };
    let mut faults = std::iter::from_fn(|| source.next_record()?.ok())
        .filter_map(|record| parser.parse(&record, &mut Clues::default()).err());
    let has_amounts = faults.any(|fault| matches!(fault, InputError::Invalid { reason: Reason::NotAState(_), .. }));
    if has_amounts { Kind::Frames } else { Kind::Vectors }
}

impl<'a> Reader<'a> {
    /// For text that is still arriving, to a stream whose earlier texts have left this dialect.
    pub fn open(bytes: impl Read + Send + 'a, plan: &'a Plan, dialect: Dialect) -> Result<Self, InputError> {
        Ok(Self::new(Source::open(bytes, plan)?, plan, dialect))
    }

    /// The same for text that is all at hand.
    pub fn of_body(body: &'a [u8], plan: &'a Plan, dialect: Dialect) -> Result<Self, InputError> {
        Ok(Self::new(Source::of_body(body, plan)?, plan, dialect))
    }

    fn new(source: Source<'a>, plan: &'a Plan, mut dialect: Dialect) -> Self {
        let delimiter = if let Source::Table(table) = &source { Some(table.delimiter.into()) } else { None };
        let timeline = Timeline::new(plan.zone.rules(), plan.now, dialect.last.take());
        let parser = Parser::new(plan, delimiter, dialect);
        Self { plan, source, ahead: VecDeque::new(), parser, timeline, omissions: Omissions::default() }
    }

    /// The stream's dialect after the records so far.
    pub fn dialect(&self) -> Dialect {
        Dialect { last: self.timeline.last.clone(), ..self.parser.notation.dialect.clone() }
    }

    /// Whether the same text could give other times once the stream has moved on.
    pub fn has_inferred_times(&self) -> bool {
        self.timeline.has_inferred
    }

    /// All that is left, up to [`MAX_RECORDS`].
    pub fn read_to_end(&mut self) -> Result<Vec<Entry>, InputError> {
        let (mut entries, mut measured, mut size) = (Vec::<Entry>::new(), 0, 0);
        while self.read_into(&mut entries)? {
            if self.omissions.invalid > MAX_RECORDS {
                return Err(InputError::TooMany);
            }
            for entry in &entries[std::mem::replace(&mut measured, entries.len())..] {
                size += if entry.is_mapped || entry.observation.percept().is_none() { entry.size() } else { 0 };
                if size > MAX_EXPANDED_BYTES {
                    return Err(Reason::TooLarge(MAX_EXPANDED_BYTES >> 20).on(entry.line));
                }
            }
        }
        if entries.is_empty() && self.omissions.skipped == 0 { Err(InputError::Empty) } else { Ok(entries) }
    }

    /// Adds the entries of the next record, if it has any, and says whether there was a record.
    pub fn read_into(&mut self, entries: &mut Vec<Entry>) -> Result<bool, InputError> {
        let has_read = self.read_in_place(entries).is_some() || self.read_record(entries)?;
        if entries.len() > MAX_RECORDS { Err(InputError::TooMany) } else { Ok(has_read) }
    }

    #[inline(never)]
    fn read_record(&mut self, entries: &mut Vec<Entry>) -> Result<bool, InputError> {
        let Some(record) = self.ahead.pop_front().or_else(|| self.source.next_record()).transpose()? else {
            return Ok(false);
        };
        let (mut clues, mut asked, before) = (Clues::default(), Vec::new(), entries.len());
        let mut parsed = self.parser.parse(&record, &mut clues);
        while let Some((question, doubt)) = clues.doubt.take() {
            // A doubt that nothing settles is of the whole text, so to skip its record would not help.
            if asked.contains(&question) {
                return Err(doubt.on(record.line));
            }
            asked.push(question);
            self.sample(question, std::mem::take(&mut clues));
            parsed = self.parser.parse(&record, &mut clues);
        }
        match parsed.and_then(|parsed| self.add(parsed, record.line, entries).map_err(|fault| fault.on(record.line))) {
            Ok(()) => self.parser.notation.adopt(&mut clues, None),
            Err(error @ InputError::Invalid { reason: Reason::UnclearDay, .. }) => return Err(error),
            Err(error) => {
                entries.truncate(before);
                if self.plan.skips_invalid { self.omissions.add(error) } else { return Err(error) }
            }
        }
        Ok(true)
    }

    /// Most records are good ones in Portent's own form, which are parsed where they lie. Any other is left as it is.
    fn read_in_place(&mut self, entries: &mut Vec<Entry>) -> Option<()> {
        let Source::Text(splitter) = &mut self.source else { return None };
        let limits = &self.plan.limits;
        let (line, rest) = (self.plan.mapping.is_none() && self.ahead.is_empty()).then(|| splitter.peek())??;
        if rest.starts_with('(') {
            let (text, before) =
                (&rest[..rest.bytes().position(|it| it == b'\n').unwrap_or(rest.len())], entries.len());
            let is_read = text.len() <= limits.line_bytes && atoms::read(line, text, limits, entries).is_ok();
            entries.truncate(if is_read { entries.len() } else { before });
            return is_read.then(|| splitter.pass(text.len(), 0));
        }
        let mut objects = rest.starts_with('{').then(|| serde_json::Deserializer::from_str(rest).into_iter())?;
        let mut clues = Clues::default();
        let draft = self.parser.own(objects.next()?.ok()?, &mut clues).ok()?;
        let text = &rest[..objects.byte_offset()];
        (clues.doubt.is_none() && text.len() <= limits.line_bytes).then_some(())?;
        entries.push(placed(draft, line, self.plan, &mut self.timeline).ok()?);
        splitter.pass(text.len(), line_breaks(text.as_bytes()));
        self.parser.notation.adopt(&mut clues, None);
        Some(())
    }

    /// Reads ahead until the records answer a question, and adds what they show to the dialect.
    fn sample(&mut self, question: Question, mut clues: Clues) {
        let (mut looked_at, mut bytes) = (0, 0);
        while !clues.answer(question) && bytes < SAMPLE_BYTES {
            if looked_at == self.ahead.len() {
                self.ahead.extend(self.source.next_record());
            }
            let Some(Ok(later)) = self.ahead.get(looked_at) else { break };
            let _ = self.parser.parse(later, &mut clues);
            (looked_at, bytes) = (looked_at + 1, bytes + later.body.size());
            // A feature's unit is that of its first amount, which may not have had its turn.
            clues.units.clear();
        }
        self.parser.notation.adopt(&mut clues, Some(question));
    }

    fn add(&mut self, parsed: Parsed, line: usize, entries: &mut Vec<Entry>) -> Result<(), Fault> {
        match parsed {
            Parsed::LeftOut(sensor) => self.omissions.merge(Omissions {
                skipped: 1,
                sensors: sensor.into_iter().collect(),
                ..Omissions::default()
            }),
            Parsed::Atoms(text) => atoms::read(line, text, &self.plan.limits, entries)?,
            Parsed::Draft(mut draft) => {
                let (until, has_intervals) =
                    (draft.until.take(), self.plan.mapping.as_ref().is_some_and(|it| it.until.is_some()));
                let entry = placed(draft, line, self.plan, &mut self.timeline)?;
                let end = |(field, time): (Name, _)| {
                    self.timeline.until(&time, entry.observation.time).map_err(|it| it.in_field(&field))
                };
                match until.map(end).transpose()? {
                    until if has_intervals && entry.is_mapped => entries.extend(interval(entry, until)?),
                    _ => entries.push(entry),
                }
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn placed(
    Draft { mut entry, time, .. }: Draft,
    line: usize,
    plan: &Plan,
    timeline: &mut Timeline,
) -> Result<Entry, Fault> {
    plan.limits.check(&entry.observation)?;
    if let Some((field, time)) = &time {
        entry.observation.time = Some(timeline.place(time, &entry).map_err(|reason| reason.in_field(field))?);
        entry.is_local = matches!(time, Written::Civil(.., ZoneName::Unstated));
    }
    entry.line = line;
    Ok(entry)
}

/// The opening of a row and, if it has ended, its closing.
fn interval(mut opening: Entry, until: Option<f64>) -> Result<Vec<Entry>, Fault> {
    let (mut closing, mut is_on) = (opening.clone(), true);
    match (&mut opening.observation.content, &mut closing.observation.content) {
        (Some(Content::Percept(opens)), Some(Content::Percept(closes))) => {
            opens.predicate = checked_name(&format!("{}+", opens.predicate)).map_err(|it| it.in_field("predicate"))?;
            closes.predicate.push('-');
        }
        (_, Some(Content::Vector(Vector::Values(states)))) => {
            is_on = opening.is_part && states.iter().all(|(_, state)| *state == Some(true));
            states.iter_mut().for_each(|(_, state)| *state = state.and(Some(false)));
        }
        _ => return Err(Reason::NotAnInterval.into()),
    }
    opening.edge = is_on.then_some(Edge::Opens);
    if until.is_none() {
        return Ok(vec![opening]);
    }
    closing.edge = Some(if until > opening.observation.time { Edge::Closes } else { Edge::ClosesAtOnce });
    (closing.observation.time, opening.observation.end) = (until, None);
    Ok(vec![opening, closing])
}
