//! How large one record may be. Each refusal ends with the name of the service's setting.

use super::encoding::opening;
use super::split::{MAX_RECORD_BYTES, Splitter};
use super::{Fault, InputError, Plan, read_all, reader};
use crate::mapping::Kind;
use crate::observation::{Content, MAX_ARITY, MAX_FEATURES, MAX_SENSORS, Observation, Vector};

/// How large one record may be. The default is the ceiling of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    /// Like [`reader`], within these limits.
    pub fn read(&self, text: &str, kind: Kind) -> Result<Vec<Observation>, InputError> {
        if text.len() > self.line_bytes {
            self.check_lines(text)?;
        }
        let observations = reader(kind)(text)?;
        let Err(fault) = observations.iter().try_for_each(|observation| self.check(observation)) else {
            return Ok(observations);
        };
        // Only the slower reader knows on which line a record is.
        let located = read_all(text.as_bytes(), &Plan { kind, limits: *self, ..Plan::default() }).err();
        Err(located.unwrap_or_else(|| fault.on(1)))
    }

    pub(super) fn check(&self, observation: &Observation) -> Result<(), Fault> {
        let (field, count, most, refusal): (_, _, _, fn(usize) -> String) = match &observation.content {
            None => return Ok(()),
            Some(Content::Percept(percept)) => ("args", percept.args.len(), self.arity, too_many_arguments),
            Some(Content::Vector(Vector::On(names))) => ("on", names.len(), self.sensors, too_many_sensors),
            Some(Content::Vector(Vector::Bits(bits))) => ("bits", bits.len(), self.sensors, too_many_sensors),
            Some(Content::Vector(Vector::Values(states))) => ("values", states.len(), self.sensors, too_many_sensors),
            Some(Content::Frame(frame)) => {
                let count = frame.values.len() + frame.controls.len() + frame.rewards.len();
                ("values", count, self.features, too_many_features)
            }
        };
        if count > most { Err(Fault::new(field, refusal(most))) } else { Ok(()) }
    }

    pub(super) fn check_line(&self, line: usize, bytes: usize) -> Result<(), InputError> {
        if bytes > self.line_bytes { Err(InputError::on(line, too_long(self.line_bytes))) } else { Ok(()) }
    }

    /// What else is wrong with the text is left for its reader to say.
    fn check_lines(&self, text: &str) -> Result<(), InputError> {
        let (_, bytes) = opening(text.as_bytes(), None).map_err(|error| InputError::on(1, error))?;
        let mut splitter = Splitter::new(bytes, false);
        std::iter::from_fn(|| splitter.next_record()?.ok())
            .try_for_each(|(line, record)| self.check_line(line, record.trim_ascii_end().len()))
    }
}

pub(super) fn too_long(most: usize) -> String {
    format!("a record, or a line of atoms, may have at most {most} bytes; see `max_line_bytes`")
}

pub(super) fn too_many_arguments(most: usize) -> String {
    format!("a percept may have at most {most} arguments; see `max_arity`")
}

pub(super) fn too_many_sensors(most: usize) -> String {
    format!("a record may have at most {most} sensors; see `max_sensors`")
}

pub(super) fn too_many_features(most: usize) -> String {
    format!("a frame may have at most {most} features, controls and goals; see `max_features`")
}
