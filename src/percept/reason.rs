//! One thing that supports a prediction, whatever the predictor.

use crate::observation::Name;

/// One thing that supports a prediction.
#[derive(Clone, Debug, PartialEq)]
pub struct Reason {
    /// The predicate or constant that it supports, if not for the whole percept.
    pub part: Option<Name>,
    /// In words.
    pub evidence: String,
    /// Log-odds for `auto`, `msb` and `sbm`, and for the others a part of the prediction's probability.
    pub weight: f32,
}
