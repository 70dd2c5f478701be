//! The sensors or features of one row.

use super::mapper::{Found, Mapper, name, required};
use super::row::Cell;
use super::{Fault, brief, units};
use crate::mapping::{Fields, Kind};
use crate::observation::{Content, Frame, MAX_FEATURES, MAX_NUMBER, MAX_SENSORS, Name, Reading, UNNAMED_GOAL, Vector};
use std::collections::HashSet;

/// What is said of a value that cannot be the state of a sensor.
pub const NOT_A_STATE: &str = "is not on or off";

/// A sensor's or feature's name, and its value.
type Named<'a> = (Name, Found<'a>);

impl<'a> Mapper<'a> {
    /// A vector or a frame, and whether it is only one sensor or feature of several.
    pub(super) fn values(&mut self, kind: Kind, may_be_none: bool) -> Result<(Option<Content>, bool), Fault> {
        let mapping = self.mapping;
        let reward = if kind == Kind::Frames { self.take(&mapping.reward, &["reward"])? } else { None };
        let controls = self.listed(&mapping.controls)?.unwrap_or_default();
        let single = if mapping.values.is_none() { self.single()? } else { None };
        let is_part = single.is_some();
        let values = match (single, self.listed(&mapping.values)?) {
            (Some(single), _) => vec![single],
            (None, Some(listed)) => listed,
            (None, None) => self.unlisted()?,
        };
        if may_be_none && !is_part && values.iter().chain(&controls).all(|(_, (_, text))| text.is_none()) {
            return Ok((None, false));
        }
        let (most, setting) =
            if kind == Kind::Frames { (MAX_FEATURES, "max_features") } else { (MAX_SENSORS, "max_sensors") };
        if !(1..=most).contains(&(values.len() + controls.len())) {
            let limit = if values.len() + controls.len() > most { format!("; see `{setting}`") } else { String::new() };
            let reason = format!("a row must have 1 to {most} values; choose them in `mapping.values`{limit}");
            return Err(Fault::of_row(reason));
        }
        if kind != Kind::Frames {
            let states = values.into_iter().map(|(sensor, found)| Ok((sensor, self.state(found)?)));
            return Ok((Some(Content::Vector(Vector::Values(states.collect::<Result<_, Fault>>()?))), is_part));
        }
        let readings = |set: Vec<Named>| {
            set.into_iter()
                .map(|(name, found)| self.reading(&name, found).map(|reading| (name, reading)))
                .collect::<Result<_, Fault>>()
        };
        let rewards = Vec::from_iter(reward.map(|found| self.reward(found)).transpose()?.flatten());
        let frame = Frame { values: readings(values)?, controls: readings(controls)?, rewards };
        Ok((Some(Content::Frame(frame.into())), is_part))
    }

    /// For a row of the form time, sensor, state. An interval needs no state, as its sensor is on while it lasts.
    fn single(&mut self) -> Result<Option<Named<'a>>, Fault> {
        const STATES: [&str; 2] = ["state", "value"];
        let mapping = self.mapping;
        let is_told = mapping.sensor.is_some() || mapping.state.is_some() || mapping.until.is_some();
        // Beside further columns, these two are features like the others.
        let is_evident = || STATES.iter().any(|field| self.row.position(field).is_some()) && self.rest().count() == 2;
        if !is_told && !is_evident() {
            return Ok(None);
        }
        let Some(sensor) = self.take(&mapping.sensor, &["sensor"])? else {
            let unnamed = || Fault::new("sensor", "there is no such field; name it in `mapping.sensor`");
            return if mapping.state.is_some() { Err(unnamed()) } else { Ok(None) };
        };
        let state = self.take(&mapping.state, &STATES)?.or(mapping.until.as_ref().map(|_| ("", Some("on".into()))));
        let state = state.ok_or_else(|| Fault::new("state", "there is no such field; name it in `mapping.state`"))?;
        Ok(Some((self.plan.spelled(required(sensor, "sensor")?), state)))
    }

    /// What a JSON record does not mention is left out, and so stays as it is.
    fn listed(&mut self, fields: &'a Option<Fields>) -> Result<Option<Vec<Named<'a>>>, Fault> {
        let Some(Fields(fields)) = fields else { return Ok(None) };
        let row = self.row;
        let present = fields.iter().filter(|(_, source)| row.has(source));
        present.map(|(name, source)| Ok((name.clone(), self.read(source)?))).collect::<Result<_, _>>().map(Some)
    }

    fn unlisted(&self) -> Result<Vec<Named<'a>>, Fault> {
        let (mut values, mut seen) = (Vec::new(), HashSet::with_capacity(self.row.fields.len()));
        for found in self.rest() {
            match found? {
                ("", None) => {}
                ("", Some(text)) => {
                    return Err(Fault::of_row(format!("the column of {:?} has no name; give it one", brief(&text))));
                }
                (field, _) if !seen.insert(field) => {
                    return Err(Fault::new(field, "two columns have this name; rename one"));
                }
                (field, text) => values.push((self.plan.spelled(name(field, field)?), (field, text))),
            }
        }
        Ok(values)
    }

    fn known(&self, text: Cell<'a>) -> Cell<'a> {
        text.filter(|text| !self.mapping.states.is_unknown(text.trim()))
    }

    fn state(&self, (field, text): Found<'a>) -> Result<Option<bool>, Fault> {
        let Some(text) = self.known(text) else { return Ok(None) };
        let mend = "list it in `mapping.states`, or send numbers and categories as frames";
        let refuse = || Fault::new(field, format!("{:?} {NOT_A_STATE}; {mend}", brief(&text)));
        self.mapping.states.is_on(text.trim()).map(Some).ok_or_else(refuse)
    }

    fn reading(&self, feature: &Name, (field, text): Found<'a>) -> Result<Option<Reading>, Fault> {
        let Some(text) = self.known(text).filter(|text| !text.trim().is_empty()) else { return Ok(None) };
        let flag =
            || [true, false].into_iter().find(|flag| text.eq_ignore_ascii_case(if *flag { "true" } else { "false" }));
        let plain = self.notation.number(field, &text).or_else(|| flag().map(Reading::Flag));
        match plain.map_or_else(|| self.amount(feature, field, &text), |plain| Ok(Some(plain)))? {
            Some(Reading::Real(number)) if number.abs() > MAX_NUMBER => Err(Fault::new(
                field,
                format!("{number:e} is over {MAX_NUMBER:e}; if it means missing, list it in `mapping.states.unknown`"),
            )),
            Some(reading) => Ok(Some(reading)),
            None => Ok(Some(Reading::Text(name(field, &text)?))),
        }
    }

    /// The number of an amount that is written with its unit.
    fn amount(&self, feature: &Name, field: &str, text: &str) -> Result<Option<Reading>, Fault> {
        let parts = units::split(text).filter(|_| !self.plan.categories.contains(feature));
        let amount = parts.and_then(|(number, unit)| Some((self.notation.number(field, &number)?, unit)));
        amount.map(|(number, unit)| self.notation.units.admit(feature, unit).map(|()| number)).transpose()
    }

    fn reward(&self, found: Found<'a>) -> Result<Option<(Name, f64)>, Fault> {
        let field = found.0;
        let amount = |it: Reading| it.number().ok_or_else(|| Fault::new(field, format!("{it} is not a number")));
        self.reading(&field.into(), found)?.map(|reading| Ok((UNNAMED_GOAL.into(), amount(reading)?))).transpose()
    }
}
