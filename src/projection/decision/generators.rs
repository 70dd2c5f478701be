//! Action generators: for each goal, what was done in like states when it led to that goal.

use super::aim::Aim;
use super::experience::{Experience, Move};
use super::menu::{Action, FEW_ACTIONS, Menu};

const NEIGHBOURS: usize = 32;
/// A generator suggests the commonest action among so many of the neighbours that did best.
const BEST: usize = 8;

impl Experience {
    /// The action of each generator: first that of all goals together or of the stated one, then that of each goal.
    pub fn suggestions(&self, menu: &Menu, row: &[f64], aim: Option<&Aim>) -> Vec<Action> {
        let near = Vec::from_iter(self.nearest(row, NEIGHBOURS).into_iter().map(|near| &self.moves[near.slot()]));
        let suggest = |merit: &dyn Fn(&Move) -> f64| {
            let mut ranked = Vec::from_iter(near.iter().map(|&one| (merit(one), one)));
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            let actions = Vec::from_iter(ranked.iter().take(BEST).map(|(_, one)| menu.action_of(&one.from)));
            actions.iter().rev().max_by_key(|&action| actions.iter().filter(|&other| other == action).count()).cloned()
        };
        if let Some(aim) = aim {
            return Vec::from_iter(suggest(&|one| aim.cost(&one.from) - aim.cost(&one.to)));
        }
        let each = (0..self.goals.len()).filter(|_| self.goals.len() > 1);
        let each = each.map(|goal| suggest(&|one| one.merits.get(goal).copied().unwrap_or_default().into()));
        std::iter::once(suggest(&|one| one.merits.iter().sum::<f32>().into())).chain(each).flatten().collect()
    }

    /// The actions worth projecting from a state: all if they are few, or else the generators' and some near to them.
    pub fn proposals(&self, menu: &Menu, row: &[f64], aim: Option<&Aim>) -> Vec<Action> {
        menu.all().unwrap_or_else(|| {
            let suggestions = self.suggestions(menu, row, aim);
            let variations = suggestions.first().map(|first| menu.variations(first, &mut lot(row))).unwrap_or_default();
            let mut actions = distinct(suggestions.into_iter().chain([menu.action_of(row)]).chain(variations));
            actions.truncate(FEW_ACTIONS);
            actions
        })
    }
}

/// With many controls, each state tries other ones.
pub fn lot(row: &[f64]) -> fastrand::Rng {
    fastrand::Rng::with_seed(row.iter().fold(0, |seed, value| crate::hash::mix(seed, value.to_bits())))
}

pub fn distinct(actions: impl IntoIterator<Item = Action>) -> Vec<Action> {
    actions.into_iter().fold(Vec::new(), |mut kept, action| {
        if !kept.contains(&action) {
            kept.push(action);
        }
        kept
    })
}
