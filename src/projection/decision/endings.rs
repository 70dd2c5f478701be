//! The chance that a track ends on arriving in a state. A tree finds the thresholds that usually decide it.

use super::basis::Basis;
use super::transition::Transition;
use crate::math::tree::{BinnedRows, Tree, TreeLimits};
use serde::{Deserialize, Serialize};

/// The most ends that the tree is grown on.
const SAMPLE: usize = 250;

#[derive(Default, Serialize, Deserialize)]
pub struct Endings {
    tree: Tree,
    /// For each leaf.
    chances: Vec<f32>,
    count: usize,
}

impl Endings {
    /// `sample` is of random slots.
    pub fn new(transitions: &[Transition], basis: &Basis, sample: &[usize]) -> Self {
        let ends = Vec::from_iter(transitions.iter().filter(|one| one.ends));
        if ends.is_empty() || basis.state.is_empty() {
            return Self::default();
        }
        // Ends are rare, so each is shown beside the state just before it, where the threshold must lie between.
        let close =
            ends.iter().rev().take(SAMPLE).flat_map(|end| [(basis.state_of(&end.to), 1.0), (end.state.clone(), 0.0)]);
        let others =
            sample.iter().take(ends.len().min(SAMPLE) * 2 + 16).map(|&slot| (transitions[slot].state.clone(), 0.0));
        let (states, targets): (Vec<_>, Vec<_>) = close.chain(others).unzip();
        let binned = BinnedRows::new(&Vec::from_iter(states.iter().map(Vec::as_slice)), basis.state.len());
        let grown = binned.grow(&targets, TreeLimits { leaves: 12, least_rows: 2 });
        let mut tallies = vec![[0.0, 0.0]; grown.leaves.len()];
        for one in transitions {
            let [ended, arrived] =
                &mut tallies[grown.tree.leaf(|key| basis.state[key].of(&one.to)).unwrap_or_default()];
            (*ended, *arrived) = (*ended + f32::from(one.ends), *arrived + 1.0);
        }
        let chances = tallies.into_iter().map(|[ended, arrived]| ended / f32::max(arrived, 1.0)).collect();
        Self { tree: grown.tree, chances, count: ends.len() }
    }

    /// How many ends it knows.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn chance(&self, basis: &Basis, row: &[f64]) -> f64 {
        self.tree.leaf(|key| basis.state[key].of(row)).map_or(0.0, |leaf| self.chances[leaf].into())
    }
}
