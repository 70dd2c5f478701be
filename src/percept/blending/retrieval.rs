//! Choosing the precedents of the present among some rows, within a budget of steps.

use super::concept::Concept;
use super::index::Sketch;
use super::mapping::Mapping;
use super::search::{Search, Strategy};
use super::structural;
use crate::percept::present::Present;
use crate::percept::settings::{Blending, PerceptSettings, Predictor, Ties};
use crate::percept::situations::Row;
use crate::percept::symbol::Atom;
use crate::percept::vocabulary::Vocabulary;
use std::cmp::Reverse;

/// At most so many equally close precedents are used.
const MAX_PRECEDENTS: usize = 32;

/// A present, and a predictor's way of comparing situations with it.
pub struct Retrieval<'a> {
    pub present: Concept,
    vocabulary: &'a Vocabulary,
    predictor: Predictor,
    settings: Blending,
}

/// A past situation, as it corresponds to the present.
pub struct Precedent<'a> {
    pub row: &'a Row,
    pub concept: Concept,
    pub mapping: Mapping,
    pub followers: Vec<MappedFollower<'a>>,
}

/// What followed a precedent, carried over to the present.
pub struct MappedFollower<'a> {
    pub follower: &'a Atom,
    pub count: u64,
    /// The follower in the constants of the present.
    pub atom: Atom,
}

/// More is closer. Later fields settle ties.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Closeness {
    common: u32,
    is_aligned: bool,
    /// Whichever [`Ties`] goes by.
    size_or_id: Reverse<u64>,
}

impl<'a> Retrieval<'a> {
    pub fn new(present: &Present, vocabulary: &'a Vocabulary, settings: &PerceptSettings) -> Self {
        let (predictor, mut settings) = (settings.predictor, settings.blending.clone());
        match predictor {
            // Types are atoms like any other to an isomorphism.
            Predictor::Vm => {
                settings =
                    Blending { type_pruning: false, coherent: false, steps: settings.steps, ..Blending::default() }
            }
            Predictor::SsbStructural => settings.type_pruning = true,
            // Their predictions are already made, so a precedent that is passed over would only be hidden.
            _ if !predictor.searches() => settings.coherent = false,
            _ => {}
        }
        let present = Concept::new(present.in_order().map(|held| held.atom.clone()), settings.type_pruning);
        Self { present, vocabulary, predictor, settings }
    }

    /// Whether only constants of one type can correspond.
    pub fn is_typed(&self) -> bool {
        self.settings.type_pruning
    }

    pub fn concept(&self, row: &Row) -> Concept {
        Concept::new(row.atoms(self.vocabulary), self.settings.type_pruning)
    }

    /// The row of the present situation itself, as a precedent.
    pub fn itself<'r>(&self, row: &'r Row) -> Precedent<'r> {
        let (concept, mut mapping) = (self.concept(row), Mapping::default());
        for (now, atom) in self.present.atoms.iter().enumerate() {
            if let Some(then) = concept.atoms.iter().position(|other| other == atom) {
                mapping.pair((&concept, then), (&self.present, now));
            }
        }
        self.precedent(row, concept, mapping)
    }

    /// The closest of the rows that predict an atom that `suits`, last used first.
    pub fn closest<'r>(&self, rows: &[(&'r Row, Sketch)], suits: impl Fn(&Atom) -> bool) -> Vec<Precedent<'r>> {
        let own = Sketch::new(&self.present);
        let bound = |&(row, sketch): &(&'r Row, Sketch)| {
            let closeness = self.closeness(row, sketch.size, own.most_in_common(&sketch), own.newest == sketch.newest);
            Some((closeness?, row))
        };
        let mut bounds: Vec<_> = rows.iter().filter_map(bound).collect();
        bounds.sort_unstable_by_key(|&(bound, row)| Reverse((bound, row.used)));

        let search = self.strategy().map(|strategy| Search::new(&self.present, strategy, &self.settings));
        let (mut precedents, mut best, mut steps) = (Vec::new(), None::<Closeness>, self.settings.steps);
        for (bound, row) in bounds {
            if steps == 0 || Some(bound) < best || Some(bound) == best && precedents.len() == MAX_PRECEDENTS {
                break;
            }
            let concept = self.concept(row);
            // One hard comparison must leave steps for the others.
            let mut allowance = steps.div_ceil(2);
            steps -= allowance;
            let mapping = match &search {
                Some(search) => search.run(&concept, best.map_or(0, |best| best.common), &mut allowance),
                None => structural::map(&concept, &self.present),
            };
            steps = (steps + allowance).saturating_sub(concept.atoms.len() + concept.constants.len());
            let closeness =
                self.closeness(row, concept.atoms.len() as u8, mapping.pairs.len() as u32, mapping.is_aligned());
            if closeness.is_none() || closeness < best {
                continue;
            }
            let precedent = self.precedent(row, concept, mapping);
            if precedent.followers.iter().any(|mapped| suits(&mapped.atom)) {
                if closeness > best {
                    precedents.clear();
                }
                best = closeness;
                precedents.push(precedent);
                precedents.truncate(MAX_PRECEDENTS);
            }
        }
        precedents
    }

    fn precedent<'r>(&self, row: &'r Row, concept: Concept, mapping: Mapping) -> Precedent<'r> {
        let carry = |(follower, count): &'r (Atom, u64)| MappedFollower {
            follower,
            count: *count,
            atom: mapping.carry(follower),
        };
        let is_coherent =
            |it: &MappedFollower| !self.settings.coherent || concept.holds(it.follower) == self.present.holds(&it.atom);
        let followers = row.next.iter().map(carry).filter(is_coherent).collect();
        Precedent { row, concept, mapping, followers }
    }

    fn strategy(&self) -> Option<Strategy> {
        match self.predictor {
            Predictor::SsbStructural => None,
            Predictor::SsbBacktrack => Some(Strategy::Backtrack),
            Predictor::SsbBestFirst => Some(Strategy::BestFirst),
            _ => Some(Strategy::AStar),
        }
    }

    /// None if the row is no precedent at all.
    fn closeness(&self, row: &Row, size: u8, common: u32, is_aligned: bool) -> Option<Closeness> {
        let is_whole = usize::from(size) == self.present.atoms.len() && common >= size.into();
        match (self.predictor, self.settings.ties) {
            (Predictor::Vm, _) => {
                is_whole.then_some(Closeness { common: size.into(), is_aligned: false, size_or_id: Reverse(0) })
            }
            _ if common == 0 && !is_whole => None,
            (_, Ties::Closest) => {
                Some(Closeness { common, is_aligned: is_aligned && common > 0, size_or_id: Reverse(size.into()) })
            }
            (_, Ties::Earliest) => Some(Closeness { common, is_aligned: false, size_or_id: Reverse(row.id) }),
        }
    }
}
