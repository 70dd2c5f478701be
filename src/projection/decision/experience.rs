//! The moves that a stream has seen: a state with its controls, where that led, and what it earned.

use super::basis::{Basis, Key};
use super::dynamics::Slopes;
use super::endings::Endings;
use super::foresight::{Foresight, Guesses};
use super::relevance;
use super::values::Values;
use crate::math::{Axis, Index, Scale, sample_indices};
use crate::observation::Name;
use crate::projection::layout::Layout;
use crate::projection::slots::keep_slots;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::collections::VecDeque;

/// The most goals that get an action generator. The rewards of further ones still count.
const MOST_GOALS: usize = 16;
/// A reward is credited to so many moves before it, each time less by this factor.
const CREDIT: (usize, f32) = (12, 0.8);
/// Scales and trees are worked out anew when this share of the moves is new, on a sample of so many.
const RENEWAL: (f64, usize) = (0.25, 1_000);
/// With each new move, so many old ones are brought up to date.
const REFRESHED: usize = 2;
const MOST_BYTES: usize = 24 << 20;

#[derive(Default, Serialize, Deserialize)]
pub struct Experience {
    pub goals: Vec<Name>,
    pub moves: Vec<Move>,
    pub basis: Basis,
    /// The spread of each of the basis's keys.
    pub spreads: Vec<f64>,
    pub index: Index,
    pub endings: Endings,
    pub values: Values,
    /// For each of the basis's columns, the running mean miss of a step that is imagined from the state alone.
    pub misses: Vec<f64>,
    pub foresight: Foresight,
    pub added: u64,
    due: u64,
    refreshed: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Move {
    /// The rows that it went from and to.
    pub from: Box<[f64]>,
    pub to: Box<[f64]>,
    pub state: Vec<f64>,
    /// The sum over the goals.
    pub reward: f64,
    /// For each goal, what this move and the next few earned.
    pub merits: SmallVec<[f32; 4]>,
    pub ends: bool,
    pub slopes: Option<Slopes>,
    number: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Trail {
    /// A track's last moves, newest first, by slot and number.
    moves: VecDeque<(usize, u64)>,
    /// For the newest. They are tested when the next comes, as its reward may come late.
    guesses: Option<Guesses>,
}

impl Experience {
    pub fn add(&mut self, [from, to]: [&[f64]; 2], trail: &mut Trail, limit: usize) {
        if let Some((guesses, reward)) = trail.guesses.zip(self.last_move(trail).map(|last| last.reward)) {
            self.foresight.note(guesses, reward);
        }
        let (worth, mut imagined) = (self.worth(from), from.to_vec());
        trail.guesses = self.imagine(&mut imagined).map(|step| {
            self.measure(&imagined, to);
            self.guesses(worth, (step.reward, &imagined), to)
        });
        self.added += 1;
        let (state, merits) = (self.basis.state_of(from), SmallVec::new());
        let new = Move {
            from: from.into(),
            to: to.into(),
            state,
            reward: 0.0,
            merits,
            ends: false,
            slopes: None,
            number: self.added,
        };
        let slot = if self.moves.len() < limit.min(MOST_BYTES / (2 * size_of_val(to))) {
            self.moves.push(new);
            self.moves.len() - 1
        } else {
            let slot =
                self.index.slot_to_evict(&new.state, self.moves.len(), self.added, |slot| &self.moves[slot].state);
            // Ends are few, and all that is known of what to fear.
            let is_precious = self.moves[slot].ends && self.endings.count * 10 < self.moves.len();
            let slot = if is_precious { (slot + 1) % self.moves.len() } else { slot };
            self.moves[slot] = new;
            slot
        };
        self.values.begin(slot, self.added, worth);
        self.index.put(slot, &self.moves[slot].state);
        trail.moves.truncate(CREDIT.0 - 1);
        trail.moves.push_front((slot, self.added));
    }

    /// Credits a track's last moves with what its newest frame earned.
    pub fn reward(&mut self, trail: &Trail, goal: &Name, reward: f64) {
        let known = self.goals.iter().position(|known| known == goal);
        if known.is_none() && self.goals.len() < MOST_GOALS {
            self.goals.push(goal.clone());
        }
        let goal = known.unwrap_or(self.goals.len() - 1);
        for (age, &(slot, number)) in trail.moves.iter().enumerate() {
            if let Some(earner) = self.moves.get_mut(slot).filter(|earner| earner.number == number) {
                earner.merits.resize(self.goals.len(), 0.0);
                earner.merits[goal] += reward as f32 * CREDIT.1.powi(age as i32);
                earner.reward += if age == 0 { reward } else { 0.0 };
            }
        }
    }

    /// Takes in more of the frame that a track's last move led to.
    pub fn amend(&mut self, trail: &Trail, to: &[f64]) {
        if let Some(last) = self.last_move(trail) {
            last.to = to.into();
        }
    }

    /// Notes that a track's last move ended it.
    pub fn end(&mut self, trail: &Trail) {
        if let Some(last) = self.last_move(trail) {
            last.ends = true;
            // While ends are rare, each one tells much.
            self.due = self.due.min(self.added + self.endings.count as u64);
        }
    }

    /// Does one frame's share of the upkeep.
    pub fn digest(&mut self, layout: &Layout, trail: &Trail) {
        if self.added >= self.due {
            self.renew(layout);
        }
        let old = (0..REFRESHED).map(|turn| (self.refreshed + turn) % self.moves.len());
        let slots = Vec::from_iter(trail.moves.front().map(|&(slot, _)| slot).into_iter().chain(old));
        self.refreshed = slots[slots.len() - 1] + 1;
        for slot in slots {
            self.moves[slot].slopes = Some(self.fit(slot));
            if !self.goals.is_empty() {
                self.values.relink(slot, self.added, self.links(layout, slot));
            }
        }
        if !self.goals.is_empty() {
            self.values.sweep();
        }
    }

    /// New columns should not wait for a long stream's next renewal.
    pub fn hasten(&mut self) {
        self.due = self.due.min(self.added + 32);
    }

    /// Forgets moves at random until there are at most `limit`.
    pub fn shrink_to(&mut self, limit: usize) {
        if self.moves.len() <= limit {
            return;
        }
        let kept = sample_indices(self.moves.len(), limit, self.added);
        keep_slots(&mut self.moves, &kept);
        self.values.keep(&kept);
        self.index.refill(limit, |slot| &self.moves[slot].state);
        self.due = self.added;
    }

    fn last_move(&mut self, trail: &Trail) -> Option<&mut Move> {
        trail.moves.front().and_then(|&(slot, number)| self.moves.get_mut(slot).filter(|last| last.number == number))
    }

    fn measure(&mut self, imagined: &[f64], to: &[f64]) {
        for (miss, &column) in self.misses.iter_mut().zip(&self.basis.columns) {
            let newest = imagined.get(column).map_or(f64::NAN, |value| (value - to[column]).abs());
            *miss += if newest.is_nan() { 0.0 } else { (newest - *miss) / 100.0 };
        }
    }

    fn renew(&mut self, layout: &Layout) {
        let count = self.moves.len();
        self.due = self.added + (count as f64 * RENEWAL.0).ceil() as u64;
        let sample = fastrand::Rng::with_seed(self.added).choose_multiple(0..count, count.min(RENEWAL.1));
        let basis = Basis::new(
            layout,
            relevance::telling_columns(
                layout,
                &Vec::from_iter(sample.iter().map(|&slot| &self.moves[slot])),
                &self.basis.columns,
            ),
        );
        if basis != self.basis {
            self.misses = vec![0.0; basis.columns.len()];
            self.moves.iter_mut().for_each(|old| (old.state, old.slopes) = (basis.state_of(&old.from), None));
            self.basis = basis;
        }
        let scale = |key: &Key| {
            let values = sample.iter().map(|&slot| key.of(&self.moves[slot].from));
            let mut values = Vec::from_iter(values.filter(|value| !value.is_nan()));
            values.sort_unstable_by(f64::total_cmp);
            Scale::of_sorted(&values)
        };
        let scales = Vec::from_iter(self.basis.keys().map(scale));
        let axis = |(key, &Scale { centre, spread }): (usize, &Scale)| {
            (spread > 0.0).then(|| Axis { key, centre, factor: spread.recip() })
        };
        let axes = scales[..self.basis.state.len()].iter().enumerate().filter_map(axis).collect();
        self.spreads = scales.into_iter().map(|scale| scale.spread).collect();
        self.index = Index::new(axes, count, |slot| &self.moves[slot].state);
        self.endings = Endings::new(&self.moves, &self.basis, &sample);
    }
}
