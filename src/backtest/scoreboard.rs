//! The results of a backtest.

use super::mean::Mean;

/// A learning curve has at most so many points,
const MOST_POINTS: usize = 40;
/// and at least so many.
const FEWEST_POINTS: usize = 5;
/// Between those, each point is of about so many scores.
const SCORES_PER_POINT: usize = 200;

/// The results for one kind of observation, which has columns of its own.
#[derive(Clone, Debug)]
pub struct Scoreboard {
    /// What was predicted, in the plural.
    pub kind: &'static str,
    /// How many of them.
    pub scored: usize,
    /// How many times learning began anew.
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
    /// The method's name.
    pub name: String,
    /// Whether it is a trivial rule, there to be beaten.
    pub is_baseline: bool,
    /// One for each column, or none where that does not apply.
    pub values: Vec<Option<f64>>,
    /// For each part of a batch, the number of its last observation and the first measure over it, in all batches.
    pub curve: Vec<(usize, f64)>,
}

/// The mean score in each part of a batch, given each score with the number of its observation.
pub fn learning_curve(scores: impl Iterator<Item = (usize, f64)> + Clone) -> Vec<(usize, f64)> {
    let longest = scores.clone().map(|(seq, _)| seq).max().unwrap_or(1);
    let width = longest.div_ceil((scores.clone().count() / SCORES_PER_POINT).clamp(FEWEST_POINTS, MOST_POINTS));
    let mut parts = vec![Mean::default(); longest.div_ceil(width)];
    scores.for_each(|(seq, score)| parts[(seq - 1) / width].add(score));
    (1..).zip(parts).filter_map(|(number, mean)| Some((longest.min(number * width), mean.get()?))).collect()
}
