//! Imagining one step from a state alone: the nearest move, adapted by how its neighbours differ from it.

use super::experience::Experience;
use crate::math::{Matrix, Neighbour, Padded, Point, Ridge, padded};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

const NEIGHBOURS: usize = 64;
/// So many moves from anywhere count this much, so that a control never tried nearby acts as it does elsewhere.
const STRANGERS: (usize, f64) = (16, 1e-3);
/// Features that are bound to each other, as a sine and cosine are, would have wild slopes without it.
const PENALTY: f64 = 1e-2;
/// How many cells of the index are searched at most.
const EFFORT: usize = 8;

/// How the outcome of a move changes with its keys.
#[derive(Clone, Serialize, Deserialize)]
pub struct Slopes {
    /// A row for 1 and for each key: the change in each column of the state, and then the reward.
    fit: Matrix,
    /// The lowest and highest reward nearby.
    rewards: [f64; 2],
    /// The mean squared distance of its neighbours.
    reach: f32,
}

/// What an imagined step comes to.
#[derive(Clone, Copy)]
pub struct Imagined {
    pub reward: f64,
    /// The chance that the track ends.
    pub ends: f64,
    /// 1 among the moves seen, and nearer to 0 the further from them.
    pub familiarity: f64,
}

impl Experience {
    pub fn nearest(&self, row: &[f64], count: usize) -> Vec<Neighbour> {
        self.index.nearest(&self.point(row), count, EFFORT, |_| true)
    }

    fn point(&self, row: &[f64]) -> Point {
        self.index.point(|key| self.basis.state.get(key).map_or(f64::NAN, |key| key.of(row)))
    }

    /// Moves a row on by one step under its controls; none if there are no moves to go by.
    pub fn imagine(&self, row: &mut [f64]) -> Option<Imagined> {
        let nearest = self.index.closest(&self.point(row), EFFORT)?;
        let precedent = &self.moves[nearest.slot()];
        let slopes = precedent.slopes.as_ref().map_or_else(|| Cow::Owned(self.fit(nearest.slot())), Cow::Borrowed);
        let outcome = slopes.fit.combine(self.inputs(row, &precedent.from).as_flattened());
        let outcome = outcome.as_flattened();
        for (&column, change) in self.basis.columns.iter().zip(outcome) {
            row.get_mut(column).into_iter().for_each(|value| *value += change);
        }
        let [low, high] = slopes.rewards;
        Some(Imagined {
            reward: outcome[self.basis.columns.len()].max(low).min(high),
            ends: self.endings.chance(&self.basis, row),
            familiarity: ((slopes.reach + 1e-3) / nearest.squared_distance()).sqrt().min(1.0).into(),
        })
    }

    pub fn fit(&self, slot: usize) -> Slopes {
        let (centre, mut ridge) = (&self.moves[slot].from, Ridge::default());
        let nearest = self.nearest(centre, NEIGHBOURS);
        let reach = nearest.iter().map(|near| near.squared_distance()).sum::<f32>() / nearest.len().max(1) as f32;
        let near = nearest
            .iter()
            .map(|near| (near.slot(), f64::from(1.0 + near.squared_distance() / (reach + 1e-12)).powi(-2)));
        let mut random = fastrand::Rng::with_seed(slot as u64);
        let strangers = (0..STRANGERS.0)
            .map(|_| (random.usize(..self.moves.len()), STRANGERS.1 * f64::from(reach.min(1.0) + 1e-3).powi(2)));
        ridge.widen(1 + self.spreads.len(), self.basis.columns.len() + 1);
        for (other, weight) in near.chain(strangers).map(|(slot, weight)| (&self.moves[slot], weight)) {
            let change =
                |&column: &usize| other.to.get(column).zip(other.from.get(column)).map_or(0.0, |(to, from)| to - from);
            let changes =
                self.basis.columns.iter().map(change).map(|change| if change.is_nan() { 0.0 } else { change });
            let outputs = padded(self.basis.columns.len() + 1, changes.chain([other.reward]));
            ridge.add(&self.inputs(&other.from, centre), &outputs, weight);
        }
        let penalty = PENALTY * f64::from(reach.min(1.0));
        let fit = ridge.fit(|input, _| self.spreads.get(input - 1).map_or(0.0, |spread| penalty * spread * spread));
        let rewards = nearest.iter().map(|near| self.moves[near.slot()].reward);
        let rewards = rewards.fold([f64::MAX, f64::MIN], |[low, high], reward| [low.min(reward), high.max(reward)]);
        Slopes { fit, rewards, reach }
    }

    fn inputs(&self, row: &[f64], centre: &[f64]) -> Padded {
        let mut inputs = padded(1 + self.spreads.len(), std::iter::once(1.0));
        let (state, action) = inputs.as_flattened_mut()[1..].split_at_mut(self.basis.state.len());
        for (inputs, keys) in [(state, &self.basis.state), (action, &self.basis.action)] {
            inputs.iter_mut().zip(keys).for_each(|(input, key)| *input = key.offset(row, centre));
        }
        inputs
    }
}
