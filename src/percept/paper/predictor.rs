//! What the paper's predictors have in common.

use super::atom_map::AtomMap;
use super::bayes::Bayes;
use super::markov::ContextTree;
use crate::percept::blending::{Index, Precedent, Retrieval};
use crate::percept::present::Present;
use crate::percept::reason::Reason;
use crate::percept::score::{PerceptInput, PredictorScore, expected};
use crate::percept::settings::{PerceptSettings, Predictor};
use crate::percept::situations::Situations;
use crate::percept::symbol::{Atom, Sign};
use crate::percept::track::Track;
use crate::percept::vocabulary::{InternedAtom, Vocabulary};
use crate::table::TableSize;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum Paper {
    /// `slt` needs nothing but the situation table.
    LookUp,
    /// `vm` and the four kinds of blending.
    Analogy(Index),
    Markov(ContextTree),
    Bayes(Bayes),
}

/// A track, real or simulated, and what all predictors share.
#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub settings: &'a PerceptSettings,
    pub vocabulary: &'a Vocabulary,
    pub situations: &'a Situations,
    pub track: &'a Track,
}

impl Paper {
    /// None for a predictor that is not the paper's.
    pub fn new(predictor: Predictor) -> Option<Self> {
        use Predictor::*;
        Some(match predictor {
            Auto => return None,
            Slt => Self::LookUp,
            Vomm => Self::Markov(ContextTree::default()),
            Msb => Self::Bayes(Bayes::simple()),
            Sbm => Self::Bayes(Bayes::mixture()),
            Vm | SsbBacktrack | SsbBestFirst | SsbAstar | SsbStructural => Self::Analogy(Index::default()),
        })
    }

    /// Keeps within so many contexts, and to the rows that the situation table still has.
    pub fn set_limit(&mut self, limit: usize, situations: &Situations) {
        match self {
            Self::LookUp => {}
            Self::Analogy(index) => {
                index.set_limit(limit);
                index.follow(situations);
            }
            // A context of these holds up to 32 whole atoms.
            Self::Markov(tree) => tree.set_limit(limit / 4),
            Self::Bayes(bayes) => bayes.set_limit(limit / 4),
        }
    }

    /// Brings the index, if it has one, in line with a change from the first settings to the second.
    pub fn reindex(&mut self, settings: [&PerceptSettings; 2], vocabulary: &Vocabulary, situations: &Situations) {
        let [before, after] = settings.map(|settings| Retrieval::new(&Present::default(), vocabulary, settings));
        if let Self::Analogy(index) = self
            && before.is_typed() != after.is_typed()
        {
            index.rebuild(situations, |row| after.concept(row));
        }
    }

    pub fn contexts(&self) -> TableSize {
        match self {
            Self::LookUp => TableSize::default(),
            Self::Analogy(index) => index.size(),
            Self::Markov(tree) => tree.size(),
            Self::Bayes(bayes) => bayes.size(),
        }
    }

    /// The atoms that may come next, likeliest first, the end of the track among them. Some probability is always
    /// left for what is not listed.
    pub fn rank(&self, query: Query) -> Vec<(Atom, f32)> {
        let Track { present, history, .. } = query.track;
        let mut ranking = match self {
            Self::LookUp | Self::Analogy(_) => vote(&self.precedents(query).unwrap_or_default()),
            Self::Markov(tree) => tree.chances(&history.atom_hashes),
            Self::Bayes(bayes) => bayes.chances(present),
        };
        ranking.retain(|(atom, probability)| *probability > 0.0 && is_possible(atom, present));
        ranking.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        ranking
    }

    /// Scores the atoms of one step, which count as foreseen as well as the likeliest of them was.
    pub fn score(&self, query: Query, interned_atoms: &[InternedAtom], input: PerceptInput) -> PredictorScore {
        let ranking = self.rank(query);
        let mut named = ranking.iter().filter(|(atom, _)| atom.is_named()).zip(1..).peekable();
        let is_unmatched = named.peek().is_none();
        let (probability, rank) = match named
            .find(|((atom, _), _)| interned_atoms.iter().any(|interned| interned.atom == *atom))
        {
            Some((&(_, probability), rank)) => (probability, (rank <= input.ranks).then_some(rank)),
            None => {
                // What is left is shared evenly among the atoms of as many arguments that known or new names can make.
                let left = ranking.iter().fold(1.0, |left, (_, probability)| left - probability).max(f32::EPSILON);
                let Vocabulary { predicates, constants } = query.vocabulary;
                let arity = interned_atoms.first().map_or(0, |interned| interned.atom.args.len());
                let alternatives = (predicates.len() + 1) as f32 * ((constants.len() + 1) as f32).powi(arity as i32);
                (left / alternatives, None)
            }
        };
        let expected = if (input.is_alarming)(probability) { expected(ranking.into_iter()) } else { Vec::new() };
        PredictorScore { probability, rank, is_unmatched, expected }
    }

    /// Learns that `next` followed the track's present, which the situation table has just been told.
    pub fn learn(&mut self, query: Query, next: &[Atom]) {
        let Track { present, history, .. } = query.track;
        match self {
            Self::LookUp => {}
            Self::Analogy(index) => {
                if let Some(row) = query.situations.find(present) {
                    index.note(row.id, &query.retrieval().present, query.situations);
                }
            }
            Self::Markov(tree) => tree.learn(&history.atom_hashes, next),
            Self::Bayes(bayes) => bayes.learn(present, next),
        }
    }

    /// The situations that it goes by; none if it goes by tables of its own.
    pub fn precedents<'a>(&self, query: Query<'a>) -> Option<Vec<Precedent<'a>>> {
        let (situations, present) = (query.situations, &query.track.present);
        match self {
            Self::LookUp => Some(Vec::from_iter(situations.find(present).map(|row| query.retrieval().itself(row)))),
            Self::Analogy(index) => {
                let retrieval = query.retrieval();
                let rows = match query.settings.predictor {
                    Predictor::Vm => index.isomorphic(&retrieval.present, situations),
                    _ => index.similar(&retrieval.present, situations),
                };
                Some(retrieval.closest(&rows, |atom| is_possible(atom, present)))
            }
            Self::Markov(_) | Self::Bayes(_) => None,
        }
    }

    /// What supports the atom in its own tables.
    pub fn reasons(&self, query: Query, atom: &Atom) -> Vec<Reason> {
        match self {
            Self::LookUp | Self::Analogy(_) => Vec::new(),
            Self::Markov(tree) => tree.reasons(&query.track.history.atom_hashes, atom),
            Self::Bayes(bayes) => bayes.reasons(&query.track.present, atom, query.vocabulary),
        }
    }

    /// Clears out forgotten names and rows.
    pub fn drop_forgotten(&mut self, vocabulary: &Vocabulary, situations: &Situations) {
        match self {
            Self::LookUp => {}
            Self::Analogy(index) => index.follow(situations),
            Self::Markov(tree) => tree.drop_forgotten(vocabulary),
            Self::Bayes(bayes) => bayes.drop_forgotten(vocabulary),
        }
    }
}

impl<'a> Query<'a> {
    pub fn retrieval(&self) -> Retrieval<'a> {
        Retrieval::new(&self.track.present, self.vocabulary, self.settings)
    }
}

/// The occasions of these precedents, and one more that stands for something new.
pub fn occasions(precedents: &[Precedent]) -> f32 {
    precedents.iter().map(|precedent| precedent.row.count).sum::<u64>() as f32 + 1.0
}

/// Each occasion of a precedent is one vote for what followed it.
fn vote(precedents: &[Precedent]) -> Vec<(Atom, f32)> {
    let mut votes = AtomMap::<u64>::default();
    precedents.iter().flat_map(|precedent| &precedent.followers).for_each(|it| *votes.entry(&it.atom) += it.count);
    let occasions = occasions(precedents);
    votes.into_iter().map(|(atom, count)| (atom, count as f32 / occasions)).collect()
}

/// A sensor can only change to the state that it is not in.
fn is_possible(atom: &Atom, present: &Present) -> bool {
    let sign = atom.predicate.sign();
    let is_switch = present.has_switches && sign != Sign::Point && atom.args.is_empty();
    !is_switch || (present.open_count(atom.predicate) > 0) == (sign == Sign::Close)
}
