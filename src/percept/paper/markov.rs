//! A variable-order Markov model on a context tree. Atoms are propositions to it: it ignores their structure.

use super::atom_map::AtomMap;
use crate::hash::{key, mix};
use crate::percept::followers::Followers;
use crate::percept::reason::Reason;
use crate::percept::symbol::Atom;
use crate::percept::vocabulary::Vocabulary;
use crate::table::{Table, TableSize};
use serde::{Deserialize, Serialize};

/// Nodes by the hash of their path from the root. A history is the hashes of a track's last steps, newest first.
#[derive(Default, Serialize, Deserialize)]
pub struct ContextTree(Table<Node>);

#[derive(Default, Serialize, Deserialize)]
struct Node {
    count: u64,
    next: Followers,
}

impl ContextTree {
    pub fn set_limit(&mut self, limit: usize) {
        self.0.set_limit(limit);
    }

    pub fn size(&self) -> TableSize {
        self.0.size()
    }

    /// Counts `next` along the history's path, which grows by one node. So only contexts that recur get deep.
    pub fn learn(&mut self, history: &[u64], next: &[Atom]) {
        for (order, context) in path(history).enumerate() {
            let node = self.0.write(context);
            node.count += 1;
            node.next.add(next);
            if node.count == 1 && order > 0 {
                return;
            }
        }
    }

    pub fn chances(&self, history: &[u64]) -> Vec<(Atom, f32)> {
        let mut chances = AtomMap::<f32>::default();
        for (_, node, worth) in self.matching_nodes(history) {
            node.next.iter().for_each(|(atom, count)| *chances.entry(atom) += worth * *count as f32);
        }
        chances.into_iter().collect()
    }

    pub fn reasons(&self, history: &[u64], atom: &Atom) -> Vec<Reason> {
        let reason = |(order, node, worth): (usize, &Node, f32)| {
            let count = *node.next.get(atom)?;
            let evidence = format!("it followed the context of order {order} on {count} of {} occasions", node.count);
            Some(Reason { part: None, evidence, weight: worth * count as f32 })
        };
        self.matching_nodes(history).filter_map(reason).collect()
    }

    pub fn drop_forgotten(&mut self, vocabulary: &Vocabulary) {
        self.0.values_mut().for_each(|node| _ = node.next.drop_forgotten(vocabulary));
    }

    /// The nodes that match, deepest first, each with its order and the probability that one count in it is worth. A
    /// node leaves the shorter contexts as much as it has met with variety (Witten and Bell's rule).
    fn matching_nodes(&self, history: &[u64]) -> impl Iterator<Item = (usize, &Node, f32)> {
        let nodes: Vec<_> = path(history).map_while(|context| self.0.get(context)).collect();
        nodes.into_iter().enumerate().rev().scan(1.0, |left, (order, node)| {
            let variety = node.next.iter().len().max(1) as f32;
            let worth = *left / (node.count as f32 + variety);
            *left = worth * variety;
            Some((order, node, worth))
        })
    }
}

/// The contexts from the root down.
fn path(history: &[u64]) -> impl Iterator<Item = u64> {
    let mut steps = history.iter();
    std::iter::successors(Some(key!(0u64)), move |&context| Some(mix(context, *steps.next()?)))
}
