//! What a backtest is asked for.

use crate::model::Settings;
use crate::percept::Predictor;
use std::num::NonZeroUsize;

/// What to test, and under what conditions.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Those of a stream.
    pub settings: Settings,
    /// To compare, each in place of the one in the settings.
    pub predictors: Vec<Predictor>,
    /// After so many observations all is forgotten, and a new batch begins.
    pub clear_every: Option<NonZeroUsize>,
    /// The probability that an observation trades places with the next on its track.
    pub swap: f64,
    /// Of the random swaps and samples.
    pub seed: u64,
}
