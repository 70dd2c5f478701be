//! What one record says, be it in Portent's own form or in the user's.

use super::dates::{self, Written};
use super::entry::Entry;
use super::error::{Fault, InputError, Reason, brief, line_breaks};
use super::json::{self, Fields, is_own_field};
use super::mapper::{Draft, Layout, Mapper};
use super::notation::{Clues, Notation};
use super::plan::Plan;
use super::row::{Body, OWN_COLUMNS, Record, Row};
use super::timeline::Timeline;
use crate::clock::Zone;
use crate::mapping::{Dialect, Kind, Mapping};
use crate::observation::{Name, Observation, Reading};
use serde::de::{self, Deserialize, Deserializer};
use std::cell::OnceCell;
use std::sync::LazyLock;

static NO_MAPPING: LazyLock<Mapping> = LazyLock::new(Mapping::default);

pub struct Parser<'a> {
    plan: &'a Plan,
    mapping: &'a Mapping,
    pub notation: Notation<'a>,
    /// As the first row shows it.
    time_column: OnceCell<Option<Name>>,
}

#[expect(clippy::large_enum_variant, reason = "it is only passed on, and a box would cost each row an allocation")]
pub enum Parsed<'a> {
    Draft(Draft),
    /// A line that is not JSON.
    Atoms(&'a str),
    /// A rule leaves it out. It may be of this sensor.
    LeftOut(Option<Name>),
}

/// A frame in Portent's own form, as part of a question.
pub struct FrameRecord(Draft);

impl<'a> Parser<'a> {
    pub fn new(plan: &'a Plan, delimiter: Option<char>, dialect: Dialect) -> Self {
        let mapping = plan.mapping.as_ref().unwrap_or(&NO_MAPPING);
        Self { plan, mapping, notation: Notation::new(mapping, delimiter, dialect), time_column: OnceCell::new() }
    }

    pub fn parse<'r>(&self, Record { line, body }: &'r Record, clues: &mut Clues) -> Result<Parsed<'r>, InputError> {
        let (line, most) = (*line, self.plan.limits.line_bytes);
        let row = match body {
            _ if body.text_bytes() > most => Err(Reason::LineTooLong(most).into()),
            Body::Cells(header, cells) => header.row(cells),
            Body::Fields(fields) => Ok(Row::of_cells(fields.iter().map(|(name, value)| (&**name, &**value)))),
            Body::Text(bytes) => {
                return match str::from_utf8(bytes) {
                    Ok(text) if text.starts_with('{') => self.object(text, line, clues),
                    Ok(text) => Ok(Parsed::Atoms(text.trim_start())),
                    Err(error) => Err(Reason::NotUtf8.on(line + line_breaks(&bytes[..error.valid_up_to()]))),
                };
            }
        };
        row.and_then(|row| self.map(&row, clues)).map_err(|fault| fault.on(line))
    }

    /// A record in Portent's own form. Its time is never in the mapping's unit or format.
    #[inline(always)]
    pub fn own(&self, fields: Fields, clues: &mut Clues) -> Result<Draft, Fault> {
        let (observation, time) = fields.into_observation(self.plan.kind)?;
        let time = time.map(|time| match (&time, time.number()) {
            (Reading::Text(text), _) => self.notation.usual_time("time", text.trim(), clues),
            (_, Some(count)) if self.plan.is_history || self.notation.is_seconds(count) => Ok(Written::Seconds(count)),
            _ => self.notation.usual_time("time", &time.to_string(), clues),
        });
        let entry = Entry { observation, ..Entry::default() };
        Ok(Draft { entry, time: time.transpose()?.map(|time| (Name::const_new("time"), time)), until: None })
    }

    /// A record in Portent's own form needs no mapping, so that history can be posted again.
    fn object<'r>(&self, text: &str, line: usize, clues: &mut Clues) -> Result<Parsed<'r>, InputError> {
        let own = |clues: &mut Clues| self.own(json::parse(text, line)?, clues).map_err(|fault| fault.on(line));
        if self.plan.mapping.is_none()
            && let Ok(fields) = serde_json::from_str(text)
        {
            return self.own(fields, clues).map(Parsed::Draft).map_err(|fault| fault.on(line));
        }
        let row: Row = json::parse(text, line)?;
        let mapped = |clues: &mut Clues| self.map(&row, clues).map_err(|fault| fault.on(line));
        match (row.fields.iter().find(|(name, _)| !is_own_field(name)), &self.plan.mapping) {
            (Some((name, _)), None) if !self.is_flat(&row) => return Err(Reason::UnknownField.in_field(name).on(line)),
            (Some(_), _) => return mapped(clues),
            (None, None) => return own(clues).map(Parsed::Draft),
            (None, Some(_)) if self.plan.maps_all => return mapped(clues),
            (None, Some(_)) => {}
        }
        let mut own_clues = Clues::default();
        let Ok(as_it_is) = own(&mut own_clues) else { return mapped(clues) };
        let is_applicable = self.mapping.sources().all(|(_, source)| row.has(source))
            && self.mapping.rules.keys().all(|field| row.position(field).is_some());
        let time = row.raw("time").unwrap_or_default();
        // History always has a time, and writes it with a point or an exponent.
        let may_be_history = !time.starts_with('"') && time.contains(['.', 'e']) && own_clues.doubt.is_none();
        let is_users_date = time.starts_with('"') && dates::iso(time.trim_matches('"')).is_none();
        let says = |it: &Draft| (it.entry.observation.clone(), it.time.clone().map(|time| time.1), it.until.is_some());
        match is_applicable.then(|| mapped(clues)) {
            Some(Ok(Parsed::Draft(it))) if may_be_history && says(&it) != says(&as_it_is) => {
                Err(Reason::MayBeHistory.on(line))
            }
            Some(outcome) if outcome.is_ok() || is_users_date && self.mapping.time_format.is_some() => outcome,
            _ => own(clues).map(Parsed::Draft),
        }
    }

    /// Whether a record is sensors or numbers by name, as devices write them, and not a slip in Portent's own form.
    fn is_flat(&self, row: &Row) -> bool {
        let others = || row.fields.iter().filter(|(name, _)| !is_own_field(name)).map(|&(_, raw)| raw);
        let is_number = |text: &str| text.parse::<f64>().is_ok() || self.mapping.states.is_unknown(text);
        let has_numbers = others().any(|raw| !raw.starts_with('"') || is_number(raw.trim_matches('"')));
        let has_content = row.has_own_content() || row.position("args").or(row.position("controls")).is_some();
        let suits = self.plan.kind == Kind::Vectors || self.plan.kind == Kind::Frames && has_numbers;
        suits && !has_content && !others().any(|raw| raw.starts_with('{'))
    }

    fn map<'r>(&self, row: &Row, clues: &mut Clues) -> Result<Parsed<'r>, Fault> {
        let Self { plan, mapping, notation, .. } = self;
        let time_column = self.time_column.get_or_init(|| self.only_dates(row)).as_deref();
        let draft = Mapper::new(Layout { plan, mapping, notation, time_column }, row, clues).draft()?;
        let sensor = || Some(brief(&row.get(mapping.sensor.as_ref()?).ok()??));
        Ok(draft.map_or_else(|| Parsed::LeftOut(sensor()), Parsed::Draft))
    }

    /// The one column that has a date, where none is named as the time and it would else be a category or argument.
    fn only_dates(&self, row: &Row) -> Option<Name> {
        let Mapping { time, predicate, args, sensor, values, time_format, .. } = self.mapping;
        (time.is_none() && OWN_COLUMNS[..4].iter().all(|name| row.position(name).is_none())).then_some(())?;
        let takes_all = predicate.is_none() && args.is_none() && sensor.is_none() && values.is_none();
        let is_date = |name: &str, text: &str| {
            // A version, such as 2026.1.5, is none.
            let is_year = |digits: &str| digits.len() >= 4 && matches!(&digits[..2], "19" | "20");
            let has_year = text.split(|it: char| !it.is_ascii_digit()).any(is_year) && text.find('.') != Some(4);
            match self.notation.number(name, text, &mut Clues::default()) {
                // No count of rows is as large as a date of eight digits.
                Some(number) => name.is_empty() && number.number() >= Some(1e7),
                None if has_year || name.is_empty() || time_format.is_some() => {
                    self.notation.time(name, text, &mut Clues::default()).is_ok()
                }
                None => false,
            }
        };
        let is_free =
            |name: &str| (takes_all || name.is_empty()) && !is_own_field(name) && !self.plan.is_category(name);
        let has_date =
            |name: &str, raw| row.cell(name, raw).is_ok_and(|text| text.is_some_and(|text| is_date(name, &text)));
        let mut columns = row.fields.iter().filter(|(name, raw)| is_free(name) && has_date(name, raw));
        columns
            .next()
            .filter(|first| first.0.is_empty() || columns.next().is_none())
            .map(|(name, _)| Name::from(&**name))
    }
}

impl<'de> Deserialize<'de> for FrameRecord {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let plan = Plan { kind: Kind::Frames, is_history: true, ..Plan::default() };
        let refuse = |Fault { field, reason }| de::Error::custom(format!("`{}`: {reason}", field.unwrap_or_default()));
        let draft =
            Parser::new(&plan, None, Dialect::default()).own(Fields::deserialize(deserializer)?, &mut Clues::default());
        draft.and_then(|it| plan.limits.check(&it.entry.observation).map(|()| Self(it))).map_err(refuse)
    }
}

impl FrameRecord {
    /// With its time read in this zone, if it has no offset.
    pub fn in_zone(self, zone: &Zone) -> Result<Observation, Reason> {
        let Draft { entry, time, .. } = self.0;
        let time = time.map(|(_, time)| Timeline::new(zone.rules(), 0.0, None).place(&time, &entry));
        Ok(Observation { time: time.transpose()?, ..entry.observation })
    }
}
