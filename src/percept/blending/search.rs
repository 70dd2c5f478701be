//! The search for the bindings of constants that give two situations the most atoms in common.
//!
//! Each level of the tree binds one constant of the present, or leaves it out. The three strategies differ only in
//! which node of the fringe they take next.

use super::concept::{AtomSet, Concept};
use super::mapping::Mapping;
use crate::bit_set::members;
use crate::percept::present::SITUATION_SIZE;
use crate::percept::settings::Blending;
use crate::percept::symbol::Symbol;
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strategy {
    /// The newest node.
    Backtrack,
    /// The one with most atoms in common so far.
    BestFirst,
    /// The one with most that are common or may yet be, less one for each binding of unlike types.
    AStar,
}

/// Some bindings, as what they leave possible.
#[derive(Clone, Copy)]
struct Node {
    /// For each atom of the present, the atoms of the precedent that it may still be.
    options: [AtomSet; SITUATION_SIZE],
    /// How many constants of the present have been dealt with.
    level: usize,
    mismatches: i32,
    /// The most that any path through it can come to.
    bound: Quality,
}

/// How good a path is. Later fields settle ties.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Quality {
    common: u32,
    types_matched: u32,
    is_aligned: bool,
}

/// Searches for the counterparts of one present.
pub struct Search<'a> {
    present: &'a Concept,
    strategy: Strategy,
    settings: &'a Blending,
    /// For each level, the atoms whose constants have all been dealt with.
    settled: Vec<AtomSet>,
    /// The atoms by shape. Those of one group compete for the same counterparts.
    groups: SmallVec<[AtomSet; SITUATION_SIZE]>,
}

impl<'a> Search<'a> {
    pub fn new(present: &'a Concept, strategy: Strategy, settings: &'a Blending) -> Self {
        let mut settled = vec![AtomSet::MAX; present.constants.len() + 1];
        for (level, constant) in present.constants.iter().enumerate().rev() {
            settled[level] = settled[level + 1] & !constant.atoms;
        }
        let mut groups: SmallVec<_> = present.shapes.iter().map(|&shape| present.alike(shape)).collect();
        groups.sort_unstable();
        groups.dedup();
        Self { present, strategy, settings, settled, groups }
    }

    /// The best mapping that it finds in so many `steps`, which it counts down. It does not try for one with fewer
    /// than `least` common atoms.
    pub fn run(&self, precedent: &Concept, least: u32, steps: &mut usize) -> Mapping {
        let mut root = Node { options: [0; SITUATION_SIZE], level: 0, mismatches: 0, bound: Quality::default() };
        for (options, &shape) in root.options.iter_mut().zip(&self.present.shapes) {
            *options = precedent.alike(shape);
        }
        self.set_bound(&mut root);
        let (mut best, mut best_quality) = (root, self.quality(&root, self.settled[root.level]));
        let can_prune =
            |node: &Node, best: Quality| self.settings.max_len && (node.bound <= best || node.bound.common < least);
        // The last goes first: by priority, then the children of the newest node, then the most promising of them.
        let mut fringe = BTreeMap::from([((0, 0, Reverse(0)), root)]);
        let mut parents = 0usize;
        let steps_to_a_leaf = self.present.constants.len() * (precedent.constants.len().min(precedent.atoms.len()) + 1);
        while *steps > 0
            && !can_prune(&root, best_quality)
            && let Some((_, node)) = fringe.pop_last()
        {
            if node.level == self.present.constants.len() || can_prune(&node, best_quality) {
                continue;
            }
            parents += 1;
            for (place, partner) in self.partners(&node, precedent).into_iter().take(*steps).enumerate() {
                *steps -= 1;
                let child = self.bind(&node, precedent, partner);
                let quality = self.quality(&child, self.settled[child.level]);
                if quality > best_quality {
                    (best, best_quality) = (child, quality);
                }
                if !can_prune(&child, best_quality) {
                    fringe.insert((self.priority(&child, quality), parents, Reverse(place)), child);
                }
            }
            // A wide search that ran out of steps would have only short paths to show, so its last ones are greedy.
            let room = if *steps > steps_to_a_leaf { self.settings.fringe } else { 1 };
            while self.strategy != Strategy::Backtrack && fringe.len() > room {
                fringe.pop_first();
            }
        }
        self.mapping(&best, precedent)
    }

    fn priority(&self, node: &Node, quality: Quality) -> i32 {
        match self.strategy {
            Strategy::Backtrack => 0,
            Strategy::BestFirst => quality.common as i32,
            Strategy::AStar => node.bound.common as i32 - node.mismatches,
        }
    }

    /// What the node's next constant may be bound to, the most promising first: itself, its counterparts in the newest
    /// atoms, and at last nothing.
    fn partners(&self, node: &Node, precedent: &Concept) -> SmallVec<[Option<Symbol>; 16]> {
        let constant = &self.present.constants[node.level];
        let mut partners = SmallVec::new();
        for now in members(constant.atoms) {
            let position = self.position(now, constant.symbol);
            for partner in members(node.options[now]).map(|then| Some(precedent.atoms[then].args[position])) {
                if !partners.contains(&partner) {
                    partners.insert(if partner == Some(constant.symbol) { 0 } else { partners.len() }, partner);
                }
            }
        }
        partners.push(None);
        partners
    }

    fn bind(&self, node: &Node, precedent: &Concept, partner: Option<Symbol>) -> Node {
        let constant = &self.present.constants[node.level];
        let partner = partner.map(|partner| precedent.constant(partner));
        let taken = partner.map_or(0, |partner| partner.atoms);
        let mut child = Node { options: node.options.map(|options| options & !taken), level: node.level + 1, ..*node };
        for now in members(constant.atoms) {
            let position = self.position(now, constant.symbol);
            let fits = |&then: &usize| partner.is_some_and(|it| precedent.atoms[then].args[position] == it.symbol);
            child.options[now] = members(node.options[now] & taken).filter(fits).fold(0, |set, then| set | 1 << then);
        }
        child.mismatches += i32::from(partner.is_some_and(|partner| partner.kind != constant.kind));
        self.set_bound(&mut child);
        child
    }

    /// Sets the node's bound, and passes over the constants whose atoms have no counterpart left.
    fn set_bound(&self, node: &mut Node) {
        let matchable = matchable(node);
        let most = |&group: &AtomSet| {
            let offered = members(group & matchable).fold(0, |set, now| set | node.options[now]);
            offered.count_ones().min((group & matchable).count_ones())
        };
        node.bound = Quality { common: self.groups.iter().map(most).sum(), ..self.quality(node, AtomSet::MAX) };
        node.level += self.present.constants[node.level..].iter().take_while(|it| it.atoms & matchable == 0).count();
    }

    fn quality(&self, node: &Node, among: AtomSet) -> Quality {
        let common = matchable(node) & among;
        Quality {
            common: common.count_ones(),
            types_matched: if self.settings.type_sort { (common & self.present.typings).count_ones() } else { 0 },
            is_aligned: common & node.options[0] & 1 == 1,
        }
    }

    fn mapping(&self, node: &Node, precedent: &Concept) -> Mapping {
        let mut mapping = Mapping::default();
        for now in members(matchable(node) & self.settled[node.level]) {
            mapping.pair((precedent, node.options[now].trailing_zeros() as usize), (self.present, now));
        }
        mapping
    }

    /// Where an atom of the present first names the constant. Its counterparts repeat their arguments as it does.
    fn position(&self, atom: usize, constant: Symbol) -> usize {
        self.present.atoms[atom].args.iter().take_while(|&&arg| arg != constant).count()
    }
}

/// The atoms of the present that have or may get a counterpart.
fn matchable(node: &Node) -> AtomSet {
    node.options.iter().zip(0..).fold(0, |set, (&options, now)| set | AtomSet::from(options != 0) << now)
}
