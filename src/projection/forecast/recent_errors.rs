//! How far off a blend has lately been, which is what its intervals come from.

use crate::math::quantile;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// Intervals come from so many of the latest errors,
const KEPT: usize = 40;
/// and need at least so many.
const FEWEST: usize = 3;
/// A little over 80%, since trials that overlap are more alike than the next will be.
const COVERAGE: f32 = 0.82;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RecentErrors {
    /// Their running mean, which follows a learner that improves faster than their spread would.
    level: f32,
    /// Each over the level before it, newest first.
    ratios: VecDeque<f32>,
    /// The same, least first.
    sorted: Vec<f32>,
}

impl RecentErrors {
    pub fn note(&mut self, error: f64) {
        let error = error.min(1e30) as f32;
        let level = if self.level > 0.0 { self.level } else { error };
        let ratio = if error > 0.0 { (error / level).min(1e6) } else { 0.0 };
        if self.ratios.len() == KEPT
            && let Some(oldest) = self.ratios.pop_back()
        {
            self.sorted.remove(self.sorted.partition_point(|&other| other < oldest));
        }
        self.ratios.push_front(ratio);
        self.sorted.insert(self.sorted.partition_point(|&other| other < ratio), ratio);
        // One outlier raises it little, but it recovers at once from a period with no errors.
        self.level = level + (error.min((4.0 * level).max(1.0)) - level) / 3.0;
    }

    /// Half the width of an interval; none until there are a few errors.
    pub fn margin(&self) -> Option<f64> {
        (self.sorted.len() >= FEWEST).then(|| f64::from(quantile(&self.sorted, COVERAGE)) * f64::from(self.level))
    }
}
