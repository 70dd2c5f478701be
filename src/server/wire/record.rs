//! An observation as history has it, and as a write may give it.

use super::conversions::track_name;
use super::frames::{Named, Plain};
use crate::observation::{Content, End, Frame, Name, Observation, Reading, UNNAMED_GOAL, Vector};
use crate::server::json::write_line;
use serde::Serialize;
use utoipa::ToSchema;

/// A percept, vector or frame, the end of a track, or both; or else a tick.
#[derive(Default, Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Record {
    /// Seconds; a write may also give an ISO 8601 date and time. Left out, it is the track's last time plus 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<NumberOrText>, example = 1.5)]
    time: Option<f64>,
    /// The sequence that this belongs to. Left out, the default track.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<NumberOrText>, example = "c7")]
    track: Option<Name>,
    /// With `+` at its end it opens an interval, and with `-` it closes one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<NumberOrText>, example = "loc+")]
    predicate: Option<Name>,
    /// Up to 32 constants. A number is read as its text.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<NumberOrText>>, max_items = 32, example = json!(["Ed", "road"]))]
    args: Option<Vec<Name>>,
    /// The sensors that are on. All others are off.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<NumberOrText>>)]
    on: Option<Vec<Name>>,
    /// For a frame, numbers and categories, with null for missing. For a vector, the states of some sensors, with null
    /// for unknown; a write may also give 1 and 0, or "on" and "off".
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<HashMap<String, Plain>>)]
    values: Option<Named>,
    /// These act from this frame on, each until it is given again. A record that has them is a frame on any route.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<HashMap<String, Plain>>)]
    controls: Option<Named>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reward: Option<Reward>,
    /// In a write, the states of the sensors that the setting `vectors.sensors` names, or else of `b0`, `b1` and so on.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<Option<u8>>>)]
    bits: Option<Vec<Option<bool>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    end: Option<Ending>,
    /// With a `time` and nothing else, it only says that the stream's time has reached that.
    #[serde(skip_serializing_if = "Option::is_none")]
    tick: Option<bool>,
}

/// What arriving at a frame earned: a number, or one for each goal.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum Reward {
    Unnamed(f64),
    #[schema(value_type = HashMap<String, f64>)]
    ByGoal(Named),
}

/// `true` ends the track; `"cut"` says that only the recording stopped.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
enum Ending {
    Finished(bool),
    Cut(&'static str),
}

#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes what a write may hold")]
enum NumberOrText {
    Number(f64),
    Text(String),
}

impl Observation {
    /// Appends it as a line of history.
    pub fn write_line(self, buffer: &mut Vec<u8>) {
        write_line(buffer, &Record::from(self));
    }
}

impl From<Observation> for Record {
    fn from(observation: Observation) -> Self {
        let tick = observation.is_tick().then_some(true);
        let Observation { time, track, content, end } = observation;
        let end = end.map(|end| match end {
            End::Finished => Ending::Finished(true),
            End::Cut => Ending::Cut("cut"),
        });
        let record = Self { time, track: track_name(track), end, tick, ..Self::default() };
        match content {
            None => record,
            Some(Content::Percept(percept)) => {
                Self { predicate: Some(percept.predicate), args: Some(percept.args), ..record }
            }
            Some(Content::Vector(Vector::On(names))) => Self { on: Some(names), ..record },
            Some(Content::Vector(Vector::Values(values))) => {
                let states = values.into_iter().map(|(sensor, state)| (sensor, state.map(Reading::Flag)));
                Self { values: Some(Named(states.collect())), ..record }
            }
            Some(Content::Frame(frame)) => {
                let Frame { values, controls, rewards } = *frame;
                let reward = match &rewards[..] {
                    [] => None,
                    [(goal, amount)] if goal == UNNAMED_GOAL => Some(Reward::Unnamed(*amount)),
                    _ => Some(Reward::ByGoal(Named(
                        rewards.into_iter().map(|(goal, amount)| (goal, Some(Reading::Real(amount)))).collect(),
                    ))),
                };
                Self { values: Some(Named(values)), controls: Some(Named(controls)), reward, ..record }
            }
            Some(Content::Vector(Vector::Bits(bits))) => Self { bits: Some(bits), ..record },
        }
    }
}
