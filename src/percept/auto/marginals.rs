//! The chance that each candidate is among the changes of the next vector.
//!
//! A choice learns only to name one of them, and may give all its probability to that one. So a logistic model takes
//! its probabilities together with the same features, and scores each candidate on its own.

use super::choice::{Candidate, Choice, PerCandidate};
use super::evidence::MAX_SOURCES;
use super::weight::{LearningRate, Weights};
use crate::math::{Quad, rough_log2};
use serde::{Deserialize, Serialize};

const SOFTMAX_RATE: LearningRate = LearningRate { rate: 0.5, damping: 1.0 };
const SOURCE_RATE: LearningRate = LearningRate { rate: 0.02, damping: 1.0 };
/// A raw probability this small marks a candidate that has been ruled out.
const RULED_OUT: f32 = 1e-12;

#[derive(Serialize, Deserialize)]
pub struct Marginals {
    softmax: Weights,
    sources: [Weights; MAX_SOURCES],
}

impl Marginals {
    /// Replaces the probabilities that a finished choice states.
    pub fn restate(&self, choice: &mut Choice) {
        let mut scores: PerCandidate<f32> = [0.0; 256];
        for source in &choice.sources {
            for &(candidate, features) in choice.features_of(source) {
                scores[usize::from(candidate)] += (features * self.sources[usize::from(source.number)].value()).total();
            }
        }
        for candidate in 0..choice.named().end {
            let (at, own) =
                (usize::from(candidate), (softmax_features(choice, candidate) * self.softmax.value()).total());
            choice.stated[at] =
                if choice.scores[at] < RULED_OUT { 0.0 } else { 0.9999 / (1.0 + (-scores[at] - own).exp()) };
        }
        // The choice is better at telling which is likeliest, so its leader stays in front.
        choice.lead = choice.stated[..choice.symbols().len()].iter().copied().fold(0.0, f32::max).next_up();
    }

    pub fn learn(&mut self, choice: &Choice, is_right: impl Fn(Candidate) -> bool) {
        let error = |candidate: Candidate| f32::from(is_right(candidate)) - choice.stated[usize::from(candidate)];
        for source in &choice.sources {
            self.sources[usize::from(source.number)].step(choice.gradient(source, error), SOURCE_RATE);
        }
        self.softmax.step(
            (0..choice.named().end).map(|candidate| softmax_features(choice, candidate) * error(candidate)).sum(),
            SOFTMAX_RATE,
        );
    }
}

/// To begin with, it says what the choice does.
impl Default for Marginals {
    fn default() -> Self {
        Self { softmax: Weights::new([0.0, 2.8, -2.8, 0.0]), sources: Default::default() }
    }
}

fn softmax_features(choice: &Choice, candidate: Candidate) -> Quad {
    let raw = choice.scores[usize::from(candidate)];
    Quad([1.0, rough_log2(raw + 1e-3) / 4.0, rough_log2(1.001 - raw) / 4.0, raw])
}
