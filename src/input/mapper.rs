//! One row of a user's own layout as an observation.

use super::dates::Written;
use super::entry::Entry;
use super::error::{Fault, InputError, Reason, brief};
use super::json::{self, CONTENT};
use super::limits::checked_name;
use super::notation::{Clues, Notation};
use super::plan::Plan;
use super::row::{Cell, OWN_COLUMNS, PLACEHOLDER, Row, is_same_name};
use crate::mapping::{Fields, Kind, Mapping, Rules, Source, States};
use crate::observation::{Content, End, Frame, MAX_NUMBER, Name, Observation, Percept, Reading, UNNAMED_GOAL, Vector};
use compact_str::{ToCompactString, format_compact};
use std::collections::HashSet;

/// An entry whose times have yet to be placed. Each comes with the name of its field.
#[derive(Default)]
pub struct Draft {
    pub entry: Entry,
    pub time: Option<(Name, Written)>,
    pub until: Option<(Name, Written)>,
}

/// What a row is read by.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    pub plan: &'a Plan,
    pub mapping: &'a Mapping,
    pub notation: &'a Notation<'a>,
    /// The column of times, if it has none of the usual names.
    pub time_column: Option<&'a str>,
}

/// Reads one row, and keeps track of the fields that have been given a meaning.
pub struct Mapper<'a> {
    layout: Layout<'a>,
    row: &'a Row<'a>,
    clues: &'a mut Clues,
    used: Vec<bool>,
}

/// A value, with the name of its field.
type Found<'a> = (&'a str, Cell<'a>);
/// Sensors or features, each with its value.
type Named<'a> = Vec<(Name, Cell<'a>)>;

impl<'a> Mapper<'a> {
    pub fn new(layout: Layout<'a>, row: &'a Row<'a>, clues: &'a mut Clues) -> Self {
        Self { layout, row, clues, used: vec![false; row.fields.len()] }
    }

    /// None if a rule leaves the row out.
    pub fn draft(mut self) -> Result<Option<Draft>, Fault> {
        let (Layout { mapping, notation, .. }, row) = (self.layout, self.row);
        let is_tick = row.is_json && row.raw("tick") == Some("true") && !self.is_named("tick");
        if !is_tick && !self.passes(&mapping.rules)? {
            return Ok(None);
        }
        let time = self.time()?;
        if is_tick {
            let is_alone = time.is_some() && self.rest().count() == 1;
            return is_alone.then(|| Some(Draft { time, ..Draft::default() })).ok_or(Reason::BadTick.in_field("tick"));
        }
        let until = match self.take(&mapping.until, &[])? {
            Some((field, Some(text))) if !mapping.states.is_unknown(&text) => {
                Some((field.into(), notation.time(field, text.trim(), self.clues)?))
            }
            _ => None,
        };
        let track = match self.take(&mapping.track, &["track"])? {
            Some((field, None)) if mapping.track.is_some() => return Err(Reason::Missing("track").in_field(field)),
            Some((field, Some(track))) => name(field, if row.is_json { &track } else { whole(&track) })?,
            _ => Name::default(),
        };
        let end = self.end()?;
        let (content, is_part) = self.content(end.is_some())?;
        let observation = Observation { time: None, track, content, end };
        Ok(Some(Draft { entry: Entry { observation, is_part, is_mapped: true, ..Entry::default() }, time, until }))
    }

    fn passes(&mut self, rules: &Rules) -> Result<bool, Fault> {
        for (field, rule) in rules {
            let text = self.row.field(field)?.unwrap_or_default();
            let number = || self.layout.notation.number(field, text.trim(), self.clues)?.number();
            if !rule.admits(text.trim(), number) && !rule.alternative().map_or(Ok(false), |it| self.passes(it))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The value from a source that the mapping gives, or else from the first of the `usual` fields that is there.
    fn take(&mut self, source: &'a Option<Source>, usual: &[&'a str]) -> Result<Option<Found<'a>>, Fault> {
        if let Some(source) = source {
            return Ok(Some((self.claim(source), self.row.get(source)?)));
        }
        let free = |&field: &&'a str| Some((field, self.row.position(field).filter(|&at| !self.used[at])?));
        let Some((field, at)) = usual.iter().filter_map(free).find(|it| !self.is_named(it.0)) else { return Ok(None) };
        self.used[at] = true;
        Ok(Some((field, self.row.cell(field, self.row.fields[at].1)?)))
    }

    /// Marks the fields of a source as used, and gives a name for it.
    fn claim(&mut self, source: &'a Source) -> &'a str {
        let (fields, mut present) = (source.fields(), None);
        for (field, at) in fields.iter().filter_map(|&field| Some((field, self.row.position(field)?))) {
            (self.used[at], present) = (true, present.or(Some(field)));
        }
        present.or(fields.first().copied()).unwrap_or("const")
    }

    /// The fields that nothing has used, as they are written. A first column with no name only numbers the rows.
    fn rest(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let is_free = |at: usize, name: &str| !self.used[at] && (at > 0 || !["", "Unnamed: 0"].contains(&name));
        self.row.fields.iter().enumerate().filter(move |(at, it)| is_free(*at, &it.0)).map(|(_, it)| (&*it.0, it.1))
    }

    /// Whether the mapping has another use for a field.
    fn is_named(&self, field: &str) -> bool {
        let others = self.layout.mapping.sources().filter(|(setting, _)| *setting != "args");
        others.flat_map(|(_, source)| source.fields()).any(|named| is_same_name(named, field))
    }

    fn time(&mut self) -> Result<Option<(Name, Written)>, Fault> {
        let Layout { mapping, notation, time_column, .. } = self.layout;
        let found = self.take(&mapping.time, &OWN_COLUMNS[..4])?;
        let found = if found.is_some() { found } else { self.take(&None, time_column.as_slice())? };
        let Some((field, mut text)) = found else { return Ok(None) };
        if mapping.time.is_none()
            && let Some(clock) = text.as_deref().filter(|text| text.find(':').is_some_and(|colon| colon <= 2))
            && let Some((field, date)) = self.take(&None, &["date", "datetime", "timestamp", "day"])?
        {
            let date = date.ok_or_else(|| Reason::Missing("time").in_field(field))?;
            text = Some(if date.contains(clock) { date } else { format!("{date} {clock}").into() });
        }
        match text {
            Some(text) => Ok(Some((field.into(), notation.time(field, text.trim(), self.clues)?))),
            // In a table this is more often a row of units or of totals than an observation.
            None if mapping.time.is_some() || !self.row.is_json && self.row.field("end")?.is_none() => {
                Err(Reason::Missing("time").in_field(field))
            }
            None => Ok(None),
        }
    }

    fn end(&mut self) -> Result<Option<End>, Fault> {
        let Some((field, Some(text))) = self.take(&self.layout.mapping.end, &["end"])? else { return Ok(None) };
        match States::truth(&text) {
            Some(ends) => Ok(ends.then_some(End::Finished)),
            None if text.eq_ignore_ascii_case("cut") => Ok(Some(End::Cut)),
            None => Err(Reason::NotAnEnd.in_field(field)),
        }
    }

    /// Also says whether it is only one sensor or feature of several.
    fn content(&mut self, may_be_none: bool) -> Result<(Option<Content>, bool), Fault> {
        let Mapping { predicate, args, sensor, state, values, controls, reward, kind, .. } = self.layout.mapping;
        let has_atoms = predicate.is_some() || args.is_some() || *kind == Some(Kind::Percepts);
        let is_steered = controls.is_some() || reward.is_some();
        let has_values = is_steered || sensor.is_some() || state.is_some() || values.is_some();
        let kind = if is_steered { Kind::Frames } else { kind.unwrap_or(self.layout.plan.kind) };
        let has = |field: &str| self.row.position(field).is_some();
        let is_untold = predicate.is_none() && args.is_none() && !has_values;
        if is_untold && self.row.has_own_content() {
            return self.own_content(kind).map(|content| (content, false));
        }
        if has_atoms || is_untold && (has("predicate") || kind == Kind::Percepts && !has("sensor")) {
            return self.percept(may_be_none).map(|percept| (percept.map(Content::Percept), false));
        }
        self.values(kind, may_be_none)
    }

    /// For a record of which only the time, the track or the like is in the user's own layout.
    fn own_content(&self, kind: Kind) -> Result<Option<Content>, Fault> {
        let member = |field: &&str| Some(format!(r#""{field}":{}"#, self.row.raw(field)?));
        let object = format!("{{{}}}", Vec::from_iter(CONTENT.iter().filter_map(member)).join(","));
        match json::parse::<json::Fields>(&object, 1) {
            Ok(fields) => Ok(fields.into_observation(kind)?.0.content),
            Err(InputError::Invalid { field, reason, .. }) => Err(Fault { field, reason }),
            Err(_) => Err(Reason::NoContent.into()),
        }
    }

    fn percept(&mut self, may_be_none: bool) -> Result<Option<Percept>, Fault> {
        let (Mapping { predicate: source, lifecycle, args: sources, .. }, row) = (self.layout.mapping, self.row);
        let mut predicate = match self.take(source, &["predicate"])?.ok_or_else(|| no_field("predicate"))? {
            (_, None) if may_be_none => return Ok(None),
            found => required(found, "predicate")?,
        };
        if let Some((field, Some(stage))) = self.take(lifecycle, &[])?
            && !stage.eq_ignore_ascii_case("complete")
        {
            predicate = name(field, &format!("{predicate} {}", stage.to_lowercase()))?;
        }
        let found: Vec<Found> = match sources {
            Some(sources) => {
                sources.iter().map(|it| Ok((self.claim(it), row.get(it)?))).collect::<Result<_, Fault>>()?
            }
            None if source.is_some() || row.is_json => Vec::new(),
            None => {
                // Percepts of fewer arguments leave the last columns empty.
                let mut rest = Vec::from_iter(self.rest());
                rest.truncate(rest.iter().rposition(|(_, text)| !text.is_empty()).map_or(0, |last| last + 1));
                rest.into_iter().map(|(field, text)| (field, (!text.is_empty()).then_some(text.into()))).collect()
            }
        };
        let args = found.iter().map(|(field, text)| name(field, text.as_deref().unwrap_or(PLACEHOLDER)));
        Ok(Some(Percept { predicate, args: args.collect::<Result<_, _>>()? }))
    }

    /// A vector or a frame, and whether it is only one sensor or feature of several.
    fn values(&mut self, kind: Kind, may_be_none: bool) -> Result<(Option<Content>, bool), Fault> {
        let mapping = self.layout.mapping;
        let reward = if kind == Kind::Frames { self.take(&mapping.reward, &["reward"])? } else { None };
        let controls = mapping.controls.as_ref().map(|fields| self.listed(fields)).transpose()?.unwrap_or_default();
        let (values, is_part) = match &mapping.values {
            Some(fields) => (self.listed(fields)?, false),
            None => {
                self.single()?.map_or_else(|| Ok((self.unlisted(kind)?, false)), |it| Ok::<_, Fault>((it, true)))?
            }
        };
        if may_be_none && !is_part && values.iter().chain(&controls).all(|(_, text)| text.is_none()) {
            return Ok((None, false));
        }
        if values.is_empty() && controls.is_empty() {
            return Err(Reason::NoValues.into());
        }
        if kind != Kind::Frames {
            let states = values.into_iter().map(|(sensor, text)| self.state(&sensor, text).map(|it| (sensor, it)));
            return Ok((Some(Content::Vector(Vector::Values(states.collect::<Result<_, _>>()?))), is_part));
        }
        let mut frame =
            Frame { values: self.readings(values)?, controls: self.readings(controls)?, ..Frame::default() };
        if let Some((field, text)) = reward
            && let Some(amount) = self.reading(&field.into(), text)?
        {
            let refuse = || Reason::NotANumber(amount.to_compact_string()).in_field(field);
            frame.rewards.push((UNNAMED_GOAL.into(), amount.number().ok_or_else(refuse)?));
        }
        Ok((Some(Content::Frame(frame.into())), is_part))
    }

    /// For a row of the form time, sensor, state. An interval needs no state, as its sensor is on while it lasts.
    fn single(&mut self) -> Result<Option<Named<'a>>, Fault> {
        const STATES: [&str; 2] = ["state", "value"];
        let mapping = self.layout.mapping;
        let is_told = mapping.sensor.is_some() || mapping.state.is_some() || mapping.until.is_some();
        // Beside further columns, these two are features like the others.
        let is_evident = || self.rest().take(3).count() == 2 && STATES.iter().any(|it| self.row.position(it).is_some());
        if !is_told && !is_evident() {
            return Ok(None);
        }
        let Some(sensor) = self.take(&mapping.sensor, &["sensor"])? else {
            return if mapping.state.is_some() { Err(no_field("sensor")) } else { Ok(None) };
        };
        let state = self.take(&mapping.state, &STATES)?.or(mapping.until.as_ref().map(|_| ("", Some("on".into()))));
        Ok(Some(vec![(required(sensor, "sensor")?, state.ok_or_else(|| no_field("state"))?.1)]))
    }

    /// What a JSON record does not mention is left out, and so stays as it is.
    fn listed(&mut self, Fields(fields): &'a Fields) -> Result<Named<'a>, Fault> {
        let (row, mut values) = (self.row, Vec::new());
        for (name, source) in fields.iter().filter(|(_, source)| row.has(source)) {
            let field = self.claim(source);
            match row.is_json.then(|| row.raw(field)).flatten().filter(|raw| row.is_nested(raw)) {
                Some(raw) => row.flatten((name.clone(), raw), &|_| false, &mut values)?,
                None => values.push((name.clone(), row.get(source)?)),
            }
        }
        Ok(values)
    }

    fn unlisted(&self, kind: Kind) -> Result<Named<'a>, Fault> {
        let (row, mut values, mut seen) = (self.row, Vec::new(), HashSet::with_capacity(self.row.fields.len()));
        // An object that a pointer leads into may hold features beside what it points at.
        let entered = row.fields.iter().zip(&self.used).filter(|&(it, &is_used)| is_used && row.is_nested(it.1));
        let entered = entered.map(|(it, _)| (&*it.0, it.1)).filter(|it| kind == Kind::Frames && !self.is_named(it.0));
        for (field, raw) in self.rest().chain(entered) {
            match field {
                "" if raw.is_empty() => {}
                "" => return Err(Reason::UnnamedColumn(brief(raw)).into()),
                _ if !seen.insert(field) => return Err(Reason::RepeatedColumn.in_field(field)),
                _ if row.is_nested(raw) => row.flatten((field.into(), raw), &|it| self.is_named(it), &mut values)?,
                _ => values.push((name(field, field)?, row.cell(field, raw)?)),
            }
        }
        Ok(values)
    }

    fn known(&self, text: Cell<'a>) -> Cell<'a> {
        text.filter(|text| !text.trim().is_empty() && !self.layout.mapping.states.is_unknown(text.trim()))
    }

    fn state(&self, sensor: &str, text: Cell<'a>) -> Result<Option<bool>, Fault> {
        let Some(text) = self.known(text) else { return Ok(None) };
        let refuse = || Reason::NotAState(format_compact!("{:?}", brief(&text))).in_field(sensor);
        self.layout.mapping.states.is_on(text.trim()).map(Some).ok_or_else(refuse)
    }

    fn readings(&mut self, values: Named<'a>) -> Result<Vec<(Name, Option<Reading>)>, Fault> {
        values.into_iter().map(|(name, text)| self.reading(&name, text).map(|reading| (name, reading))).collect()
    }

    fn reading(&mut self, feature: &Name, text: Cell<'a>) -> Result<Option<Reading>, Fault> {
        let Some(text) = self.known(text) else { return Ok(None) };
        if let Some(flag) = ["false", "true"].iter().position(|flag| text.eq_ignore_ascii_case(flag)) {
            return Ok(Some(Reading::Flag(flag == 1)));
        }
        let is_label = self.layout.plan.is_category(feature) && !text.bytes().all(|it| b"0123456789+-.,".contains(&it));
        match if is_label { None } else { self.layout.notation.amount(feature, &text, self.clues)? } {
            Some(Reading::Real(number)) if number.abs() > MAX_NUMBER => Err(Reason::OutOfRange.in_field(feature)),
            Some(number) => Ok(Some(number)),
            None => Ok(Some(Reading::Text(name(feature, &text)?))),
        }
    }
}

/// An id such as 17 is saved as 17.0 by tools that take its column for amounts.
fn whole(id: &str) -> &str {
    id.strip_suffix(".0").filter(|digits| digits.parse::<u64>().is_ok()).unwrap_or(id)
}

fn name(field: &str, text: &str) -> Result<Name, Fault> {
    checked_name(text).map_err(|reason| reason.in_field(field))
}

fn required((field, text): Found, setting: &'static str) -> Result<Name, Fault> {
    name(field, &text.filter(|text| !text.is_empty()).ok_or_else(|| Reason::Missing(setting).in_field(field))?)
}

fn no_field(setting: &'static str) -> Fault {
    Reason::NoField(setting).in_field(setting)
}
