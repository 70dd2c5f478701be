//! What each state that has been seen is worth: the rewards that the best controls lead to, by iterating them through
//! each state's projections.

use super::experience::Experience;
use super::menu::Menu;
use crate::projection::layout::Layout;
use crate::projection::slots::keep_slots;
use serde::{Deserialize, Serialize};

/// What a reward one step later is worth.
pub const DISCOUNT: f64 = 0.99;
/// A link holds its action for so many steps, as the effect of one would be lost among the neighbours. Held much
/// longer, any action topples what has to be balanced.
const LINK_STEPS: usize = 5;
/// A state is worth about what so many of the nearest are.
const NEIGHBOURS: usize = 16;
/// With each frame, so many states' values are brought up to date.
const SWEPT: usize = 256;

#[derive(Default, Serialize, Deserialize)]
pub struct Values {
    /// For each slot, its worth and the number of its move.
    worths: Vec<(f32, u64)>,
    /// For each slot, a link for each action, and the number of the newest move when they were made.
    links: Vec<(Vec<Link>, u64)>,
    swept: usize,
}

/// Where an action leads from a state.
#[derive(Serialize, Deserialize)]
pub struct Link {
    reward: f32,
    /// The share of the worth there that counts, after discount and the chance of an end.
    carried: f32,
    place: Place,
}

/// A state, told by the slots and weights of the moves nearest to it.
type Place = [(u32, f32); NEIGHBOURS];

impl Values {
    pub fn begin(&mut self, slot: usize, number: u64, worth: f64) {
        self.worths.resize(self.worths.len().max(slot + 1), (0.0, 0));
        self.links.resize_with(self.worths.len(), Default::default);
        (self.worths[slot], self.links[slot]) = ((worth as f32, number), Default::default());
    }

    pub fn relink(&mut self, slot: usize, number: u64, links: Vec<Link>) {
        self.links[slot] = (links, number);
    }

    /// Keeps only these slots. Links name slots, so they must all be made again.
    pub fn keep(&mut self, slots: &[usize]) {
        keep_slots(&mut self.worths, slots);
        self.links = slots.iter().map(|_| Default::default()).collect();
        self.swept = 0;
    }

    /// Newest first, since rewards flow backward in time.
    pub fn sweep(&mut self) {
        for _ in 0..SWEPT.min(self.worths.len()) {
            if self.swept == 0 {
                self.swept = self.worths.len();
            }
            self.swept -= 1;
            let (links, made) = &self.links[self.swept];
            let worths =
                links.iter().filter_map(|link| Some(link.reward + link.carried * self.worth(&link.place, *made)?));
            self.worths[self.swept].0 = worths.reduce(f32::max).unwrap_or(self.worths[self.swept].0);
        }
    }

    /// Slots that were given to other moves after the place was `made` do not count.
    fn worth(&self, place: &Place, made: u64) -> Option<f32> {
        let (mut sum, mut total) = (0.0, 0.0);
        for &(slot, weight) in place {
            let (worth, number) = *self.worths.get(slot as usize)?;
            let weight = if number <= made { weight } else { 0.0 };
            (sum, total) = (sum + weight * worth, total + weight);
        }
        (total > 0.0).then(|| sum / total)
    }
}

impl Experience {
    /// The rewards to be had from a state on.
    pub fn worth(&self, row: &[f64]) -> f64 {
        if self.goals.is_empty() { 0.0 } else { self.values.worth(&self.place(row), u64::MAX).map_or(0.0, f64::from) }
    }

    pub fn links(&self, layout: &Layout, slot: usize) -> Vec<Link> {
        let (menu, from) = (Menu::new(layout), &self.moves[slot].from);
        let link = |action: Vec<_>| {
            let mut row = from.to_vec();
            row.resize(layout.columns.len(), f64::NAN);
            menu.apply(&action, &mut row);
            let (mut reward, mut carried) = (0.0, 1.0);
            for _ in 0..LINK_STEPS {
                let step = self.imagine(&mut row)?;
                (reward, carried) = (reward + carried * step.reward, carried * DISCOUNT * (1.0 - step.ends));
            }
            Some(Link { reward: reward as f32, carried: carried as f32, place: self.place(&row) })
        };
        self.proposals(&menu, from, None).into_iter().filter_map(link).collect()
    }

    fn place(&self, row: &[f64]) -> Place {
        let (nearest, mut place) = (self.nearest(row, NEIGHBOURS), Place::default());
        let reach = nearest.last().map_or(0.0, |last| last.squared_distance()) / 10.0 + 1e-9;
        for (neighbour, near) in place.iter_mut().zip(nearest) {
            *neighbour = (near.slot() as u32, reach / (reach + near.squared_distance()));
        }
        place
    }
}
