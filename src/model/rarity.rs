//! How rare it is for an observation to be as surprising as this one.

use crate::math::log_steps;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// How many observations count as recent.
pub const SPAN: usize = 10_000;
/// Surprise is told apart to about an eighth of a bit, up to 64 bits.
const LEVELS: usize = 512;

#[derive(Default, Serialize, Deserialize)]
pub struct Rarity {
    recent: VecDeque<u16>,
    /// How many of them have each level, up to the highest so far.
    counts: Vec<u16>,
}

impl Rarity {
    pub fn len(&self) -> usize {
        self.recent.len()
    }

    /// The share of recent observations that were no likelier, counting this one.
    #[inline]
    pub fn of(&self, probability: f32) -> f64 {
        let as_rare: u16 = self.counts.get(level(probability)..).unwrap_or_default().iter().sum();
        f64::from(as_rare + 1) / (self.len() + 1) as f64
    }

    #[inline]
    pub fn add(&mut self, probability: f32) {
        if self.len() == SPAN
            && let Some(oldest) = self.recent.pop_front()
        {
            self.counts[usize::from(oldest)] -= 1;
        }
        let level = level(probability);
        if self.counts.len() <= level {
            self.counts.resize(level + 1, 0);
        }
        self.counts[level] += 1;
        self.recent.push_back(level as u16);
    }
}

#[inline]
fn level(probability: f32) -> usize {
    (log_steps(probability, 1.0, 16) as usize).min(LEVELS - 1)
}
