//! Which sensors are on, off or unknown on one track, and what a vector changes about that.

use super::catalog::{Catalog, Id};
use crate::observation::{Name, Vector};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A sensor's state: on, off, or none if it is unknown.
pub type State = Option<bool>;

/// Some sensors, each with a state.
type StateList = smallvec::SmallVec<[(Id, State); 32]>;

/// A sensor whose state is not what it was.
#[derive(Clone, Copy)]
pub struct Transition {
    pub(super) sensor: Id,
    /// On, off, or none for unknown.
    pub from: State,
    /// Likewise.
    pub to: State,
    /// The time of its vector, if that was late.
    pub(super) late_time: Option<f64>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SensorStates {
    /// The states that differ from `others`.
    states: BTreeMap<Id, State>,
    /// The state of every other sensor, those never seen too: unknown until a vector has listed all that is on.
    others: State,
}

impl Transition {
    /// Whether it is an opening or a closing, and not a step to or from unknown.
    pub fn is_change(&self) -> bool {
        self.from.is_some() && self.to.is_some()
    }
}

impl SensorStates {
    pub fn state(&self, sensor: Id) -> State {
        self.states.get(&sensor).copied().unwrap_or(self.others)
    }

    /// Takes in a vector whose bits have these names. The transitions are in order of sensor.
    pub fn read(&mut self, vector: &Vector, bit_names: &[Name], catalog: &mut Catalog) -> Vec<Transition> {
        let mut wanted = states_in(vector, bit_names, catalog);
        let others = if matches!(vector, Vector::On(_)) { Some(false) } else { self.others };
        if matches!(vector, Vector::On(_)) {
            let listed = wanted.len();
            for &sensor in self.states.keys() {
                if wanted[..listed].binary_search_by_key(&sensor, |&(sensor, _)| sensor).is_err() {
                    wanted.push((sensor, others));
                }
            }
            wanted.sort_by_key(|&(sensor, _)| sensor);
        }
        self.apply(wanted, others)
    }

    /// Takes in a late vector, for the sensors that it is not `outdated` for.
    pub fn read_late(
        &mut self,
        vector: &Vector,
        bit_names: &[Name],
        catalog: &mut Catalog,
        outdated: impl Fn(Id) -> bool,
    ) -> Vec<Transition> {
        // A source that sends the states of all its sensors has sent newer ones, even of those that did not change.
        let is_partial = matches!(vector, Vector::Values(_));
        let mut wanted = states_in(vector, bit_names, catalog);
        wanted.retain(|&mut (sensor, _)| !outdated(sensor) && (is_partial || self.state(sensor).is_none()));
        self.apply(wanted, self.others)
    }

    fn apply(&mut self, wanted: StateList, others: State) -> Vec<Transition> {
        let mut transitions = Vec::new();
        for (sensor, to) in wanted {
            let from = self.state(sensor);
            if from != to {
                transitions.push(Transition { sensor, from, to, late_time: None });
            }
            if to == others {
                self.states.remove(&sensor);
            } else if from != to {
                self.states.insert(sensor, to);
            }
        }
        self.others = others;
        transitions
    }

    pub fn retain(&mut self, keep: impl Fn(Id) -> bool) {
        self.states.retain(|&sensor, _| keep(sensor));
    }
}

/// The states that a vector gives, in order of sensor.
#[inline]
fn states_in(vector: &Vector, bit_names: &[Name], catalog: &mut Catalog) -> StateList {
    let mut states: StateList = vector.values(bit_names).map(|(name, state)| (catalog.sensor(&name), state)).collect();
    // Of two values for one sensor the later counts, as in JSON.
    states.reverse();
    states.sort_by_key(|&(sensor, _)| sensor);
    states.dedup_by_key(|&mut (sensor, _)| sensor);
    states
}
