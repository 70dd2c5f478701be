//! How a percept is taken in, and how well it was foreseen.

use super::symbol::Atom;
use crate::clock::RecordTime;
use std::time::Duration;

/// How many predictions are noted for a percept that alarms.
const EXPECTED: usize = 3;

/// How to take in a percept.
#[derive(Clone, Copy)]
pub struct PerceptInput<'a> {
    /// Its gap is from the track's last percept.
    pub time: RecordTime,
    /// Among how many predictions to look for it. Each further one costs time.
    pub ranks: usize,
    /// Whether to learn from it, or only follow the track.
    pub learns: bool,
    /// Whether a percept of this probability calls for noting what was expected, before learning changes that.
    pub is_alarming: &'a dyn Fn(f32) -> bool,
}

/// How well a percept was foreseen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Score {
    /// Its place among the predictions, from 1, if it was among those looked at.
    pub rank: Option<usize>,
    /// The probability that it had. A name never seen has the probability of any new name in its place.
    pub probability: f32,
    /// Whether it has a name never seen.
    pub is_novel: bool,
    /// Whether the predictor had no prediction at all: the paper's "no match".
    pub is_unmatched: bool,
}

/// A predictor's part of a [`Score`].
pub struct PredictorScore {
    pub probability: f32,
    pub rank: Option<usize>,
    pub is_unmatched: bool,
    /// Empty unless the percept alarms.
    pub expected: Vec<(Atom, f32)>,
}

impl Score {
    /// In bits: 0 for a certainty, and 1 more for each halving of the probability.
    pub fn surprise(&self) -> f32 {
        self.probability.max(f32::MIN_POSITIVE).recip().log2()
    }
}

impl PerceptInput<'_> {
    /// For learning alone.
    pub(super) const LEARN_ONLY: Self =
        Self { time: RecordTime::of_gap(Duration::ZERO), ranks: 0, learns: true, is_alarming: &|_| false };
}

/// The first of a ranking that can be named.
pub(super) fn expected(ranking: impl Iterator<Item = (Atom, f32)>) -> Vec<(Atom, f32)> {
    ranking.filter(|(atom, _)| atom.is_named()).take(EXPECTED).collect()
}
