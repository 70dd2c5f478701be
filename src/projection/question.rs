//! What a projection is asked for.

use crate::observation::Readings;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The most steps in a projection.
pub const MAX_STEPS: usize = 1_000;

/// What to project.
#[derive(Clone, Debug)]
pub struct Question {
    /// How far.
    pub extent: Extent,
    /// How.
    pub method: Method,
    /// The controls of each projected frame. Each holds until it is given again.
    pub controls: Vec<Readings>,
}

/// How far to project.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// So many of the track's frames.
    Steps(usize),
    /// So many seconds.
    Seconds(f64),
}

/// How to reach a later step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Both of the others, weighted by their measured error.
    #[default]
    Auto,
    /// One step after another.
    Simulation,
    /// Each step straight from the present.
    Direct,
}

/// A question that cannot be answered as it is put.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("`{field}`: {reason}")]
pub struct QuestionError {
    /// The part at fault, such as `controls.force`.
    pub field: String,
    /// What is wrong with it.
    pub reason: String,
}

impl Question {
    /// So many steps by `auto`, with the controls as they are.
    pub fn steps(steps: usize) -> Self {
        Self { extent: Extent::Steps(steps), method: Method::Auto, controls: Vec::new() }
    }
}

impl Extent {
    /// Itself, if it is within these limits.
    pub fn checked(self, most_steps: usize, most_seconds: f64) -> Result<Self, QuestionError> {
        match self {
            Self::Steps(steps) if !(1..=most_steps).contains(&steps) => {
                Err(QuestionError::new("steps", format!("must be from 1 to {most_steps} on this track")))
            }
            Self::Seconds(seconds) if !(seconds > 0.0 && seconds.is_finite()) => {
                Err(QuestionError::new("horizon", "must be a number of seconds above 0"))
            }
            Self::Seconds(seconds) if seconds > most_seconds => Err(QuestionError::new(
                "horizon",
                format!("must be at most {} seconds on this track, which is {most_steps} steps", most_seconds as f32),
            )),
            _ => Ok(self),
        }
    }
}

impl QuestionError {
    /// An error in the part at this path.
    pub fn new(field: impl ToString, reason: impl ToString) -> Self {
        Self { field: field.to_string(), reason: reason.to_string() }
    }
}
