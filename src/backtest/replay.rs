//! Running a backtest: adding noise, cutting batches, and choosing what to score.

use super::plan::Plan;
use super::scoreboard::Scoreboard;
use super::{events, frames, noise};
use crate::observation::{Observation, counted};
use std::num::NonZeroUsize;

/// The observations give nothing to score.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error(
    "there is nothing to predict: no percept, no vector that changes a sensor whose state is known, and no number that varies along a track of frames"
)]
pub struct NothingToPredict;

/// Runs a backtest: of projections if it is mostly frames, and else of the next percept or change. It tells
/// `progress` how many more records a predictor has been through.
pub fn run(
    mut observations: Vec<Observation>,
    plan: &Plan,
    progress: impl Fn(usize),
) -> Result<Scoreboard, NothingToPredict> {
    noise::swap(&mut observations, plan.swap, plan.seed);
    let frames = observations.iter().filter_map(Observation::frame).count();
    let has_frames = 2 * frames as u64 >= counted(&observations);
    let score = if has_frames { frames::scoreboard } else { events::scoreboard };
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
