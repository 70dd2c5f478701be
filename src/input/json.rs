//! A JSON record in Portent's own form.

use super::error::{Fault, InputError, Reason, brief, line_breaks};
use super::values::{List, Node, Text, Time, Value, Values};
use crate::mapping::{Kind, States};
use crate::observation::{Content, End, Frame, Name, Observation, Percept, Reading, UNNAMED_GOAL, Vector};
use compact_str::ToCompactString;
use serde::de::{self, Deserialize, DeserializeOwned, Deserializer, Visitor};
use serde_path_to_error::Segment;
use std::fmt;

/// The fields that hold its content.
pub const CONTENT: [&str; 7] = ["predicate", "on", "values", "bits", "args", "controls", "reward"];

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fields {
    #[serde(alias = "Time", alias = "TIME")]
    time: Option<Time>,
    #[serde(alias = "Track", alias = "TRACK")]
    track: Option<Text>,
    #[serde(alias = "Predicate", alias = "PREDICATE")]
    predicate: Option<Text>,
    #[serde(alias = "Args", alias = "ARGS")]
    args: Option<List<Text>>,
    #[serde(alias = "End", alias = "END")]
    end: Option<Value>,
    #[serde(alias = "On", alias = "ON")]
    on: Option<List<Text>>,
    #[serde(alias = "Values", alias = "VALUES")]
    values: Option<Values>,
    #[serde(alias = "Bits", alias = "BITS")]
    bits: Option<List<Bit>>,
    #[serde(alias = "Controls", alias = "CONTROLS")]
    controls: Option<Values>,
    #[serde(alias = "Reward", alias = "REWARD")]
    reward: Option<Node>,
    #[serde(alias = "Tick", alias = "TICK")]
    tick: Option<bool>,
}

struct Bit(Option<bool>);

pub fn is_own_field(name: &str) -> bool {
    ["time", "track", "end", "tick"].iter().chain(&CONTENT).any(|own| own.eq_ignore_ascii_case(name))
}

impl Fields {
    /// All but the time, and that as it is written. Where frames are expected, a record of `values` alone is a frame and not a vector.
    #[inline(always)]
    pub fn into_observation(self, kind: Kind) -> Result<(Observation, Option<Reading>), Fault> {
        let Self { time, track, predicate, args, end, on, values, bits, controls, reward, tick } = self;
        let (track, args) = (track.map(|track| track.0).unwrap_or_default(), args.map(names).unwrap_or_default());
        let end = match end.and_then(|end| end.0) {
            None | Some(Reading::Flag(false)) => None,
            Some(Reading::Flag(true)) => Some(End::Finished),
            Some(Reading::Text(text)) if text.eq_ignore_ascii_case("cut") => Some(End::Cut),
            Some(_) => return Err(Reason::NotAnEnd.in_field("end")),
        };
        let is_steered = controls.is_some() || reward.is_some();
        let kinds = [predicate.is_some(), on.is_some(), bits.is_some(), values.is_some() || is_steered];
        let kinds = kinds.into_iter().filter(|&is_there| is_there).count();
        let content = match (predicate, on, bits, values) {
            _ if tick == Some(true) => {
                let is_alone = time.is_some() && kinds + args.len() + track.len() == 0 && end.is_none();
                is_alone.then_some(None).ok_or_else(|| Reason::BadTick.in_field("tick"))?
            }
            (Some(Text(name)), ..) if name.is_empty() => return Err(Reason::EmptyName.in_field("predicate")),
            (Some(Text(predicate)), ..) if kinds == 1 => Some(Content::Percept(Percept { predicate, args })),
            _ if kinds > 1 || kinds == 1 && !args.is_empty() => return Err(Reason::TwoKinds.into()),
            (_, Some(on), ..) => Some(Content::Vector(sensors_on(names(on)).map_err(|it| it.in_field("on"))?)),
            (.., Some(List(bits)), _) => {
                Some(Content::Vector(Vector::Bits(bits.into_iter().map(|bit| bit.0).collect())))
            }
            (.., Some(values)) if kind != Kind::Frames && !is_steered => Some(Content::Vector(states(values)?)),
            _ if kinds == 0 && args.is_empty() && end.is_some() => None,
            (.., values) if kinds == 1 || kind == Kind::Frames && args.is_empty() && time.is_some() => {
                let [values, controls] = [values, controls].map(|set| set.unwrap_or_default().into_readings());
                Some(Content::Frame(Frame { values, controls, rewards: rewards(reward)? }.into()))
            }
            _ => return Err(Reason::NoContent.in_field(if kind == Kind::Frames { "values" } else { "predicate" })),
        };
        Ok((Observation { time: None, track, content, end }, time.map(|time| time.0)))
    }
}

fn names(List(texts): List<Text>) -> Vec<Name> {
    texts.into_iter().map(|text| text.0).collect()
}

fn sensors_on(names: Vec<Name>) -> Result<Vector, Reason> {
    let are_all = |states: [&str; 2]| !names.is_empty() && names.iter().all(|name| states.contains(&name.as_str()));
    if are_all(["true", "false"]) || are_all(["0", "1"]) && (names.len() > 2 || names.first() == names.get(1)) {
        return Err(Reason::StatesAsNames);
    }
    if names.iter().any(Name::is_empty) { Err(Reason::EmptyName) } else { Ok(Vector::On(names)) }
}

fn states(Values(values): Values) -> Result<Vector, Fault> {
    let named = |(name, reading): (Name, _)| match state(&reading) {
        Ok(state) => Ok((name, state)),
        Err(reason) => Err(reason.in_field(&format!("values.{name}"))),
    };
    values.into_iter().map(named).collect::<Result<_, _>>().map(Vector::Values)
}

#[inline]
fn state(reading: &Option<Reading>) -> Result<Option<bool>, Reason> {
    let Some(reading) = reading else { return Ok(None) };
    let state = match reading {
        Reading::Flag(is_on) => Some(*is_on),
        Reading::Whole(bit) => matches!(bit, 0 | 1).then_some(*bit == 1),
        Reading::Real(bit) => matches!(bit, 0.0 | 1.0).then_some(*bit == 1.0),
        Reading::Text(text) if States::default().is_unknown(text.trim()) => return Ok(None),
        Reading::Text(text) => States::truth(text.trim()),
    };
    state.map(Some).ok_or_else(|| Reason::NotAState(reading.to_compact_string()))
}

fn rewards(reward: Option<Node>) -> Result<Vec<(Name, f64)>, Fault> {
    let goals = match reward {
        None => return Ok(Vec::new()),
        Some(Node::Leaf(amount)) => vec![(UNNAMED_GOAL.into(), amount)],
        Some(Node::Branch(goals)) => goals,
    };
    let given = Values(goals).into_readings().into_iter().filter_map(|(goal, amount)| Some((goal, amount?)));
    let refuse = |amount: &Reading| Reason::NotANumber(amount.to_compact_string()).in_field("reward");
    given.map(|(goal, amount)| Ok((goal, amount.number().ok_or_else(|| refuse(&amount))?))).collect()
}

impl<'de> Deserialize<'de> for Bit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(None))
    }
}

impl Visitor<'_> for Bit {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("on or off, or null for unknown")
    }
    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }
    fn visit_bool<E>(self, is_on: bool) -> Result<Self, E> {
        Ok(Self(Some(is_on)))
    }
    fn visit_u64<E: de::Error>(self, bit: u64) -> Result<Self, E> {
        if bit <= 1 { self.visit_bool(bit == 1) } else { self.visit_f64(bit as f64) }
    }
    fn visit_f64<E: de::Error>(self, bit: f64) -> Result<Self, E> {
        state(&Some(Reading::Real(bit))).map(Self).map_err(E::custom)
    }
    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
        state(&Some(Reading::Text(brief(text)))).map(Self).map_err(E::custom)
    }
}

/// Reads one JSON value of any type, with errors like those of records.
pub fn document<T: DeserializeOwned>(text: &str) -> Result<T, InputError> {
    parse(text, 1)
}

/// Reads a value that begins on this line. One that is bad is read again, slowly, to learn which field is at fault.
pub fn parse<'a, T: Deserialize<'a>>(text: &'a str, line: usize) -> Result<T, InputError> {
    let cause = match serde_json::from_str(text) {
        Ok(value) => return Ok(value),
        Err(cause) => cause,
    };
    let traced = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text)).err();
    let path = traced.iter().flat_map(|error| error.path()).map(|segment| match segment {
        Segment::Map { key } => format!(".{key}"),
        Segment::Seq { index } => format!("[{index}]"),
        _ => String::new(),
    });
    let field = String::from_iter(path).strip_prefix('.').map(brief);
    let message = cause.to_string().replace(&format!(" at line {} column {}", cause.line(), cause.column()), "");
    let at_fault = text.lines().nth(cause.line().saturating_sub(1));
    let at_fault = at_fault.and_then(|line| line.get(cause.column().saturating_sub(1)..)).unwrap_or_default();
    let reason = match ["NaN", "Infinity"].iter().find(|word| at_fault.starts_with(**word)) {
        _ if cause.is_data() => Reason::Reported(brief(&message).into()),
        Some(word) => Reason::NotJson(format!("it has no {word}; write null for a missing number")),
        None => Reason::NotJson(message),
    };
    // What is cut short is found wanting only after the last line break.
    let below = cause.line().saturating_sub(1).min(line_breaks(text.trim_end().as_bytes()));
    Err(Fault { field, reason }.on(line + below))
}
