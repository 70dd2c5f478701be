//! Action generators: for each goal, what was done in similar states when it led to that goal.

use super::actions::{Action, ActionSpace, FEW_ACTIONS, distinct};
use super::dynamics::Dynamics;
use super::goal::StatedGoal;
use super::transition::Transition;

const NEIGHBOURS: usize = 32;
/// A generator suggests the commonest action among so many of the neighbours that did best.
const BEST: usize = 8;

pub struct ActionGenerators<'a> {
    pub dynamics: &'a Dynamics,
    pub space: &'a ActionSpace<'a>,
    /// None to seek rewards.
    pub goal: Option<&'a StatedGoal<'a>>,
    /// How many named rewards there are.
    pub reward_count: usize,
}

impl ActionGenerators<'_> {
    /// The action of each generator: first that of all rewards together or of the stated goal, then that of each
    /// reward.
    pub fn suggestions(&self, row: &[f64]) -> Vec<Action> {
        let transitions = self.dynamics.transitions();
        let near = Vec::from_iter(self.dynamics.nearest(row, NEIGHBOURS).iter().map(|near| &transitions[near.slot()]));
        let suggest = |score: &dyn Fn(&Transition) -> f64| {
            let mut ranked = Vec::from_iter(near.iter().map(|&one| (score(one), one)));
            ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));
            let actions = Vec::from_iter(ranked.iter().take(BEST).map(|(_, one)| self.space.action_of(&one.from)));
            actions.iter().rev().max_by_key(|&action| actions.iter().filter(|&other| other == action).count()).cloned()
        };
        if let Some(goal) = self.goal {
            return Vec::from_iter(suggest(&|one| goal.cost(&one.from) - goal.cost(&one.to)));
        }
        let each = (0..self.reward_count).filter(|_| self.reward_count > 1);
        let each = each.map(|reward| suggest(&|one| one.returns.get(reward).copied().unwrap_or_default().into()));
        std::iter::once(suggest(&|one| one.returns.iter().sum::<f32>().into())).chain(each).flatten().collect()
    }

    /// The actions worth projecting from a state: all if they are few, or else the generators' and some near to them.
    pub fn proposals(&self, row: &[f64]) -> Vec<Action> {
        self.space.all().unwrap_or_else(|| {
            let suggestions = self.suggestions(row);
            let vary = |first: &Action| self.space.variations(first, &mut seeded_by(row));
            let variations = suggestions.first().map(vary).unwrap_or_default();
            let mut actions = distinct(suggestions.into_iter().chain([self.space.action_of(row)]).chain(variations));
            actions.truncate(FEW_ACTIONS);
            actions
        })
    }
}

/// With many controls, each state tries other ones.
pub fn seeded_by(row: &[f64]) -> fastrand::Rng {
    fastrand::Rng::with_seed(row.iter().fold(0, |seed, value| crate::hash::mix(seed, value.to_bits())))
}
