//! The settings that say how a user's own records are read. [`input`](crate::input) applies them.

mod dialect;
mod rules;
mod source;

pub use dialect::{DateOrder, Dialect, LastTime};
pub use rules::{Patterns, Rule, Rules, States};
pub use source::{Fields, Source};

use crate::observation::{MAX_ARITY, Name};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use utoipa::ToSchema;

/// The most fields that a mapping may name, as each is looked for in every record.
const MAX_FIELDS: usize = 2_000;

/// How a user's own records become observations. A source is a column or field name, a JSON pointer,
/// `{"const": "text"}`, `{"any": [sources]}` for the first that has a value, or a list of sources to join with spaces.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Mapping {
    /// What the records are. If null, percepts if they have a predicate, and else what the route says.
    pub kind: Option<Kind>,
    /// The source of the time.
    #[schema(value_type = Option<Value>)]
    pub time: Option<Source>,
    /// The source of the time at which the row stops being so. It makes each row an interval, and sorts each request.
    #[schema(value_type = Option<Value>)]
    pub until: Option<Source>,
    /// The source of the track.
    #[schema(value_type = Option<Value>)]
    pub track: Option<Source>,
    /// The source of a percept's predicate.
    #[schema(value_type = Option<Value>)]
    pub predicate: Option<Source>,
    /// The source of an activity's stage, such as `start`. Any but `complete` is added to the predicate.
    #[schema(value_type = Option<Value>)]
    pub lifecycle: Option<Source>,
    /// The sources of its arguments. One that is missing becomes `_`.
    #[schema(value_type = Option<Vec<Value>>)]
    pub args: Option<Vec<Source>>,
    /// For rows that each give one sensor or feature, the source of its name.
    #[schema(value_type = Option<Value>)]
    pub sensor: Option<Source>,
    /// The source of that sensor's state, or of that feature's value.
    #[schema(value_type = Option<Value>)]
    pub state: Option<Source>,
    /// The sensors or features: a list of columns, or a source for each name. If null, all fields not otherwise used.
    #[schema(value_type = Option<Value>)]
    pub values: Option<Fields>,
    /// The controls of a frame, likewise.
    #[schema(value_type = Option<Value>)]
    pub controls: Option<Fields>,
    /// The source of a frame's reward.
    #[schema(value_type = Option<Value>)]
    pub reward: Option<Source>,
    /// The source of true, false or `cut`, for whether the track ends.
    #[schema(value_type = Option<Value>)]
    pub end: Option<Source>,
    /// By field, what a record must have so as not to be skipped: a value, a list of values, or an object with `is`,
    /// `not`, `above` or `below`, and `or` for other rules that will do instead. In a value, `*` is any text.
    #[serde(rename = "where")]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub rules: Rules,
    /// Which values mean on, off and unknown.
    pub states: States,
    /// Whether to sort each request by time.
    pub sort: bool,
    /// The unit of times that are numbers. If null, seconds.
    pub time_unit: Option<TimeUnit>,
    /// How times are written, as for `strptime`. If null, any usual spelling is read.
    pub time_format: Option<String>,
    /// How to read 03/04/2026. If null, the other dates must show it.
    pub date_order: Option<DateOrders>,
    /// A table's decimal mark, `.` or `,`. If null, its numbers must show it.
    pub decimal: Option<char>,
    /// What separates a table's cells. If null, a comma, semicolon, tab or bar, as the table shows.
    pub delimiter: Option<char>,
}

/// A kind of observation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[cfg_attr(feature = "service", derive(clap::ValueEnum))]
#[serde(rename_all = "lowercase")]
#[schema(as = RecordKind)]
pub enum Kind {
    /// Relational events.
    #[default]
    Percepts,
    /// The states of on/off sensors.
    Vectors,
    /// Numbers and categories.
    Frames,
}

/// What a time that is a number counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the names are the usual symbols")]
pub enum TimeUnit {
    Ns,
    Us,
    Ms,
    S,
    Min,
    H,
    D,
    /// Days since 1899-12-30, as spreadsheets count them.
    Spreadsheet,
}

/// The order of all dates, or that of the dates in some columns.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(untagged, expecting = r#"expected "day-first" or "month-first", or an object that gives one by column"#)]
pub enum DateOrders {
    /// Of all dates.
    All(DateOrder),
    /// By the column's name, as `time` or `until` gives it.
    #[schema(value_type = BTreeMap<String, DateOrder>)]
    ByColumn(BTreeMap<Name, DateOrder>),
}

impl TimeUnit {
    /// So many of the unit, in seconds.
    pub fn seconds(self, count: f64) -> f64 {
        match self {
            Self::Ns => count / 1e9,
            Self::Us => count / 1e6,
            Self::Ms => count / 1e3,
            Self::S => count,
            Self::Min => count * 60.0,
            Self::H => count * 3_600.0,
            Self::D => count * 86_400.0,
            // Spreadsheets keep no more than milliseconds; the rest is rounding.
            Self::Spreadsheet => ((count - 25_569.0) * 86_400_000.0).round() / 1e3,
        }
    }
}

impl Mapping {
    /// The path of the first setting that cannot be used, and what it must be.
    pub fn fault(&self) -> Option<(String, String)> {
        let has_atoms = self.predicate.is_some() || self.args.is_some() || self.lifecycle.is_some();
        let has_rows = self.sensor.is_some() || self.state.is_some();
        let is_steered = self.controls.is_some() || self.reward.is_some();
        let has_values = self.values.is_some() || has_rows || is_steered;
        let misfits = |kind| match kind {
            Kind::Percepts => has_values,
            Kind::Vectors => has_atoms || is_steered,
            Kind::Frames => has_atoms,
        };
        let is_framed = is_steered || self.kind == Some(Kind::Frames);
        let is_odd_delimiter = |mark: char| !mark.is_ascii() || mark.is_alphanumeric() || "\"\r\n".contains(mark);
        let fields: usize = self.sources().map(|(_, source)| source.fields().len()).sum();
        let (most_args, most_fields) = (format!("at most {MAX_ARITY}"), format!("of at most {MAX_FIELDS} fields"));
        let faults = [
            (has_atoms && has_values, "predicate", "left out, with `args`, if there are sensors, values or controls"),
            (has_rows && self.values.is_some(), "values", "left out if there is a `sensor` or a `state`"),
            (self.kind.is_some_and(misfits), "kind", "the kind that the other settings describe"),
            (
                self.until.is_some() && (is_framed || self.values.is_some()),
                "until",
                "used with a predicate or a sensor",
            ),
            (self.args.as_ref().is_some_and(|args| args.len() > MAX_ARITY), "args", &most_args),
            (fields + self.rules.values().map(Rule::field_count).sum::<usize>() > MAX_FIELDS, "values", &most_fields),
            (
                self.time_unit.is_some() && self.time_format.is_some(),
                "time_unit",
                "left out if there is a `time_format`",
            ),
            (self.time_format.as_ref().is_some_and(|it| !it.contains('%')), "time_format", "like %d/%m/%Y %H:%M"),
            (self.decimal.is_some_and(|mark| !".,".contains(mark)), "decimal", r#""." or ",""#),
            (self.delimiter.is_some_and(is_odd_delimiter), "delimiter", r#"an ASCII mark such as ";" or "\t""#),
        ];
        faults.iter().find(|fault| fault.0).map(|&(_, field, must_be)| (field.into(), must_be.into()))
    }

    /// The order of the dates in a field, if it is set.
    pub fn date_order_of(&self, field: &str) -> Option<DateOrder> {
        match self.date_order.as_ref()? {
            DateOrders::All(order) => Some(*order),
            DateOrders::ByColumn(orders) => orders.iter().find(|it| it.0.eq_ignore_ascii_case(field)).map(|it| *it.1),
        }
    }

    /// Whether each request is to be sorted by time.
    pub fn sorts(&self) -> bool {
        self.sort || self.until.is_some()
    }

    /// Each source, with the name of the setting that it is in.
    pub fn sources(&self) -> impl Iterator<Item = (&'static str, &Source)> {
        let single = [
            ("time", &self.time),
            ("until", &self.until),
            ("track", &self.track),
            ("predicate", &self.predicate),
            ("lifecycle", &self.lifecycle),
            ("sensor", &self.sensor),
            ("state", &self.state),
            ("reward", &self.reward),
            ("end", &self.end),
        ];
        let named = [("values", &self.values), ("controls", &self.controls)].into_iter().flat_map(|(setting, set)| {
            set.iter().flat_map(|fields| &fields.0).map(move |(_, source)| (setting, source))
        });
        (single.into_iter().filter_map(|(setting, source)| Some((setting, source.as_ref()?))))
            .chain(self.args.iter().flatten().map(|source| ("args", source)))
            .chain(named)
    }
}
