//! What is learned about one kind of choice, how it is consulted, and how it learns.
//!
//! Evidence has five forms. *Counts* say which symbols followed a context. *Pointers* lead to constants of the present
//! and have a hit rate per context. *Cues* are hashed facts about a candidate, with a hit rate and a weight. *Flags*
//! are facts that name no symbol, so their weights start from priors. *Facts* about the present have a weight for each
//! candidate.

use super::calibration::Calibration;
use super::choice::{Candidate, Choice, OTHER, PerCandidate, Places, Vote};
use super::facts::Facts;
use super::marginals::Marginals;
use super::tallies::{Counts, POINTERS, PointerOutcomes, PointerRates, Record};
use super::weight::{Pace, Weight, Weights};
use crate::bit_set::members;
use crate::hash::mix;
use crate::percept::symbol::Symbol;
use crate::table::{Spot, Table};
use serde::{Deserialize, Serialize};
use wide::f32x4;

/// The most sources that vote in one choice.
pub const SOURCES: usize = 16;
/// Each source has a set of weights for each degree of trust.
const LEVELS: usize = 8;
/// The cases of one flag.
pub const CASES: usize = 32;

const SELECTED_AFTER: u32 = 250;

const SHARED_PACE: Pace = Pace { rate: 0.08, damping: 2.0 };
const SELECTED_PACE: Pace = Pace { rate: 0.03, damping: 0.5 };
const FLAG_PACE: Pace = Pace { rate: 0.19, damping: 1.6 };
const CUE_PACE: Pace = Pace { rate: 0.05, damping: 0.3 };
const FACT_PACE: Pace = Pace { rate: 0.088, damping: 1.0 };
/// Sensors give many more facts, so each moves less.
const SENSOR_FACT_PACE: Pace = Pace { rate: 0.055, damping: 1.0 };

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
    shared: Vec<[Weights; LEVELS]>,
    /// Corrections to the shared weights, by a choice's selector.
    pub(super) selected: Table<[Weights; SOURCES]>,
    /// How many choices have moved the weights.
    lessons: u32,
    pub(super) flags: Vec<Weight>,
    counts: Table<Counts>,
    pointers: Table<PointerRates>,
    pub(super) cues: Table<Record>,
    pub(super) facts: Facts,
    calibration: Calibration,
    /// Made when a track first has sensors.
    marginals: Option<Box<Marginals>>,
}

impl Mixer {
    /// `sources` and `flags` are the weights to start from: four for each source, and one for each case of a flag.
    pub fn new(limit: usize, sources: impl Iterator<Item = [f32; 4]>, flags: impl Iterator<Item = f32>) -> Self {
        Self {
            shared: sources.map(|prior| [Weights::new(prior); LEVELS]).collect(),
            selected: Table::new(limit.div_ceil(32)),
            lessons: 0,
            flags: flags.map(Weight::new).collect(),
            counts: Table::new(limit),
            pointers: Table::new(limit.div_ceil(8)),
            cues: Table::new(limit),
            facts: Facts::new(limit / 2),
            calibration: Calibration::default(),
            marginals: None,
        }
    }

    /// The [`Table::census`] of each table of evidence.
    pub fn censuses(&self) -> [[usize; 2]; 4] {
        [self.counts.census(), self.pointers.census(), self.cues.census(), self.facts.census()]
    }

    pub fn scrub(&mut self, is_living: impl Fn(Symbol) -> bool) {
        self.counts.values_mut().for_each(|counts| counts.scrub(&is_living));
    }

    pub fn open<'a>(&'a self, choice: &'a mut Choice, places: &'a mut Places, selector: u64) -> Ballot<'a> {
        choice.start(selector);
        Ballot { mixer: self, selected: self.selected.get(selector), choice, places, source: 0 }
    }

    /// The weights of a source's features, with the corrections `selected` for a choice.
    #[inline]
    pub fn weights(&self, selected: Option<&[Weights; SOURCES]>, source: u8, level: usize) -> f32x4 {
        let correction = selected.map_or(f32x4::ZERO, |selected| selected[usize::from(source)].value());
        self.shared[usize::from(source)][level].value() + correction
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
        for &(context, mirrored) in &choice.contexts {
            if let Some(counts) = self.counts.write_at(context, is_worth_learning) {
                counts.add(outcomes.iter().map(|outcome| {
                    (if mirrored { outcome.symbol.opposite() } else { outcome.symbol }, outcome.is_new)
                }));
            }
        }
        if let ([outcome], false) = (outcomes, choice.pointer_contexts.is_empty()) {
            let outcomes = PointerOutcomes {
                tried: choice.pointers.map(|symbol| f32::from(symbol != Symbol::NONE)),
                hit: choice.pointers.map(|symbol| f32::from(symbol == outcome.symbol)),
            };
            for &context in &choice.pointer_contexts {
                if let Some(rates) = self.pointers.write_at(context, true) {
                    rates.add(&outcomes);
                }
            }
        }
        if is_worth_learning {
            let gain = 1.0 + SET_GAIN * (outcomes.len().min(5) - 1) as f32;
            let mut errors: PerCandidate<f32> = choice.scores.map(|probability| -gain * probability);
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
                record.add(error > 0.0);
                record.weight.step(error, CUE_PACE);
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
        let mut selected = self.selected.write_at(self.selected.spot(choice.selector), self.lessons >= SELECTED_AFTER);
        self.lessons = self.lessons.saturating_add(1);
        for vote in &choice.votes {
            let gradient = choice.gradient(vote, &error);
            self.shared[usize::from(vote.source)][usize::from(vote.level)].step(gradient, SHARED_PACE);
            if let Some(selected) = &mut selected {
                selected[usize::from(vote.source)].step(gradient, SELECTED_PACE);
            }
        }
    }
}

/// A choice while its evidence is gathered. Sources are numbered in the order that they speak, which must not vary.
pub struct Ballot<'a> {
    pub choice: &'a mut Choice,
    mixer: &'a Mixer,
    selected: Option<&'a [Weights; SOURCES]>,
    places: &'a mut Places,
    source: u8,
}

impl Ballot<'_> {
    #[inline]
    pub fn propose(&mut self, symbol: Symbol) -> Candidate {
        self.choice.propose(self.places, symbol)
    }

    /// Consults one count table per context, and proposes what they hold.
    pub fn counts<const N: usize>(&mut self, contexts: [u64; N]) {
        // Looking all of them up first lets the cache misses overlap.
        let spots: [_; N] = std::array::from_fn(|n| self.mixer.counts.spot(mix(contexts[n], self.source + n as u8)));
        spots.into_iter().for_each(|spot| self.hear_counts(spot, false));
    }

    /// Consults a count table that, if `mirrored`, reads and counts `P+` as `P-` and the reverse.
    pub fn mirrored_counts(&mut self, context: Option<u64>, mirrored: bool) {
        match context {
            Some(context) => self.hear_counts(self.mixer.counts.spot(context), mirrored),
            None => self.source += 1,
        }
    }

    #[inline]
    fn hear_counts(&mut self, context: Spot, mirrored: bool) {
        self.choice.contexts.push((context, mirrored));
        let start = self.choice.features.len();
        let level = self.mixer.counts.at(context).map_or(0, |counts| {
            counts.speak(|symbol, features| {
                let candidate = self.propose(if mirrored { symbol.opposite() } else { symbol });
                self.choice.features.push((candidate, features));
            })
        });
        self.tally(start, level);
    }

    /// Proposes where the pointers lead. For each context, a candidate's best pointer speaks for it.
    pub fn pointers<const N: usize>(&mut self, pointers: &[Symbol; POINTERS], contexts: [u64; N]) {
        self.choice.pointers = *pointers;
        let mut targets = [OTHER; POINTERS];
        let mut sets: PerCandidate<u32> = [0; 256];
        let (mut distinct, mut len) = ([OTHER; POINTERS + 1], 0);
        for (pointer, &symbol) in pointers.iter().enumerate().filter(|&(_, &symbol)| symbol != Symbol::NONE) {
            let candidate = self.propose(symbol);
            targets[pointer] = candidate;
            distinct[len] = candidate;
            len += usize::from(sets[usize::from(candidate)] == 0);
            sets[usize::from(candidate)] |= 1 << pointer;
        }
        for context in contexts {
            let context = self.mixer.pointers.spot(mix(context, self.source));
            self.choice.pointer_contexts.push(context);
            let (start, row) = (self.choice.features.len(), self.mixer.pointers.at(context));
            if let Some(row) = row {
                let mut best: PerCandidate<f32> = [0.0; 256];
                for (rate, candidate) in row.rates().into_iter().zip(targets) {
                    let best = &mut best[usize::from(candidate)];
                    *best = if rate > *best { rate } else { *best };
                }
                let features = |&candidate: &Candidate| (candidate, row.features(best[usize::from(candidate)]));
                self.choice.features.extend(distinct[..len].iter().map(features));
            }
            self.tally(start, row.map_or(0, PointerRates::level));
        }
    }

    /// One of the [`CASES`] of a flag holds for the candidate.
    #[inline]
    pub fn flag(&mut self, candidate: Candidate, flag: impl Into<usize>, case: usize) {
        debug_assert!(case < CASES);
        let index = flag.into() * CASES + case;
        self.choice.scores[usize::from(candidate)] += self.mixer.flags[index].value;
        self.choice.flags.push((candidate, index as u16));
    }

    /// Consults the cues of the contenders: `cues` holds one from each of `N` sources for each of them.
    pub fn cues<const N: usize>(&mut self, cues: &[[u64; N]]) {
        for n in 0..N {
            let start = self.choice.features.len();
            for (&candidate, cues) in self.choice.contenders.iter().zip(cues) {
                let cue = self.mixer.cues.spot(cues[n].wrapping_add(n as u64));
                self.choice.cues.push((candidate, cue));
                if let Some(record) = self.mixer.cues.at(cue) {
                    self.choice.scores[usize::from(candidate)] += record.weight.value;
                    self.choice.features.push((candidate, record.features()));
                }
            }
            self.tally(start, 0);
        }
    }

    /// Adds the weights that the choice's facts have for each contender.
    pub fn facts(&mut self) {
        self.mixer.facts.weigh(self.choice);
    }

    /// Weighs the features given since `start` as the vote of the next source.
    #[inline]
    fn tally(&mut self, start: usize, level: usize) {
        let (source, end) = (self.source, self.choice.features.len());
        self.source += 1;
        if start == end {
            return;
        }
        let weights = self.mixer.weights(self.selected, source, level);
        for &(candidate, features) in &self.choice.features[start..] {
            self.choice.scores[usize::from(candidate)] += (features * weights).reduce_add();
        }
        self.choice.votes.push(Vote { source, level: level as u8, features: start as u16..end as u16 });
    }
}
