//! One step that a stream has seen: a state with its controls, where that led, and what it earned.

use crate::math::Matrix;
use crate::projection::column::Bounds;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

#[derive(Serialize, Deserialize)]
pub struct Transition {
    /// The rows that it went from and to.
    pub from: Box<[f64]>,
    pub to: Box<[f64]>,
    /// The keys of the first row.
    pub state: Vec<f64>,
    /// The sum over the goals.
    pub reward: f64,
    /// For each goal, the discounted rewards of this transition and the next few.
    pub returns: SmallVec<[f32; 4]>,
    /// Whether it ended its track.
    pub ends: bool,
    pub model: Option<LocalModel>,
    /// How many had been added, with this one.
    pub number: u64,
}

/// How the outcome of a transition changes with its keys.
#[derive(Clone, Serialize, Deserialize)]
pub struct LocalModel {
    /// A row for 1 and for each key: the change in each column of the state, and then the reward.
    pub coefficients: Matrix,
    /// Those of its neighbours.
    pub rewards: Bounds,
    /// The mean squared distance of its neighbours.
    pub squared_radius: f32,
}

/// Finds a transition, unless it has been forgotten and its slot given to another.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct TransitionId {
    pub slot: usize,
    pub number: u64,
}
