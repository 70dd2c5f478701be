//! The nine predictors of Tan and Darken. A stream has the tables of the one that it uses, and of no other.

mod bayes;
mod markov;
mod tally;

use super::blending::{Index, Precedent, Recall};
use super::explanation::Reason;
use super::present::Present;
use super::score::{Intake, expected};
use super::settings::{PerceptSettings, Predictor};
use super::situations::Situations;
use super::symbol::{Atom, Sign};
use super::vocabulary::{Arrival, Vocabulary};
use super::{Track, Verdict};
use bayes::Bayes;
use markov::ContextTree;
use serde::{Deserialize, Serialize};
use tally::Tally;

#[derive(Serialize, Deserialize)]
pub enum Paper {
    /// `slt` needs nothing but the situation table.
    LookUp,
    /// `vm` and the four kinds of blending.
    Analogy(Index),
    Markov(ContextTree),
    Bayes(Bayes),
}

/// A track, real or imagined, and what all predictors share.
#[derive(Clone, Copy)]
pub struct Standpoint<'a> {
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
        let [before, after] = settings.map(|settings| Recall::new(&Present::default(), vocabulary, settings));
        if let Self::Analogy(index) = self
            && before.is_typed() != after.is_typed()
        {
            index.rebuild(situations, |row| after.concept(row));
        }
    }

    /// How many contexts it has, and how many it has forgotten.
    pub fn contexts(&self) -> [usize; 2] {
        match self {
            Self::LookUp => [0, 0],
            Self::Analogy(index) => index.census(),
            Self::Markov(tree) => tree.census(),
            Self::Bayes(bayes) => bayes.census(),
        }
    }

    /// The atoms that may come next, likeliest first, the end of the track among them. Some probability is always
    /// left for what is not listed.
    pub fn rank(&self, standpoint: Standpoint) -> Vec<(Atom, f32)> {
        let Track { present, trail, .. } = standpoint.track;
        let mut ranking = match self {
            Self::LookUp | Self::Analogy(_) => vote(&self.precedents(standpoint).unwrap_or_default()),
            Self::Markov(tree) => tree.chances(&trail.history),
            Self::Bayes(bayes) => bayes.chances(present),
        };
        ranking.retain(|(atom, probability)| *probability > 0.0 && is_possible(atom, present));
        ranking.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranking
    }

    /// Scores the atoms of one step, which count as foreseen as well as the likeliest of them was.
    pub fn judge(&self, standpoint: Standpoint, arrivals: &[Arrival], intake: Intake) -> Verdict {
        let ranking = self.rank(standpoint);
        let mut named = ranking.iter().filter(|(atom, _)| atom.is_named()).zip(1..).peekable();
        let is_unmatched = named.peek().is_none();
        let (probability, rank) =
            match named.find(|((atom, _), _)| arrivals.iter().any(|arrival| arrival.atom == *atom)) {
                Some((&(_, probability), rank)) => (probability, (rank <= intake.ranks).then_some(rank)),
                None => {
                    // What is left is shared evenly among the atoms of as many arguments that known or new names can make.
                    let left = ranking.iter().fold(1.0, |left, (_, probability)| left - probability).max(f32::EPSILON);
                    let Vocabulary { predicates, constants } = standpoint.vocabulary;
                    let arity = arrivals.first().map_or(0, |arrival| arrival.atom.args.len());
                    let rivals = (predicates.len() + 1) as f32 * ((constants.len() + 1) as f32).powi(arity as i32);
                    (left / rivals, None)
                }
            };
        let expected = if (intake.is_alarming)(probability) { expected(ranking.into_iter()) } else { Vec::new() };
        Verdict { probability, rank, is_unmatched, expected }
    }

    /// Learns that `next` followed the track's present, which the situation table has just been told.
    pub fn learn(&mut self, standpoint: Standpoint, next: &[Atom]) {
        let Track { present, trail, .. } = standpoint.track;
        match self {
            Self::LookUp => {}
            Self::Analogy(index) => {
                if let Some(row) = standpoint.situations.find(present) {
                    index.note(row.id, &standpoint.recall().present, standpoint.situations);
                }
            }
            Self::Markov(tree) => tree.learn(&trail.history, next),
            Self::Bayes(bayes) => bayes.learn(present, next),
        }
    }

    /// The situations that it goes by; none if it goes by tables of its own.
    pub fn precedents<'a>(&self, standpoint: Standpoint<'a>) -> Option<Vec<Precedent<'a>>> {
        let (situations, present) = (standpoint.situations, &standpoint.track.present);
        match self {
            Self::LookUp => Some(Vec::from_iter(situations.find(present).map(|row| standpoint.recall().itself(row)))),
            Self::Analogy(index) => {
                let recall = standpoint.recall();
                let rows = match standpoint.settings.predictor {
                    Predictor::Vm => index.isomorphic(&recall.present, situations),
                    _ => index.similar(&recall.present, situations),
                };
                Some(recall.closest(&rows, |atom| is_possible(atom, present)))
            }
            Self::Markov(_) | Self::Bayes(_) => None,
        }
    }

    /// What speaks for the atom in its own tables.
    pub fn reasons(&self, standpoint: Standpoint, atom: &Atom) -> Vec<Reason> {
        match self {
            Self::LookUp | Self::Analogy(_) => Vec::new(),
            Self::Markov(tree) => tree.reasons(&standpoint.track.trail.history, atom),
            Self::Bayes(bayes) => bayes.reasons(&standpoint.track.present, atom, standpoint.vocabulary),
        }
    }

    /// Clears out forgotten names and rows.
    pub fn scrub(&mut self, vocabulary: &Vocabulary, situations: &Situations) {
        match self {
            Self::LookUp => {}
            Self::Analogy(index) => index.follow(situations),
            Self::Markov(tree) => tree.scrub(vocabulary),
            Self::Bayes(bayes) => bayes.scrub(vocabulary),
        }
    }
}

impl<'a> Standpoint<'a> {
    pub fn recall(&self) -> Recall<'a> {
        Recall::new(&self.track.present, self.vocabulary, self.settings)
    }
}

/// The occasions of these precedents, and one more that stands for something new.
pub fn occasions(precedents: &[Precedent]) -> f32 {
    precedents.iter().map(|precedent| precedent.row.count).sum::<u64>() as f32 + 1.0
}

/// Each occasion of a precedent is one vote for what followed it.
fn vote(precedents: &[Precedent]) -> Vec<(Atom, f32)> {
    let mut votes = Tally::<u64>::default();
    precedents.iter().flat_map(|precedent| &precedent.foretold).for_each(|it| *votes.entry(&it.atom) += it.count);
    let occasions = occasions(precedents);
    votes.into_iter().map(|(atom, count)| (atom, count as f32 / occasions)).collect()
}

/// A sensor can only change to the state that it is not in.
fn is_possible(atom: &Atom, present: &Present) -> bool {
    let sign = atom.predicate.sign();
    let is_switch = present.has_switches && sign != Sign::Point && atom.args.is_empty();
    !is_switch || (present.open_count(atom.predicate) > 0) == (sign == Sign::Close)
}
