//! Best-first search along the chain of choices, which yields whole atoms from the likeliest down.

use super::choice::Places;
use super::choice_model::{ChoiceModels, ChoicePoint};
use super::state::State;
use crate::percept::symbol::{Atom, Symbol};
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// An atom less likely than this is not worth naming.
pub const MIN_PROBABILITY: f32 = 1e-4;
/// One search opens at most this many choice points, however many atoms are asked for.
const MAX_CHOICES: usize = 256;

pub type Prefix = SmallVec<[Symbol; 6]>;

/// A prefix, as its last symbol and the node of what goes before.
#[derive(Clone, Copy)]
struct Node {
    parent: u32,
    /// None for the root, and for all that may follow the parent but its cached answer.
    symbol: Symbol,
}

const ROOT: u32 = 0;

/// Buffers that a thread reuses from search to search. Nothing in them outlives one.
#[derive(Default)]
pub struct Workspace {
    pub places: Places,
    /// The choice points along the atom being learned, which its search need not score again.
    pub path: Vec<ChoicePoint>,
    pub spare: ChoicePoint,
    nodes: Vec<Node>,
    /// The bits of a probability, which order as it does, and a node. Of equals, the older goes first.
    frontier: BinaryHeap<(u32, Reverse<u32>)>,
}

/// Yields atoms with their probabilities. They may hold [`Symbol::NEW`] or be [`Symbol::END`].
pub struct Search<'a> {
    models: &'a ChoiceModels,
    state: &'a State<'a>,
    workspace: &'a mut Workspace,
    /// The symbols whose choice points are in the workspace's path.
    walked: &'a [Symbol],
    least: f32,
    choices_left: usize,
}

impl<'a> Search<'a> {
    /// A search for the atoms at least as likely as `least`.
    pub fn new(
        models: &'a ChoiceModels,
        state: &'a State,
        workspace: &'a mut Workspace,
        walked: &'a [Symbol],
        least: f32,
    ) -> Self {
        workspace.nodes.clear();
        workspace.frontier.clear();
        workspace.nodes.push(Node { parent: ROOT, symbol: Symbol::NONE });
        workspace.frontier.push((1f32.to_bits(), Reverse(ROOT)));
        Self { models, state, workspace, walked, least: least.max(MIN_PROBABILITY), choices_left: MAX_CHOICES }
    }

    fn prefix(&self, mut node: u32) -> Prefix {
        let mut prefix = Prefix::new();
        while node != ROOT {
            let Node { parent, symbol } = self.workspace.nodes[node as usize];
            if symbol != Symbol::NONE {
                prefix.push(symbol);
            }
            node = parent;
        }
        prefix.reverse();
        prefix
    }

    fn expand(&mut self, parent: u32, prefix: &[Symbol], probability: f32) {
        let Workspace { places, path, spare, nodes, frontier } = &mut *self.workspace;
        let excludes_cached = parent != ROOT && nodes[parent as usize].symbol == Symbol::NONE;
        let is_walked = prefix.len() < self.walked.len() && self.walked.starts_with(prefix);
        let point = if is_walked { &mut path[prefix.len()] } else { spare };
        if !is_walked {
            self.models.prepare(self.state, prefix, point);
        }
        let mut reach = |symbol: Symbol, probability: f32| {
            if probability >= self.least {
                frontier.push((probability.to_bits(), Reverse(nodes.len() as u32)));
                nodes.push(Node { parent, symbol });
            }
        };
        if let Some(cached) = point.cached_answer.filter(|_| !excludes_cached) {
            reach(cached.symbol, probability * (1.0 - cached.error_rate));
            return reach(Symbol::NONE, probability * cached.error_rate);
        }
        let choice = self.models.score(self.state, prefix, point, places);
        for (&symbol, candidate) in choice.symbols().iter().zip(0..) {
            if symbol != Symbol::OTHER {
                reach(symbol, probability * choice.probability(candidate));
            }
        }
    }
}

impl Iterator for Search<'_> {
    type Item = (Atom, f32);

    fn next(&mut self) -> Option<Self::Item> {
        while let Some((bits, Reverse(index))) = self.workspace.frontier.pop() {
            let prefix = self.prefix(index);
            match prefix.split_first() {
                Some((&predicate, args)) if args.len() == self.state.vocabulary.arity(predicate) => {
                    return Some((Atom::new(predicate, args), f32::from_bits(bits)));
                }
                _ if self.choices_left > 0 => {
                    self.choices_left -= 1;
                    self.expand(index, &prefix, f32::from_bits(bits));
                }
                _ => {}
            }
        }
        None
    }
}
