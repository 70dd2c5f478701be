//! Makes stated probabilities mean what they say.
//!
//! Weights that follow drift never quite settle, so a choice is surer than it should be when they happen to agree and
//! less sure when they do not. This measures how often its leader really loses, and corrects for that.

use super::weight::TINY;
use serde::{Deserialize, Serialize};

const BINS: usize = 20;
/// The share of a bin's counts that survive each later choice in it.
const KEPT: f32 = 0.998;
/// Losses that every bin is taken to have had, just as expected, so that a few real ones move it little.
const PRIOR_LOSSES: f32 = 10.0;

/// By the leader's raw probability.
#[derive(Default, Serialize, Deserialize)]
pub struct Calibration([Losses; BINS]);

/// How many losses were expected, and how many there were.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Losses {
    expected: f32,
    lost: f32,
}

impl Calibration {
    /// What the probabilities of all but the leader must be multiplied by.
    pub fn correction(&self, lead: f32) -> f32 {
        let Losses { expected, lost } = self.0[bin(lead)];
        (lost + PRIOR_LOSSES) / (expected + PRIOR_LOSSES)
    }

    pub fn learn(&mut self, lead: f32, has_lost: bool) {
        let Losses { expected, lost } = &mut self.0[bin(lead)];
        *expected = *expected * KEPT + (1.0 - lead) + TINY;
        *lost = *lost * KEPT + f32::from(has_lost) + TINY;
    }
}

fn bin(lead: f32) -> usize {
    ((lead * BINS as f32) as usize).min(BINS - 1)
}
