//! How far off a blend has lately been, which is what its intervals come from.

use crate::math::quantile;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// Intervals come from so many of the latest misses, and need a few.
const KEPT: (usize, usize) = (3, 40);
/// A little over 80%, since trials that overlap are more alike than the next will be.
const COVERAGE: f32 = 0.82;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Misses {
    /// Their running mean, which follows a learner that improves faster than their spread would.
    level: f32,
    /// Each over the level before it, newest first.
    ratios: VecDeque<f32>,
    /// The same, least first.
    sorted: Vec<f32>,
}

impl Misses {
    pub fn note(&mut self, miss: f64) {
        let miss = miss.min(1e30) as f32;
        let level = if self.level > 0.0 { self.level } else { miss };
        let ratio = if miss > 0.0 { (miss / level).min(1e6) } else { 0.0 };
        if self.ratios.len() == KEPT.1
            && let Some(oldest) = self.ratios.pop_back()
        {
            self.sorted.remove(self.sorted.partition_point(|&other| other < oldest));
        }
        self.ratios.push_front(ratio);
        self.sorted.insert(self.sorted.partition_point(|&other| other < ratio), ratio);
        // One wild miss raises it little, but it recovers at once from a spell with no misses.
        self.level = level + (miss.min((4.0 * level).max(1.0)) - level) / 3.0;
    }

    /// Half the width of an interval; none until there are a few misses.
    pub fn margin(&self) -> Option<f64> {
        (self.sorted.len() >= KEPT.0).then(|| f64::from(quantile(&self.sorted, COVERAGE)) * f64::from(self.level))
    }
}
