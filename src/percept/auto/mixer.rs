//! What is learned about one kind of choice, and how it learns.

use super::calibration::Calibration;
use super::choice::{Candidate, Choice, CountTable, FlagCase, OTHER, PerCandidate};
use super::counts::Counts;
use super::evidence::{Evidence, MAX_SOURCES};
use super::facts::Facts;
use super::hit_rates::{CueStats, PointerRates};
use super::marginals::Marginals;
use super::priors::WEIGHTS;
use super::weight::{LearningRate, Weight, Weights};
use crate::bit_set::members;
use crate::math::Quad;
use crate::percept::symbol::Symbol;
use crate::table::{Table, TableSize};
use serde::{Deserialize, Serialize};

/// Each source has a set of weights for each level of trust.
const LEVELS: usize = WEIGHTS / 4;

/// Corrections are large and slow to pay, so there are none until so many choices have moved the weights.
const SELECTED_AFTER: u32 = 250;

const SHARED_RATE: LearningRate = LearningRate { rate: 0.08, damping: 2.0 };
const SELECTED_RATE: LearningRate = LearningRate { rate: 0.03, damping: 0.5 };
const FLAG_RATE: LearningRate = LearningRate { rate: 0.19, damping: 1.6 };
const FACT_RATE: LearningRate = LearningRate { rate: 0.088, damping: 1.0 };
/// Sensors give many more facts, so each moves less.
const SENSOR_FACT_RATE: LearningRate = LearningRate { rate: 0.055, damping: 0.5 };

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

/// What is added to the shared weights of each source.
pub type Corrections = [Weights; MAX_SOURCES];

#[derive(Serialize, Deserialize)]
pub struct Mixer {
    shared: Vec<Weights>,
    /// By a choice's selector.
    selected: Table<Corrections>,
    /// How many choices have moved the weights.
    updates: u32,
    flags: Vec<Weight>,
    counts: Table<Counts>,
    pointers: Table<PointerRates>,
    cues: Table<CueStats>,
    facts: Facts,
    calibration: Calibration,
    /// Made when a track first has sensors.
    marginals: Option<Box<Marginals>>,
}

impl Mixer {
    /// Starts from the priors of its sources and those of its flags.
    pub fn new(evidence: &Evidence) -> Self {
        let priors = Vec::from_iter(evidence.priors().flat_map(|(_, prior)| prior.weights()));
        let (sources, flags) = priors.split_at(evidence.source_count() * WEIGHTS);
        Self {
            shared: sources.as_chunks().0.iter().copied().map(Weights::new).collect(),
            selected: Table::default(),
            updates: 0,
            flags: flags.iter().copied().map(Weight::new).collect(),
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

    /// Of the tables of evidence together.
    pub fn size(&self) -> TableSize {
        [self.counts.size(), self.pointers.size(), self.cues.size(), self.facts.size()].into_iter().sum()
    }

    pub fn selected(&self) -> &Table<Corrections> {
        &self.selected
    }

    pub fn counts(&self) -> &Table<Counts> {
        &self.counts
    }

    pub fn pointers(&self) -> &Table<PointerRates> {
        &self.pointers
    }

    pub fn cues(&self) -> &Table<CueStats> {
        &self.cues
    }

    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    #[inline]
    pub fn flag_weight(&self, case: FlagCase) -> f32 {
        self.flags[case.index()].value
    }

    pub fn drop_forgotten(&mut self, is_known: impl Fn(Symbol) -> bool) {
        self.counts.values_mut().for_each(|counts| counts.drop_forgotten(&is_known));
    }

    /// The weights of a source's features, with the corrections `selected` for a choice.
    #[inline]
    pub fn weights(&self, selected: Option<&Corrections>, source: u8, level: usize) -> Quad {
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
            self.calibration.learn(choice.scores[usize::from(choice.leader)], !is_right(choice.leader));
        }
        // A new name also counts as such, so that a table learns where new names come.
        let novelty = outcomes.iter().any(|outcome| outcome.is_new).then_some(Symbol::NEW);
        for &CountTable { context, mirrored } in &choice.count_tables {
            if let Some(counts) = self.counts.write_at(context, is_worth_learning) {
                let symbol = |outcome: &Outcome| if mirrored { outcome.symbol.opposite() } else { outcome.symbol };
                counts.add(novelty.into_iter().chain(outcomes.iter().map(symbol)));
            }
        }
        if let ([outcome], false) = (outcomes, choice.pointer_contexts.is_empty()) {
            let tried = choice.targets.map(|symbol| symbol != Symbol::NONE);
            let hit = choice.targets.map(|symbol| symbol == outcome.symbol);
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
            if let Some(stats) = self.cues.write_at(cue, error.abs() > MIN_CANDIDATE_ERROR) {
                stats.learn(error);
            }
        }
        self.learn_sources(choice, error);
        let flags = &mut self.flags[..];
        for &(candidate, flag) in &choice.flags {
            flags[flag.index()].step(error(candidate), FLAG_RATE);
        }
        if !choice.facts.is_empty() {
            let rate = if choice.is_of_sensors { SENSOR_FACT_RATE } else { FACT_RATE };
            self.facts.learn(choice, error, MIN_ERROR, rate);
        }
    }

    fn learn_sources(&mut self, choice: &Choice, error: impl Fn(Candidate) -> f32) {
        let mut selected = self.selected.write_at(choice.selector, self.updates >= SELECTED_AFTER);
        self.updates = self.updates.saturating_add(1);
        let shared = &mut self.shared[..];
        for source in &choice.sources {
            let gradient = choice.gradient(source, &error);
            shared[usize::from(source.number) * LEVELS + usize::from(source.level)].step(gradient, SHARED_RATE);
            if let Some(selected) = &mut selected {
                selected[usize::from(source.number)].step(gradient, SELECTED_RATE);
            }
        }
    }
}
