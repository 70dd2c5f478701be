//! All that is learned for deciding: what controls do, what that earns, and how well both can be predicted.

use super::actions::ActionSpace;
use super::dynamics::Dynamics;
use super::generators::ActionGenerators;
use super::goal::StatedGoal;
use super::predictability::{Predictability, RewardGuesses};
use super::transition::{Transition, TransitionId};
use super::values::{DISCOUNT, StateValues};
use crate::math::sample_indices;
use crate::observation::Name;
use crate::projection::layout::Layout;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// The most goals that get an action generator. The rewards of further ones still count.
const MOST_GOALS: usize = 16;
/// A reward is credited to so many transitions before it,
const CREDITED: usize = 12;
/// each time less by this factor.
const CREDIT_DECAY: f32 = 0.8;
/// The dynamics are rebuilt after this many new transitions for each that there was.
const NEW_TRANSITIONS: f64 = 0.25;
/// After a new column, they are rebuilt within so many.
const SOON: u64 = 32;
/// With each new transition, so many old ones are brought up to date.
const REFRESHED: usize = 2;
/// If a state alone leaves more than this share of a feature's usual change unexplained, it hides something.
const UNEXPLAINED: f64 = 0.25;

#[derive(Default, Serialize, Deserialize)]
pub struct Experience {
    /// The names of the rewards.
    goals: Vec<Name>,
    dynamics: Dynamics,
    values: StateValues,
    /// For each column of the state, the running mean error of a step that is predicted from the state alone.
    step_errors: Vec<f64>,
    predictability: Predictability,
    /// How many transitions it has ever had,
    added: u64,
    /// and how many it will have had at the next rebuild.
    rebuild_due: u64,
    /// The next slot to be brought up to date.
    refresh_from: usize,
}

/// A track's last transitions.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RecentTransitions {
    /// Newest first.
    ids: VecDeque<TransitionId>,
    /// For the newest. They are tested when the next comes, as its reward may come late.
    guesses: Option<RewardGuesses>,
}

impl Experience {
    pub fn dynamics(&self) -> &Dynamics {
        &self.dynamics
    }

    pub fn predictability(&self) -> &Predictability {
        &self.predictability
    }

    pub fn has_rewards(&self) -> bool {
        !self.goals.is_empty()
    }

    /// The rewards to be had from a state on.
    pub fn value(&self, row: &[f64]) -> f64 {
        if self.has_rewards() { self.values.of(&self.dynamics, row) } else { 0.0 }
    }

    /// Whether a state alone does not say what comes next.
    pub fn has_hidden_state(&self, layout: &Layout) -> bool {
        let mut errors = self.dynamics.state_columns().iter().zip(&self.step_errors);
        errors.any(|(&column, &error)| error > UNEXPLAINED * layout.columns()[column].usual_change)
    }

    /// Those for a stated goal, or else for the rewards.
    pub fn generators<'a>(&'a self, space: &'a ActionSpace, goal: Option<&'a StatedGoal>) -> ActionGenerators<'a> {
        ActionGenerators { dynamics: &self.dynamics, space, goal, reward_count: self.goals.len() }
    }

    /// Learns a track's next transition, after testing what would have been predicted of it.
    pub fn add(&mut self, from: &[f64], to: &[f64], recent: &mut RecentTransitions, limit: usize) {
        if let Some((guesses, reward)) = recent.guesses.zip(self.newest(recent).map(|newest| newest.reward)) {
            self.predictability.note(guesses, reward);
        }
        let (value, mut predicted) = (self.value(from), from.to_vec());
        recent.guesses = self.dynamics.step(&mut predicted).map(|step| {
            self.note_step_errors(&predicted, to);
            let later = DISCOUNT * self.value(to);
            RewardGuesses { by_step: step.reward + DISCOUNT * self.value(&predicted) - later, by_state: value - later }
        });
        self.added += 1;
        let id = self.dynamics.add(from, to, self.added, limit);
        self.values.start(id, value);
        recent.ids.truncate(CREDITED - 1);
        recent.ids.push_front(id);
    }

    /// Credits a track's last transitions with what its newest frame earned.
    pub fn reward(&mut self, recent: &RecentTransitions, goal: &Name, reward: f64) {
        let known = self.goals.iter().position(|known| known == goal);
        if known.is_none() && self.goals.len() < MOST_GOALS {
            self.goals.push(goal.clone());
        }
        let goal = known.unwrap_or(self.goals.len() - 1);
        for (age, &id) in recent.ids.iter().enumerate() {
            if let Some(transition) = self.dynamics.get_mut(id) {
                transition.returns.resize(self.goals.len(), 0.0);
                transition.returns[goal] += reward as f32 * CREDIT_DECAY.powi(age as i32);
                transition.reward += if age == 0 { reward } else { 0.0 };
            }
        }
    }

    /// Takes in more of the frame that a track's last transition led to.
    pub fn amend(&mut self, recent: &RecentTransitions, to: &[f64]) {
        if let Some(newest) = self.newest(recent) {
            newest.to = to.into();
        }
    }

    /// Notes that a track's last transition ended it.
    pub fn end(&mut self, recent: &RecentTransitions) {
        if let Some(newest) = self.newest(recent) {
            newest.ends = true;
            // While ends are rare, each one tells much.
            self.rebuild_due = self.rebuild_due.min(self.added + self.dynamics.known_ends() as u64);
        }
    }

    /// Brings a track's new transition up to date, and a few old ones. The dynamics are rebuilt first if that is due.
    pub fn refresh(&mut self, layout: &Layout, recent: &RecentTransitions) {
        let count = self.dynamics.transitions().len();
        if self.added >= self.rebuild_due {
            self.rebuild_due = self.added + (count as f64 * NEW_TRANSITIONS).ceil() as u64;
            if self.dynamics.rebuild(layout, self.added) {
                self.step_errors = vec![0.0; self.dynamics.state_columns().len()];
            }
        }
        let old: [usize; REFRESHED] = std::array::from_fn(|turn| (self.refresh_from + turn) % count);
        self.refresh_from = old[REFRESHED - 1] + 1;
        let space = self.has_rewards().then(|| ActionSpace::new(layout));
        for slot in recent.ids.front().map(|id| id.slot).into_iter().chain(old) {
            self.dynamics.refit(slot);
            if let Some(space) = &space {
                let from = &self.dynamics.transitions()[slot].from;
                let with_action = |action: Vec<f64>| {
                    let mut row = from.to_vec();
                    row.resize(layout.columns().len(), f64::NAN);
                    space.apply(&action, &mut row);
                    row
                };
                let starts = self.generators(space, None).proposals(from).into_iter().map(with_action);
                self.values.relink(&self.dynamics, slot, self.added, starts);
            }
        }
        if self.has_rewards() {
            self.values.sweep();
        }
    }

    /// New columns should not wait for a long stream's next rebuild.
    pub fn rebuild_soon(&mut self) {
        self.rebuild_due = self.rebuild_due.min(self.added + SOON);
    }

    /// Forgets transitions at random until there are at most `limit`.
    pub fn shrink_to(&mut self, limit: usize) {
        let count = self.dynamics.transitions().len();
        if count > limit {
            let kept = sample_indices(count, limit, self.added);
            self.dynamics.keep(&kept);
            self.values.keep(&kept);
            self.rebuild_due = self.added;
        }
    }

    fn newest(&mut self, recent: &RecentTransitions) -> Option<&mut Transition> {
        self.dynamics.get_mut(*recent.ids.front()?)
    }

    fn note_step_errors(&mut self, predicted: &[f64], to: &[f64]) {
        for (error, &column) in self.step_errors.iter_mut().zip(self.dynamics.state_columns()) {
            let newest = predicted.get(column).map_or(f64::NAN, |value| (value - to[column]).abs());
            *error += if newest.is_nan() { 0.0 } else { (newest - *error) / 100.0 };
        }
    }
}
