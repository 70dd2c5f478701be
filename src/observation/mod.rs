//! What a stream is told. Input decodes into these types, the log keeps them and the learners read them.

mod atom_text;

pub(crate) use atom_text::{Quoted, take_name};

use compact_str::{CompactString, format_compact};
use serde::{Deserialize, Serialize};
use std::fmt;

/// The name of a track, predicate, constant or sensor.
pub type Name = CompactString;

/// The most arguments that a percept may have.
pub const MAX_ARITY: usize = 32;
/// The most sensors that one vector may name.
pub const MAX_SENSORS: usize = 20_000;
/// The most features and controls that a stream's frames may name between them.
pub const MAX_FEATURES: usize = 1_000;
/// The largest size of a number in a frame.
pub const MAX_NUMBER: f64 = 1e30;
/// The goal of a reward that names none.
pub const UNNAMED_GOAL: &str = "reward";
/// The longest name, in bytes.
pub const MAX_NAME_BYTES: usize = 8_192;

/// One record of a write: a percept, vector or frame, the end of a track, or both; or else a tick.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Observation {
    /// Seconds. Left out, it is the track's last time plus 1.
    pub time: Option<f64>,
    /// The sequence that this belongs to. The default track has the empty name.
    pub track: Name,
    /// None if the record only ends its track or is a tick, and so does not count as an observation.
    pub content: Option<Content>,
    /// Whether the track stops here.
    pub end: Option<End>,
}

/// What was observed.
#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// A relational event.
    Percept(Percept),
    /// The state of on/off sensors.
    Vector(Vector),
    /// Named numbers and categories.
    Frame(Box<Frame>),
}

/// Named numbers and categories at one step. A reading of none is missing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    /// The features.
    pub values: Readings,
    /// These act from this frame on, each until it is given again.
    pub controls: Readings,
    /// What arriving here earned, by goal.
    pub rewards: Vec<(Name, f64)>,
}

/// Features or controls, by name.
pub type Readings = Vec<(Name, Option<Reading>)>;

/// The value of a feature or control, in the type that it was written in. The log holds it, so it may only be added to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reading {
    /// A number with a point or an exponent.
    Real(f64),
    /// A number with neither.
    Whole(i64),
    /// True or false.
    Flag(bool),
    /// A category, or a number in quotes.
    Text(Name),
}

/// The state of named on/off sensors, which holds until the track's next vector. A state of none is unknown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Vector {
    /// These are on, and all others off.
    On(Vec<Name>),
    /// These have these states, and all others stay as they are.
    Values(Vec<(Name, Option<bool>)>),
    /// The states of sensors that are named elsewhere.
    Bits(Vec<Option<bool>>),
}

/// A ground atom. A predicate ending in `+` opens an interval, and the same atom with `-` closes it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Percept {
    /// The relation, with its sign if it has one.
    pub predicate: Name,
    /// The constants that it relates.
    pub args: Vec<Name>,
}

/// Why a track stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// It ran its course, which is worth learning from.
    Finished,
    /// Only the recording stopped.
    Cut,
}

impl Percept {
    /// If it opens or closes an interval: its predicate without the sign, and whether it opens. A lone `+` or `-` is
    /// the name of a point.
    pub fn interval(&self) -> Option<(&str, bool)> {
        let stem = self.predicate.strip_suffix(['+', '-']).filter(|stem| !stem.is_empty())?;
        Some((stem, self.predicate.ends_with('+')))
    }

    /// Builds a percept from its names.
    pub fn new(predicate: &str, args: &[&str]) -> Self {
        Self { predicate: predicate.into(), args: args.iter().copied().map(Name::from).collect() }
    }
}

impl Vector {
    /// Each sensor that it mentions, with its state. A bit with no name is `b0`, `b1` and so on.
    pub fn values<'a>(&'a self, bit_names: &'a [Name]) -> impl Iterator<Item = (Name, Option<bool>)> + 'a {
        (0..).map_while(move |at| match self {
            Self::On(names) => Some((names.get(at)?.clone(), Some(true))),
            Self::Values(values) => values.get(at).cloned(),
            Self::Bits(bits) => {
                let state = *bits.get(at)?;
                Some((bit_names.get(at).cloned().unwrap_or_else(|| format_compact!("b{at}")), state))
            }
        })
    }
}

impl Reading {
    /// The number that it is or spells. Text such as `007` is a code and no number.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Real(number) => Some(*number),
            Self::Whole(number) => Some(*number as f64),
            Self::Flag(_) => None,
            Self::Text(text) if matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]) => None,
            Self::Text(text) => text.trim().parse().ok().filter(|number: &f64| number.abs() <= MAX_NUMBER),
        }
    }
}

/// As JSON has it, but cut short if it is long.
impl fmt::Display for Reading {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real(number) => serde_json::Value::from(*number).fmt(out),
            Self::Whole(number) => number.fmt(out),
            Self::Flag(flag) => flag.fmt(out),
            Self::Text(text) => serde_json::Value::from(String::from_iter(text.chars().take(100))).fmt(out),
        }
    }
}

impl Frame {
    /// A frame of these numbers alone.
    pub fn of<'a>(numbers: impl IntoIterator<Item = (&'a str, f64)>) -> Self {
        let values = numbers.into_iter().map(|(name, number)| (name.into(), Some(Reading::Real(number))));
        Self { values: values.collect(), ..Self::default() }
    }

    /// What it gives that is not missing, and whether among the controls.
    pub fn readings(&self) -> impl Iterator<Item = (&Name, &Reading, bool)> {
        let all = self.values.iter().map(|value| (value, false)).chain(self.controls.iter().map(|value| (value, true)));
        all.filter_map(|((name, reading), is_control)| Some((name, reading.as_ref()?, is_control)))
    }
}

impl Observation {
    /// Whether it only says that the stream's time has reached its own.
    pub fn is_tick(&self) -> bool {
        self.content.is_none() && self.end.is_none()
    }

    /// Its frame, if that is what it holds.
    pub fn frame(&self) -> Option<&Frame> {
        match &self.content {
            Some(Content::Frame(frame)) => Some(frame),
            _ => None,
        }
    }

    /// Its percept, if that is what it holds.
    pub fn percept(&self) -> Option<&Percept> {
        match &self.content {
            Some(Content::Percept(percept)) => Some(percept),
            _ => None,
        }
    }
}

impl From<Percept> for Observation {
    fn from(percept: Percept) -> Self {
        Self { content: Some(Content::Percept(percept)), ..Self::default() }
    }
}

impl From<Vector> for Observation {
    fn from(vector: Vector) -> Self {
        Self { content: Some(Content::Vector(vector)), ..Self::default() }
    }
}

impl From<Frame> for Observation {
    fn from(frame: Frame) -> Self {
        Self { content: Some(Content::Frame(frame.into())), ..Self::default() }
    }
}

/// How many of the records count in a stream's `seq`. A tick does not, nor does the end of a track sent alone.
pub fn counted(observations: &[Observation]) -> u64 {
    observations.iter().filter(|observation| observation.content.is_some()).count() as u64
}
