//! What a stream's owner may choose about learning from vectors.

use crate::observation::{MAX_NAME_BYTES, MAX_SENSORS, Name};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use utoipa::ToSchema;

/// Settings of the fluent learner.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct VectorSettings {
    /// The names of the `bits` of a vector, from now on. If there are none, they are `b0`, `b1` and so on.
    #[schema(value_type = Vec<String>)]
    pub sensors: Vec<Name>,
    /// How many seconds apart two changes may be and still come together. If null, it is learned for each sensor.
    pub tolerance: Option<f64>,
    /// How many seconds apart two openings, or a closing and the opening after it, may be and still be related. If
    /// null, openings may be any time apart, and the pause is learned.
    pub memory: Option<f64>,
    /// The test by which a relation becomes a fluent.
    pub acceptance: Acceptance,
    /// How much the stream remembers.
    pub limits: VectorLimits,
}

/// The test by which a relation becomes a fluent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Acceptance {
    /// A test that stays valid however often it is repeated, and however many pairs there are.
    #[default]
    EValue,
    /// Cohen's rule: each of its tables is significant at 0.05. Given time, it accepts many false fluents.
    ChiSquare,
}

/// Bounds on a stream's memory of vectors.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct VectorLimits {
    /// Distinct sensors.
    pub sensors: usize,
    /// Accepted fluents, listed or not.
    pub fluents: usize,
    /// Pairs whose relations are being tested.
    pub candidates: usize,
    /// Occurrences of sensors and fluents, which set how far back episodes go.
    pub occurrences: usize,
}

impl Default for VectorLimits {
    fn default() -> Self {
        Self { sensors: 20_000, fluents: 2_000, candidates: 100_000, occurrences: 250_000 }
    }
}

impl VectorSettings {
    /// The durations that are set, by name.
    pub fn seconds(&self) -> impl Iterator<Item = (&'static str, f64)> {
        [("tolerance", self.tolerance), ("memory", self.memory)]
            .into_iter()
            .filter_map(|(name, set)| Some((name, set?)))
    }

    /// The limits, by name.
    pub fn bounds(&self) -> [(&'static str, usize); 4] {
        let VectorLimits { sensors, fluents, candidates, occurrences } = self.limits;
        [("sensors", sensors), ("fluents", fluents), ("candidates", candidates), ("occurrences", occurrences)]
    }

    /// Whether `sensors` could be the names of a vector.
    pub fn has_valid_sensors(&self) -> bool {
        let mut seen = HashSet::new();
        let is_valid = |name: &Name| (1..=MAX_NAME_BYTES).contains(&name.len()) && seen.insert(name.clone());
        self.sensors.len() <= MAX_SENSORS && self.sensors.iter().all(is_valid)
    }
}
