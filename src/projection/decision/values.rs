//! The value of each state that has been seen: the rewards that the best controls lead to, found by value iteration
//! over predicted steps.

use super::dynamics::Dynamics;
use super::transition::TransitionId;
use crate::projection::slots::keep_slots;
use serde::{Deserialize, Serialize};

/// What a reward one step later is worth.
pub const DISCOUNT: f64 = 0.99;
/// A link holds its action for so many steps, as the effect of one would be lost among the neighbours. Held much
/// longer, any action topples what has to be balanced.
const LINK_STEPS: usize = 5;
/// A state's value is a weighted mean of those of so many of the nearest.
const NEIGHBOURS: usize = 16;
/// With each frame, so many states' values are brought up to date.
const SWEPT: usize = 256;

#[derive(Default, Serialize, Deserialize)]
pub struct StateValues {
    /// For each slot.
    values: Vec<SlotValue>,
    links: Vec<Links>,
    /// The slot that was last brought up to date.
    swept: usize,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct SlotValue {
    value: f32,
    /// That of the transition in the slot.
    number: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Links {
    by_action: Vec<Link>,
    /// The number of the newest transition when they were made.
    as_of: u64,
}

/// Where an action leads from a state.
#[derive(Serialize, Deserialize)]
struct Link {
    reward: f32,
    /// The share of the value there that counts, after discount and the chance of an end.
    discount: f32,
    destination: Neighbourhood,
}

/// A state, told by the transitions nearest to it.
type Neighbourhood = [WeightedSlot; NEIGHBOURS];

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct WeightedSlot {
    slot: u32,
    weight: f32,
}

impl StateValues {
    /// The rewards to be had from the state of a row on.
    pub fn of(&self, dynamics: &Dynamics, row: &[f64]) -> f64 {
        self.mean(&neighbourhood(dynamics, row), u64::MAX).map_or(0.0, f64::from)
    }

    /// Gives a new transition its first value.
    pub fn start(&mut self, TransitionId { slot, number }: TransitionId, value: f64) {
        self.values.resize(self.values.len().max(slot + 1), SlotValue::default());
        self.links.resize_with(self.values.len(), Links::default);
        (self.values[slot], self.links[slot]) = (SlotValue { value: value as f32, number }, Links::default());
    }

    /// Predicts where a slot's actions lead, given its row with the controls of each.
    pub fn relink(&mut self, dynamics: &Dynamics, slot: usize, as_of: u64, starts: impl Iterator<Item = Vec<f64>>) {
        let link = |mut row: Vec<f64>| {
            let (mut reward, mut discount) = (0.0, 1.0);
            for _ in 0..LINK_STEPS {
                let step = dynamics.step(&mut row)?;
                (reward, discount) = (reward + discount * step.reward, discount * DISCOUNT * (1.0 - step.end_chance));
            }
            Some(Link { reward: reward as f32, discount: discount as f32, destination: neighbourhood(dynamics, &row) })
        };
        self.links[slot] = Links { by_action: starts.filter_map(link).collect(), as_of };
    }

    /// Keeps only these slots. Links name slots, so they must all be made again.
    pub fn keep(&mut self, slots: &[usize]) {
        keep_slots(&mut self.values, slots);
        self.links = slots.iter().map(|_| Links::default()).collect();
        self.swept = 0;
    }

    /// Newest first, since rewards flow backward in time.
    pub fn sweep(&mut self) {
        for _ in 0..SWEPT.min(self.values.len()) {
            if self.swept == 0 {
                self.swept = self.values.len();
            }
            self.swept -= 1;
            let Links { by_action, as_of } = &self.links[self.swept];
            let value = |link: &Link| Some(link.reward + link.discount * self.mean(&link.destination, *as_of)?);
            if let Some(best) = by_action.iter().filter_map(value).reduce(f32::max) {
                self.values[self.swept].value = best;
            }
        }
    }

    /// Slots that were given to transitions after `as_of` do not count.
    fn mean(&self, neighbours: &Neighbourhood, as_of: u64) -> Option<f32> {
        let (mut sum, mut total) = (0.0, 0.0);
        for &WeightedSlot { slot, weight } in neighbours {
            let SlotValue { value, number } = *self.values.get(slot as usize)?;
            let weight = if number <= as_of { weight } else { 0.0 };
            (sum, total) = (sum + weight * value, total + weight);
        }
        (total > 0.0).then(|| sum / total)
    }
}

fn neighbourhood(dynamics: &Dynamics, row: &[f64]) -> Neighbourhood {
    let (nearest, mut neighbours) = (dynamics.nearest(row, NEIGHBOURS), Neighbourhood::default());
    let bandwidth = nearest.last().map_or(0.0, |last| last.squared_distance()) / 10.0 + 1e-9;
    for (neighbour, near) in neighbours.iter_mut().zip(nearest) {
        *neighbour =
            WeightedSlot { slot: near.slot() as u32, weight: bandwidth / (bandwidth + near.squared_distance()) };
    }
    neighbours
}
