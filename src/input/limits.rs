//! How large one record may be.

use super::error::{Fault, Reason};
use crate::observation::{Content, MAX_ARITY, MAX_FEATURES, MAX_NAME_BYTES, MAX_SENSORS, Name, Observation, Vector};

pub const MAX_RECORD_BYTES: usize = 128 << 20;

/// How large one record may be. The default is the ceiling of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Limits {
    /// The bytes of a JSON object, a line of atoms or the cells of a row.
    pub line_bytes: usize,
    /// The arguments of a percept.
    pub arity: usize,
    /// The sensors of a vector.
    pub sensors: usize,
    /// The features, controls and goals of a frame.
    pub features: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { line_bytes: MAX_RECORD_BYTES, arity: MAX_ARITY, sensors: MAX_SENSORS, features: MAX_FEATURES }
    }
}

impl Limits {
    #[inline]
    pub(super) fn check(&self, observation: &Observation) -> Result<(), Fault> {
        let sensors = |field, count| (field, count, self.sensors, Reason::TooManySensors as fn(usize) -> Reason);
        let (field, count, most, reason) = match &observation.content {
            None => return Ok(()),
            Some(Content::Vector(Vector::On(names))) => sensors("on", names.len()),
            Some(Content::Vector(Vector::Bits(bits))) => sensors("bits", bits.len()),
            Some(Content::Vector(Vector::Values(states))) => sensors("values", states.len()),
            Some(Content::Percept(percept)) => ("args", percept.args.len(), self.arity, Reason::TooManyArguments as _),
            Some(Content::Frame(frame)) => {
                let count = frame.values.len() + frame.controls.len() + frame.rewards.len();
                ("values", count, self.features, Reason::TooManyFeatures as _)
            }
        };
        if count > most { Err(reason(most).in_field(field)) } else { Ok(()) }
    }
}

#[inline]
pub fn checked_name(text: &str) -> Result<Name, Reason> {
    if text.len() > MAX_NAME_BYTES { Err(Reason::NameTooLong(text.len())) } else { Ok(text.into()) }
}
