//! Predicting one step from a state alone: the nearest transition, adapted by how its neighbours differ from it.

use super::basis::{Basis, Key};
use super::endings::Endings;
use super::relevance;
use super::transition::{LocalModel, Transition, TransitionId};
use crate::math::{Axis, Index, Neighbour, Padded, Point, Ridge, Scale, padded, sample_indices};
use crate::projection::column::Bounds;
use crate::projection::layout::Layout;
use crate::projection::slots::keep_slots;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::borrow::Cow;

/// A local model is fitted to so many of the nearest transitions,
const NEIGHBOURS: usize = 64;
/// and so many from anywhere, so that a control never tried nearby acts as it does elsewhere.
const DISTANT: usize = 16;
const DISTANT_WEIGHT: f64 = 1e-3;
/// Without it, features that are bound to each other, as a sine and cosine are, would have huge coefficients.
const PENALTY: f64 = 1e-2;
/// How many cells of the index are searched at most.
const SEARCHED_CELLS: usize = 8;
/// Scales and trees come from so many transitions.
const SAMPLE: usize = 1_000;
/// Wide transitions are fewer, so that their rows take at most about so many bytes.
const MOST_BYTES: usize = 24 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Dynamics {
    transitions: Vec<Transition>,
    basis: Basis,
    /// The spread of each of the basis's keys.
    spreads: Vec<f64>,
    index: Index,
    endings: Endings,
}

/// What a predicted step comes to.
#[derive(Clone, Copy)]
pub struct PredictedStep {
    pub reward: f64,
    pub end_chance: f64,
    /// 1 among the transitions seen, and nearer to 0 the further from them.
    pub familiarity: f64,
}

impl Dynamics {
    /// By slot.
    pub fn transitions(&self) -> &[Transition] {
        &self.transitions
    }

    /// None if it has been forgotten.
    pub fn get_mut(&mut self, id: TransitionId) -> Option<&mut Transition> {
        self.transitions.get_mut(id.slot).filter(|transition| transition.number == id.number)
    }

    /// The columns that make up a state.
    pub fn state_columns(&self) -> &[usize] {
        &self.basis.columns
    }

    /// How many transitions had ended a track at the last rebuild.
    pub fn known_ends(&self) -> usize {
        self.endings.count()
    }

    /// At the limit, it takes the place of another.
    pub fn add(&mut self, from: &[f64], to: &[f64], number: u64, limit: usize) -> TransitionId {
        let new = Transition {
            from: from.into(),
            to: to.into(),
            state: self.basis.state_of(from),
            reward: 0.0,
            returns: SmallVec::new(),
            ends: false,
            model: None,
            number,
        };
        let count = self.transitions.len();
        let slot = if count < limit.min(MOST_BYTES / (2 * size_of_val(to))) {
            self.transitions.push(new);
            count
        } else {
            let slot = self.index.slot_to_evict(&new.state, count, number, |slot| &self.transitions[slot].state);
            // While ends are rare they are spared, as nothing else tells which states to avoid.
            let is_spared = self.transitions[slot].ends && self.known_ends() * 10 < count;
            let slot = if is_spared { (slot + 1) % count } else { slot };
            self.transitions[slot] = new;
            slot
        };
        self.index.put(slot, &self.transitions[slot].state);
        TransitionId { slot, number }
    }

    /// Forgets all but these slots.
    pub fn keep(&mut self, slots: &[usize]) {
        keep_slots(&mut self.transitions, slots);
        self.index.refill(slots.len(), |slot| &self.transitions[slot].state);
    }

    /// Chooses the basis again, and rebuilds the index and the endings. Returns whether the basis changed.
    pub fn rebuild(&mut self, layout: &Layout, seed: u64) -> bool {
        let sample = sample_indices(self.transitions.len(), SAMPLE, seed);
        let sampled = Vec::from_iter(sample.iter().map(|&slot| &self.transitions[slot]));
        let basis = Basis::new(layout, relevance::relevant_columns(layout, &sampled, &self.basis.columns));
        let scale = |key: &Key| {
            let mut values =
                Vec::from_iter(sampled.iter().map(|one| key.of(&one.from)).filter(|value| !value.is_nan()));
            values.sort_unstable_by(f64::total_cmp);
            Scale::of_sorted(&values)
        };
        let scales = Vec::from_iter(basis.keys().map(scale));
        let has_changed = basis != self.basis;
        if has_changed {
            self.transitions.iter_mut().for_each(|old| (old.state, old.model) = (basis.state_of(&old.from), None));
            self.basis = basis;
        }
        let axis = |(key, &Scale { centre, spread }): (usize, &Scale)| {
            (spread > 0.0).then(|| Axis { key, centre, factor: spread.recip() })
        };
        let axes = scales[..self.basis.state.len()].iter().enumerate().filter_map(axis).collect();
        self.spreads = scales.into_iter().map(|scale| scale.spread).collect();
        self.index = Index::new(axes, self.transitions.len(), |slot| &self.transitions[slot].state);
        self.endings = Endings::new(&self.transitions, &self.basis, &sample);
        has_changed
    }

    /// Brings the local model of a slot up to date.
    pub fn refit(&mut self, slot: usize) {
        self.transitions[slot].model = Some(self.fit(slot));
    }

    /// The transitions from the states nearest to that of a row.
    pub fn nearest(&self, row: &[f64], count: usize) -> Vec<Neighbour> {
        self.index.nearest(&self.point(row), count, SEARCHED_CELLS, |_| true)
    }

    /// Moves a row on by one step under its controls; none if there are no transitions to go by.
    pub fn step(&self, row: &mut [f64]) -> Option<PredictedStep> {
        let nearest = self.index.closest(&self.point(row), SEARCHED_CELLS)?;
        let precedent = &self.transitions[nearest.slot()];
        let model = precedent.model.as_ref().map_or_else(|| Cow::Owned(self.fit(nearest.slot())), Cow::Borrowed);
        let outcome = model.coefficients.combine(self.inputs(row, &precedent.from).as_flattened());
        let outcome = outcome.as_flattened();
        for (&column, change) in self.basis.columns.iter().zip(outcome) {
            row.get_mut(column).into_iter().for_each(|value| *value += change);
        }
        Some(PredictedStep {
            reward: model.rewards.clamp(outcome[self.basis.columns.len()]),
            end_chance: self.endings.chance(&self.basis, row),
            familiarity: ((model.squared_radius + 1e-3) / nearest.squared_distance()).sqrt().min(1.0).into(),
        })
    }

    fn point(&self, row: &[f64]) -> Point {
        self.index.point(|key| self.basis.state.get(key).map_or(f64::NAN, |key| key.of(row)))
    }

    fn fit(&self, slot: usize) -> LocalModel {
        let (centre, mut ridge) = (&self.transitions[slot].from, Ridge::default());
        let nearest = self.nearest(centre, NEIGHBOURS);
        let squared_radius =
            nearest.iter().map(|near| near.squared_distance()).sum::<f32>() / nearest.len().max(1) as f32;
        let weight = |near: &Neighbour| f64::from(1.0 + near.squared_distance() / (squared_radius + 1e-12)).powi(-2);
        let near = nearest.iter().map(|near| (near.slot(), weight(near)));
        let mut random = fastrand::Rng::with_seed(slot as u64);
        let distant_weight = DISTANT_WEIGHT * f64::from(squared_radius.min(1.0) + 1e-3).powi(2);
        let distant = (0..DISTANT).map(|_| (random.usize(..self.transitions.len()), distant_weight));
        ridge.widen(1 + self.spreads.len(), self.basis.columns.len() + 1);
        for (other, weight) in near.chain(distant).map(|(slot, weight)| (&self.transitions[slot], weight)) {
            let change =
                |&column: &usize| other.to.get(column).zip(other.from.get(column)).map_or(0.0, |(to, from)| to - from);
            let changes =
                self.basis.columns.iter().map(change).map(|change| if change.is_nan() { 0.0 } else { change });
            let outputs = padded(self.basis.columns.len() + 1, changes.chain([other.reward]));
            ridge.add(&self.inputs(&other.from, centre), &outputs, weight);
        }
        let penalty = PENALTY * f64::from(squared_radius.min(1.0));
        let coefficients =
            ridge.fit(|input, _| self.spreads.get(input - 1).map_or(0.0, |spread| penalty * spread * spread));
        let rewards = nearest.iter().map(|near| self.transitions[near.slot()].reward);
        let rewards = rewards.fold(Bounds { low: f64::MAX, high: f64::MIN }, Bounds::including);
        LocalModel { coefficients, rewards, squared_radius }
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
