//! What a stream's owner may choose about learning from percepts.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Settings of the percept learner. They apply to all history, so changing one relearns the stream.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PerceptSettings {
    /// The method that ranks what comes next.
    pub predictor: Predictor,
    /// For how many seconds a point stays in the situation.
    pub window: f64,
    /// What a closing percept does to the situation.
    pub closings: Closings,
    /// How much the stream remembers.
    pub limits: Limits,
}

/// A method of prediction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Predictor {
    /// Picks the predicate and then each argument, mixing many small tables with weights learned online.
    #[default]
    Auto,
}

/// What a closing percept does to the situation, besides ending its interval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Closings {
    /// It joins the situation as a point.
    #[default]
    Join,
    /// Nothing.
    Remove,
}

/// Bounds on a stream's memory. At each of them, what has gone unused for longest is forgotten.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Distinct predicates.
    pub predicates: usize,
    /// Distinct constants.
    pub constants: usize,
    /// Entries in each of the predictor's tables.
    pub contexts: usize,
    /// Rows of the situation table.
    pub situations: usize,
    /// Live tracks.
    pub tracks: usize,
    /// Open intervals on one track.
    pub intervals: usize,
}

impl Default for PerceptSettings {
    fn default() -> Self {
        Self { predictor: Predictor::default(), window: 0.1, closings: Closings::default(), limits: Limits::default() }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            predicates: 50_000,
            constants: 100_000,
            contexts: 200_000,
            situations: 25_000,
            tracks: 25_000,
            intervals: 1_000,
        }
    }
}

impl Limits {
    /// Each with its name.
    pub fn bounds(&self) -> [(&'static str, usize); 6] {
        let Self { predicates, constants, contexts, situations, tracks, intervals } = *self;
        [
            ("predicates", predicates),
            ("constants", constants),
            ("contexts", contexts),
            ("situations", situations),
            ("tracks", tracks),
            ("intervals", intervals),
        ]
    }
}
