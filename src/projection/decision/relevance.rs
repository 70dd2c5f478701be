//! Which of many features a decision need look at.

use super::transition::Transition;
use crate::math::dot;
use crate::math::tree::{BinnedRows, TreeLimits};
use crate::projection::layout::Layout;

/// The most columns in a state.
pub const MOST_COLUMNS: usize = 24;
/// A column counts if it has this share in what a tree explains of the rewards.
const LEAST_GAIN: f32 = 0.05;
/// Two columns are linked if their correlation is so many standard errors from 0.
const NEW_LINK: f64 = 4.5;
/// Less will do for a column that is already in the state, since a change of columns discards all local models.
const KEPT_LINK: f64 = 3.0;

/// All features if they are few. Or else those that affect the rewards or respond to the controls, and then those that
/// drive them or are driven by them.
pub fn relevant_columns(layout: &Layout, transitions: &[&Transition], before: &[usize]) -> Vec<usize> {
    if layout.targets().len() <= MOST_COLUMNS {
        return layout.targets().to_vec();
    }
    let value = |row: &[f64], column: usize| row.get(column).copied().unwrap_or(f64::NAN);
    let series = |of: &dyn Fn(&Transition, usize) -> f64| {
        Vec::from_iter(
            (0..layout.columns().len())
                .map(|column| normalized(transitions.iter().map(|one| of(one, column)).collect())),
        )
    };
    let (levels, changes) = (
        series(&|one, column| value(&one.from, column)),
        series(&|one, column| value(&one.to, column) - value(&one.from, column)),
    );
    let returns = Vec::from_iter(transitions.iter().map(|one| one.returns.iter().sum()));
    let binned = BinnedRows::new(&Vec::from_iter(transitions.iter().map(|one| &*one.from)), layout.columns().len());
    let gains = binned.grow(&returns, TreeLimits { leaves: 8, least_rows: 16 }).gains;

    let mut chosen = Vec::from_iter(layout.controls().take(MOST_COLUMNS));
    let controls = chosen.len();
    chosen.extend(layout.targets().iter().filter(|&&column| gains[column] >= LEAST_GAIN));
    let mut followed = 0;
    while let Some(&known) = chosen.get(followed).filter(|_| chosen.len() < controls + MOST_COLUMNS) {
        let link = |cause: usize, effect: usize| {
            dot(&levels[cause], &changes[effect], |level| level).abs() * (transitions.len() as f64).sqrt()
        };
        let is_linked = |&&other: &&usize| {
            let strength = link(known, other).max(if followed < controls { 0.0 } else { link(other, known) });
            strength > if before.contains(&other) { KEPT_LINK } else { NEW_LINK } && !chosen.contains(&other)
        };
        let linked = Vec::from_iter(layout.targets().iter().filter(is_linked));
        chosen.extend(linked);
        followed += 1;
    }
    let mut columns = Vec::from_iter(chosen.into_iter().skip(controls).take(MOST_COLUMNS));
    columns.sort_unstable();
    columns
}

/// Centred, and of length 1. What is unknown is at the centre.
fn normalized(mut values: Vec<f64>) -> Vec<f64> {
    let known = || values.iter().filter(|value| !value.is_nan());
    let mean = known().sum::<f64>() / known().count() as f64;
    let length = known().map(|value| (value - mean).powi(2)).sum::<f64>().sqrt();
    values
        .iter_mut()
        .for_each(|value| *value = Some((*value - mean) / length).filter(|value| value.is_finite()).unwrap_or(0.0));
    values
}
