//! What is learned about one kind of choice, and how it learns.
//!
//! Evidence has five forms. *Counts* say which symbols followed a context. *Pointers* lead to constants of the present
//! and have a hit rate per context. *Cues* are hashed facts about a candidate, with a hit rate and a weight. *Flags*
//! are facts that name no symbol, with a weight. *Facts* about the present have a weight for each candidate.

use super::calibration::Calibration;
use super::choice::{Candidate, Choice, OTHER, PerCandidate};
use super::counts::Counts;
use super::facts::Facts;
use super::marginals::Marginals;
use super::priors::{self, Priors};
use super::tallies::{PointerRates, Record};
use super::weight::{Pace, Weight, Weights};
use crate::bit_set::members;
use crate::math::Quad;
use crate::percept::symbol::Symbol;
use crate::table::Table;
use serde::{Deserialize, Serialize};

/// The most sources that vote in one choice.
pub const SOURCES: usize = 16;
/// Each source has a set of weights for each degree of trust.
const LEVELS: usize = CASES / 4;
/// The cases of one flag.
pub const CASES: usize = 32;

const SELECTED_AFTER: u32 = 250;

const SHARED_PACE: Pace = Pace { rate: 0.08, damping: 2.0 };
const SELECTED_PACE: Pace = Pace { rate: 0.03, damping: 0.5 };
const FLAG_PACE: Pace = Pace { rate: 0.19, damping: 1.6 };
const FACT_PACE: Pace = Pace { rate: 0.088, damping: 1.0 };
/// Sensors give many more facts, so each moves less.
const SENSOR_FACT_PACE: Pace = Pace { rate: 0.055, damping: 0.5 };

/// How much more a step teaches for each further change in it.
const SET_GAIN: f32 = 0.3;
/// A smaller error makes no new entry and moves no weight: what it would teach is not worth the time and memory.
const MIN_ERROR: f32 = 0.02;
/// The same for the entries of one candidate.
const MIN_CANDIDATE_ERROR: f32 = 0.05;

/// What came of a choice.
#[derive(Clone, Copy)]
pub struct Outcome {
    pub symbol: Symbol,
    pub is_new: bool,
}

impl Outcome {
    /// The symbol as it could have been foreseen.
    pub fn foreseeable(self) -> Symbol {
        if self.is_new { Symbol::NEW } else { self.symbol }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Mixer {
    shared: Vec<Weights>,
    /// Corrections to the shared weights, by a choice's selector.
    pub(super) selected: Table<[Weights; SOURCES]>,
    /// How many choices have moved the weights.
    lessons: u32,
    pub(super) flags: Vec<Weight>,
    pub(super) counts: Table<Counts>,
    pub(super) pointers: Table<PointerRates>,
    pub(super) cues: Table<Record>,
    pub(super) facts: Facts,
    calibration: Calibration,
    /// Made when a track first has sensors.
    marginals: Option<Box<Marginals>>,
}

impl Mixer {
    /// Starts from the priors of its sources and those of its flags.
    pub fn new((sources, flags): (&Priors, &Priors)) -> Self {
        Self {
            shared: Vec::from_iter(priors::weights(sources)).as_chunks().0.iter().copied().map(Weights::new).collect(),
            selected: Table::default(),
            lessons: 0,
            flags: priors::weights(flags).map(Weight::new).collect(),
            counts: Table::default(),
            pointers: Table::default(),
            cues: Table::default(),
            facts: Facts::default(),
            calibration: Calibration::default(),
            marginals: None,
        }
    }

    /// Tables with larger entries get fewer.
    pub fn set_limit(&mut self, limit: usize) {
        self.selected.set_limit(limit.div_ceil(32));
        self.counts.set_limit(limit);
        self.pointers.set_limit(limit.div_ceil(8));
        self.cues.set_limit(limit);
        self.facts.set_limit(limit / 2);
    }

    /// In the order of the priors.
    #[cfg(test)]
    pub fn weights_mut(&mut self) -> impl Iterator<Item = &mut f32> {
        self.shared
            .iter_mut()
            .flat_map(|weights| &mut weights.value)
            .chain(self.flags.iter_mut().map(|flag| &mut flag.value))
    }

    /// The [`Table::census`] of each table of evidence.
    pub fn censuses(&self) -> [[usize; 2]; 4] {
        [self.counts.census(), self.pointers.census(), self.cues.census(), self.facts.census()]
    }

    pub fn scrub(&mut self, is_living: impl Fn(Symbol) -> bool) {
        self.counts.values_mut().for_each(|counts| counts.scrub(&is_living));
    }

    /// The weights of a source's features, with the corrections `selected` for a choice.
    #[inline]
    pub fn weights(&self, selected: Option<&[Weights; SOURCES]>, source: u8, level: usize) -> Quad {
        let correction = selected.map_or(Quad::ZERO, |selected| selected[usize::from(source)].value());
        self.shared[usize::from(source) * LEVELS + level].value() + correction
    }

    /// Turns the scores of a choice into probabilities. Those of sensors may add up to more than 1.
    pub fn finish(&self, choice: &mut Choice) {
        choice.finish(&self.calibration);
        if let Some(marginals) = self.marginals.as_ref().filter(|_| choice.is_of_sensors) {
            marginals.restate(choice);
        }
    }

    /// Raises the summed probability of the outcomes, of which there are several when sensors change together.
    pub fn learn(&mut self, choice: &Choice, outcomes: &[Outcome]) {
        let right =
            outcomes.iter().fold(0u128, |set, outcome| set | 1 << choice.find(outcome.foreseeable()).unwrap_or(OTHER));
        let is_right = |candidate: Candidate| right >> (candidate % 128) & 1 == 1;
        let mass = members(right).map(|candidate| choice.scores[candidate]).sum::<f32>();
        let is_worth_learning = 1.0 - mass > MIN_ERROR;
        if choice.is_of_sensors {
            self.marginals.get_or_insert_default().learn(choice, is_right);
        } else {
            self.calibration.learn(choice, !is_right(choice.leader));
        }
        // A new name also counts as such, so that a table learns where new names come.
        let novelty = outcomes.iter().any(|outcome| outcome.is_new).then_some(Symbol::NEW);
        for &(context, mirrored) in &choice.contexts {
            if let Some(counts) = self.counts.write_at(context, is_worth_learning) {
                let symbol = |outcome: &Outcome| if mirrored { outcome.symbol.opposite() } else { outcome.symbol };
                counts.add(novelty.into_iter().chain(outcomes.iter().map(symbol)));
            }
        }
        if let ([outcome], false) = (outcomes, choice.pointer_contexts.is_empty()) {
            let tried = choice.pointers.map(|symbol| symbol != Symbol::NONE);
            let hit = choice.pointers.map(|symbol| symbol == outcome.symbol);
            for &context in &choice.pointer_contexts {
                if let Some(rates) = self.pointers.write_at(context, is_worth_learning) {
                    rates.add(&tried, &hit);
                }
            }
        }
        if is_worth_learning {
            let gain = 1.0 + SET_GAIN * (outcomes.len().min(5) - 1) as f32;
            let mut errors: PerCandidate<f32> = [0.0; 256];
            for (error, probability) in errors.iter_mut().zip(&choice.scores[..choice.symbols().len()]) {
                *error = -gain * probability;
            }
            members(right).for_each(|candidate| errors[candidate] *= 1.0 - 1.0 / mass);
            self.learn_weights(choice, &errors);
        }
    }

    /// A candidate's error is positive if it was right.
    fn learn_weights(&mut self, choice: &Choice, errors: &PerCandidate<f32>) {
        let error = |candidate: Candidate| errors[usize::from(candidate)];
        for &(candidate, cue) in &choice.cues {
            let error = error(candidate);
            if let Some(record) = self.cues.write_at(cue, error.abs() > MIN_CANDIDATE_ERROR) {
                record.learn(error);
            }
        }
        self.learn_votes(choice, error);
        for &(candidate, flag) in &choice.flags {
            self.flags[usize::from(flag)].step(error(candidate), FLAG_PACE);
        }
        if !choice.facts.is_empty() {
            let pace = if choice.is_of_sensors { SENSOR_FACT_PACE } else { FACT_PACE };
            self.facts.learn(choice, error, MIN_ERROR, pace);
        }
    }

    fn learn_votes(&mut self, choice: &Choice, error: impl Fn(Candidate) -> f32) {
        // Corrections are large and slow to pay, so a stream that stays small goes without.
        let mut selected = self.selected.write_at(choice.selector, self.lessons >= SELECTED_AFTER);
        self.lessons = self.lessons.saturating_add(1);
        for vote in &choice.votes {
            let gradient = choice.gradient(vote, &error);
            self.shared[usize::from(vote.source) * LEVELS + usize::from(vote.level)].step(gradient, SHARED_PACE);
            if let Some(selected) = &mut selected {
                selected[usize::from(vote.source)].step(gradient, SELECTED_PACE);
            }
        }
    }
}
