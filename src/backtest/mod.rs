//! Replaying observations through the service's own [`Model`](crate::model::Model), to see how well it predicts each
//! from those before it.

mod baselines;
mod next;
mod noise;

use crate::model::Settings;
use crate::observation::Observation;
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
    /// Fixes which do.
    pub seed: u64,
}

/// The results for one kind of observation, which has columns of its own.
#[derive(Clone, Debug)]
pub struct Scoreboard {
    /// What was predicted, in the plural.
    pub kind: &'static str,
    /// How many of them.
    pub scored: usize,
    /// How many times learning began afresh.
    pub batches: usize,
    /// What was measured. The learning curves are of the first.
    pub columns: &'static [Column],
    /// The predictors, and then the baselines.
    pub rows: Vec<Row>,
}

/// One measure.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// For programs.
    pub key: &'static str,
    /// For people, with the unit.
    pub title: &'static str,
    /// How many places are worth showing.
    pub decimals: usize,
}

/// How one method did.
#[derive(Clone, Debug)]
pub struct Row {
    /// The method's.
    pub name: String,
    /// Whether it is a trivial rule, there to be beaten.
    pub is_baseline: bool,
    /// One for each column, or none where that does not apply.
    pub values: Vec<Option<f64>>,
    /// For each stretch of a batch, the number of its last observation and the first measure over it, in all batches.
    pub curve: Vec<(usize, f64)>,
}

/// The observations give nothing to score.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("there is nothing to predict: no percept, and no vector that changes a sensor whose state is known")]
pub struct NothingToPredict;

/// Runs a backtest. It tells `progress` of each further stretch of records that a predictor has been through.
pub fn run(
    mut observations: Vec<Observation>,
    plan: &Plan,
    progress: impl Fn(usize),
) -> Result<Scoreboard, NothingToPredict> {
    noise::swap(&mut observations, plan.swap, plan.seed);
    let scoreboard = next::scoreboard(&batches(&observations, plan.clear_every), plan, &progress);
    if scoreboard.scored == 0 { Err(NothingToPredict) } else { Ok(scoreboard) }
}

/// A record that only ends a track does not count, and stays with the observations before it.
fn batches(mut records: &[Observation], size: Option<NonZeroUsize>) -> Vec<&[Observation]> {
    let size = size.map_or(usize::MAX, NonZeroUsize::get);
    let next = || {
        let first_of_next = (0..records.len()).filter(|&at| records[at].content.is_some()).nth(size);
        records.split_off(..first_of_next.unwrap_or(records.len())).filter(|batch| !batch.is_empty())
    };
    std::iter::from_fn(next).collect()
}
