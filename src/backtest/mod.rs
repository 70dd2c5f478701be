//! Replaying observations through the service's own [`Model`](crate::model::Model), to see how well it predicts each
//! from those before it.

mod baselines;
mod frames;
mod next;
mod noise;

use crate::model::Settings;
use crate::observation::{Observation, counted};
use crate::percept::Predictor;
use std::num::NonZeroUsize;

/// A curve has at most so many points, and where there is enough to go round, each is of at least so many marks.
const CURVE_POINTS: usize = 40;
const MARKS_PER_POINT: usize = 200;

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
#[error(
    "there is nothing to predict: no percept, no vector that changes a sensor whose state is known, and no number that varies along a track of frames"
)]
pub struct NothingToPredict;

/// Runs a backtest: of projections if it is mostly frames, and else of the next percept or change. It tells
/// `progress` of each further stretch of records that a predictor has been through.
pub fn run(
    mut observations: Vec<Observation>,
    plan: &Plan,
    progress: impl Fn(usize),
) -> Result<Scoreboard, NothingToPredict> {
    noise::swap(&mut observations, plan.swap, plan.seed);
    let frames = observations.iter().filter_map(Observation::frame).count();
    let has_frames = 2 * frames as u64 >= counted(&observations);
    let score = if has_frames { frames::scoreboard } else { next::scoreboard };
    let scoreboard = score(&batches(&observations, plan.clear_every), plan, &progress);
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

/// The mean of the marks in each stretch of a batch, given each mark with the number of its observation.
fn curve(marks: impl Iterator<Item = (usize, f64)> + Clone) -> Vec<(usize, f64)> {
    let longest = marks.clone().map(|(seq, _)| seq).max().unwrap_or(1);
    let width = longest.div_ceil((marks.clone().count() / MARKS_PER_POINT).clamp(5, CURVE_POINTS));
    let mut stretches = vec![(0.0, 0.0); longest.div_ceil(width)];
    for (seq, mark) in marks {
        let (sum, count) = &mut stretches[(seq - 1) / width];
        (*sum, *count) = (*sum + mark, *count + 1.0);
    }
    let points = (1..).zip(stretches).filter(|&(_, (_, count))| count > 0.0);
    points.map(|(number, (sum, count))| (longest.min(number * width), sum / count)).collect()
}
