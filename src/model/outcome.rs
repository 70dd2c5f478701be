//! What came of one observation.

use super::alerts::Alert;
use crate::fluent::Findings;
use crate::observation::Percept;
use crate::percept::{Prediction, Score};
use std::sync::Arc;

/// What came of one observation.
#[derive(Debug, Default)]
pub struct Outcome {
    /// How well its percept was foreseen, or its changes; none if it had neither.
    pub score: Option<Score>,
    /// Whether its time was before its track's present.
    pub is_backward: bool,
    /// The fluents and episodes that it led to, which [`news`](crate::fluent::Learner::news) can name until the next
    /// observation.
    pub findings: Findings,
    /// The alerts that it raised.
    pub alerts: Vec<Arc<Alert>>,
    /// Its time, in seconds.
    pub time: f64,
    /// For a vector or frame, its changes.
    pub changes: Vec<Percept>,
    /// What was expected, if it was rare enough for a watch.
    pub(super) expected: Vec<Prediction>,
}
