//! One row of a user's own layout as observations.

use super::days::DAY;
use super::notation::Notation;
use super::row::{Cell, PLACEHOLDER, Row, is_same_name};
use super::{Entry, Fault, Plan, checked_name, push_argument};
use crate::mapping::{Kind, Mapping, Source, States};
use crate::observation::{Content, End, Name, Observation, Percept, Vector};

/// The columns that need no mapping.
pub const OWN_COLUMNS: [&str; 9] =
    ["time", "timestamp", "datetime", "date", "track", "predicate", "sensor", "state", "reward"];
/// The fields that hold the content of a JSON record in Portent's own form.
pub const OWN_CONTENT: [&str; 7] = ["predicate", "on", "values", "bits", "args", "controls", "reward"];

/// Reads one row, and keeps track of the fields that have been given a meaning.
pub struct Mapper<'a> {
    pub(super) plan: &'a Plan,
    pub(super) mapping: &'a Mapping,
    pub(super) notation: &'a Notation,
    pub(super) row: &'a Row<'a>,
    used: Vec<bool>,
}

/// A value, with the name of its field for messages.
pub(super) type Found<'a> = (&'a str, Cell<'a>);

impl<'a> Mapper<'a> {
    pub fn new(plan: &'a Plan, mapping: &'a Mapping, notation: &'a Notation, row: &'a Row<'a>) -> Self {
        Self { plan, mapping, notation, row, used: vec![false; row.fields.len()] }
    }

    /// Nothing if a rule leaves the row out, and two entries if it is an interval that has ended.
    pub fn entries(mut self, line: usize) -> Result<Vec<Entry>, Fault> {
        let Self { mapping, notation, row, .. } = self;
        for (field, rule) in &mapping.rules {
            let text = row.field(field)?.unwrap_or_default();
            if !rule.admits(text.trim(), || notation.number(field, text.trim())?.number()) {
                return Ok(Vec::new());
            }
        }
        let time = self.time()?;
        let until = self.take(&mapping.until, &[])?.and_then(|(field, text)| Some((field, text?)));
        let track = match self.take(&mapping.track, &["track"])? {
            Some((field, None)) if mapping.track.is_some() => return Err(missing(field, "track")),
            Some((field, Some(track))) => name(field, &track)?,
            _ => Name::default(),
        };
        let track = if row.is_json { track } else { whole(track) };
        let end = self.end()?;
        let (content, is_part) = self.content(end.is_some())?;
        let observation = Observation { time, track, content, end };
        let entry = Entry { line, observation, is_part, is_closing: false, is_mapped: true };
        if mapping.until.is_none() {
            return Ok(vec![entry]);
        }
        let until = until.filter(|(_, text)| !mapping.states.is_unknown(text));
        let until = until.map(|(field, text)| match notation.time(field, &text, mapping)? {
            until if time.is_some_and(|time| time <= until) => Ok(until),
            until if notation.is_undated.get() && time.is_some_and(|time| time <= until + DAY) => Ok(until + DAY),
            _ => Err(Fault::new(
                field,
                "the interval has no start before this end; see `mapping.time` and `mapping.until`",
            )),
        });
        interval(entry, until.transpose()?)
    }

    /// The value from a source that the mapping gives, or else from the first of the `usual` fields that is there.
    pub(super) fn take(&mut self, source: &'a Option<Source>, usual: &[&'a str]) -> Result<Option<Found<'a>>, Fault> {
        match source {
            Some(source) => self.read(source).map(Some),
            None => {
                let is_free =
                    |field: &&&str| self.row.position(field).is_some_and(|at| !self.used[at]) && !self.is_named(field);
                let Some(&field) = usual.iter().find(is_free) else { return Ok(None) };
                self.claim(field);
                Ok(Some((field, self.row.field(field)?)))
            }
        }
    }

    pub(super) fn read(&mut self, source: &'a Source) -> Result<Found<'a>, Fault> {
        let fields = source.fields();
        fields.iter().for_each(|field| self.claim(field));
        let present = fields.iter().find(|field| self.row.position(field).is_some()).or(fields.first());
        Ok((present.copied().unwrap_or("const"), self.row.get(source)?))
    }

    /// The fields that nothing has used. A first column with no name only numbers the rows.
    pub(super) fn rest(&self) -> impl Iterator<Item = Result<Found<'a>, Fault>> {
        let row = self.row;
        let is_index = |at: usize| at == 0 && row.fields[0].0.is_empty();
        let free = row.fields.iter().enumerate().filter(move |&(at, _)| !self.used[at] && !is_index(at));
        free.map(|(_, (field, raw))| Ok((&**field, row.cell(field, raw)?)))
    }

    fn claim(&mut self, field: &str) {
        if let Some(at) = self.row.position(field) {
            self.used[at] = true;
        }
    }

    /// Whether the mapping has another use for a field.
    fn is_named(&self, field: &str) -> bool {
        let is_other = |(setting, _): &(&str, _)| *setting != "args";
        let mut fields = self.mapping.sources().filter(is_other).flat_map(|(_, source)| source.fields());
        fields.any(|named| is_same_name(named, field))
    }

    fn time(&mut self) -> Result<Option<f64>, Fault> {
        let Some((field, mut text)) = self.take(&self.mapping.time, &OWN_COLUMNS[..4])? else { return Ok(None) };
        let is_time_of_day = |text: &str| text.find(':').is_some_and(|colon| colon <= 2);
        if self.mapping.time.is_none()
            && let Some(clock) = text.as_deref().filter(|text| is_time_of_day(text))
            && let Some((field, date)) = self.take(&None, &["date", "datetime", "timestamp", "day"])?
        {
            let date = date.ok_or_else(|| missing(field, "time"))?;
            text = Some(if date.contains(clock) { date } else { format!("{date} {clock}").into() });
        }
        match text {
            Some(text) => self.notation.time(field, text.trim(), self.mapping).map(Some),
            // In a table this is more often a row of units or of totals than an observation.
            None if self.mapping.time.is_some() || !self.row.is_json && self.row.field("end")?.is_none() => {
                Err(missing(field, "time"))
            }
            None => Ok(None),
        }
    }

    fn end(&mut self) -> Result<Option<End>, Fault> {
        let Some((field, Some(text))) = self.take(&self.mapping.end, &["end"])? else { return Ok(None) };
        match States::truth(&text) {
            Some(ends) => Ok(ends.then_some(End::Finished)),
            None if text.eq_ignore_ascii_case("cut") => Ok(Some(End::Cut)),
            None => Err(Fault::new(field, "expected true, false or cut; if it ends an interval, set `mapping.until`")),
        }
    }

    /// Also says whether it is only one sensor or feature of several.
    fn content(&mut self, may_be_none: bool) -> Result<(Option<Content>, bool), Fault> {
        let Mapping { predicate, args, sensor, state, values, controls, reward, kind, .. } = self.mapping;
        let has_atoms = predicate.is_some() || args.is_some() || *kind == Some(Kind::Percepts);
        let is_steered = controls.is_some() || reward.is_some();
        let has_values = is_steered || sensor.is_some() || state.is_some() || values.is_some();
        let kind = if is_steered { Kind::Frames } else { kind.unwrap_or(self.plan.kind) };
        let has = |field: &str| self.row.position(field).is_some();
        let is_untold = predicate.is_none() && args.is_none() && !has_values;
        if is_untold && self.row.is_json && OWN_CONTENT[..4].iter().any(|it| has(it)) {
            return self.own_content(kind).map(|content| (content, false));
        }
        if has_atoms || is_untold && (has("predicate") || kind == Kind::Percepts && !has("sensor")) {
            return self.percept(may_be_none).map(|percept| (percept.map(Content::Percept), false));
        }
        self.values(kind, may_be_none)
    }

    /// For a record of which only the time, the track or the like is in the user's own layout.
    fn own_content(&self, kind: Kind) -> Result<Option<Content>, Fault> {
        let member = |field: &&str| Some(format!(r#""{field}":{}"#, self.row.fields[self.row.position(field)?].1));
        let object = format!("{{{}}}", Vec::from_iter(OWN_CONTENT.iter().filter_map(member)).join(","));
        Ok(super::reader(kind)(&object)?.pop().and_then(|observation| observation.content))
    }

    fn percept(&mut self, may_be_none: bool) -> Result<Option<Percept>, Fault> {
        let Mapping { predicate: source, args: sources, .. } = self.mapping;
        let mend =
            "there is no such field; name it in `mapping.predicate`, or send sensors as vectors and numbers as frames";
        let predicate = match self.take(source, &["predicate"])?.ok_or_else(|| Fault::new("predicate", mend))? {
            (_, None) if may_be_none => return Ok(None),
            found => required(found, "predicate")?,
        };
        let found: Vec<_> = match sources {
            Some(sources) => sources.iter().map(|source| self.read(source)).collect::<Result<_, _>>()?,
            None if source.is_some() || self.row.is_json => Vec::new(),
            None => {
                // Percepts of fewer arguments leave the last columns empty.
                let mut rest: Vec<_> = self.rest().collect::<Result<_, _>>()?;
                rest.truncate(rest.iter().rposition(|(_, text)| text.is_some()).map_or(0, |last| last + 1));
                rest
            }
        };
        let mut args = Vec::new();
        for (field, text) in found {
            let arg = name(field, text.as_deref().unwrap_or(PLACEHOLDER))?;
            push_argument(&mut args, arg)
                .map_err(|reason| Fault::new(field, reason + "; choose them in `mapping.args`"))?;
        }
        Ok(Some(Percept { predicate, args }))
    }
}

/// The opening of a row and, if it has ended, its closing.
fn interval(mut opening: Entry, until: Option<f64>) -> Result<Vec<Entry>, Fault> {
    let mut closing = opening.clone();
    match (&mut opening.observation.content, &mut closing.observation.content) {
        (Some(Content::Percept(opens)), Some(Content::Percept(closes))) => {
            opens.predicate = name("predicate", &format!("{}+", opens.predicate))?;
            closes.predicate.push('-');
        }
        (_, Some(Content::Vector(Vector::Values(states)))) => {
            states.iter_mut().for_each(|(_, state)| *state = state.and(Some(false)));
        }
        _ => return Err(Fault::of_row("only a percept or a sensor can be an interval; leave out `mapping.until`")),
    }
    if until.is_none() {
        return Ok(vec![opening]);
    }
    closing.is_closing = until > opening.observation.time;
    (closing.observation.time, opening.observation.end) = (until, None);
    Ok(vec![opening, closing])
}

/// An id such as 17 is saved as 17.0 by tools that take its column for amounts.
fn whole(id: Name) -> Name {
    id.strip_suffix(".0").filter(|digits| digits.parse::<u64>().is_ok()).map(Name::from).unwrap_or(id)
}

pub(super) fn name(field: &str, text: &str) -> Result<Name, Fault> {
    checked_name(text).map_err(|reason| Fault::new(field, reason))
}

pub(super) fn required((field, text): Found, setting: &str) -> Result<Name, Fault> {
    name(field, &text.filter(|text| !text.is_empty()).ok_or_else(|| missing(field, setting))?)
}

fn missing(field: &str, setting: &str) -> Fault {
    let mend = format!("fill it in, change `mapping.{setting}`, or leave out such records with `mapping.where`");
    Fault::new(field, format!("the {setting} is missing; {mend}"))
}
