//! How well a stream has been predicted of late.

use crate::percept::Score;
use serde::{Deserialize, Serialize};

/// The means weigh their last so many samples most.
const SPAN: u32 = 1_000;
/// Ranking a percept can cost as much as learning it. So all of the first are ranked, and then one in eight.
const ALWAYS_RANKED: u64 = 10_000;

/// Running means over the percepts of a stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Accuracy {
    scored: u64,
    top1: Mean,
    top5: Mean,
    surprise: Mean,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Mean {
    value: f64,
    samples: u32,
}

impl Accuracy {
    /// The share of percepts that were the first prediction.
    pub fn top1(&self) -> Option<f64> {
        self.top1.get()
    }

    /// The share of percepts that were among the first five.
    pub fn top5(&self) -> Option<f64> {
        self.top5.get()
    }

    /// The mean surprise, in bits.
    pub fn surprise(&self) -> Option<f64> {
        self.surprise.get()
    }

    /// Among how many predictions the next percept must be looked for.
    pub(super) fn ranks_needed(&self) -> usize {
        // Chosen at random, since a stride would fall in step with periodic streams.
        if self.scored < ALWAYS_RANKED || fastrand::Rng::with_seed(self.scored).u8(..8) == 0 { 5 } else { 0 }
    }

    pub(super) fn add(&mut self, score: &Score) {
        self.surprise.add(score.surprise().into());
        if self.ranks_needed() > 0 {
            self.top1.add((score.rank == Some(1)).into());
            self.top5.add(score.rank.is_some_and(|rank| rank <= 5).into());
        }
        self.scored += 1;
    }
}

impl Mean {
    fn add(&mut self, sample: f64) {
        self.samples = (self.samples + 1).min(SPAN);
        self.value += (sample - self.value) / f64::from(self.samples);
    }

    fn get(&self) -> Option<f64> {
        (self.samples > 0).then_some(self.value)
    }
}
