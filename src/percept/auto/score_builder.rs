//! Gathering the evidence for one choice.

use super::argument::{Pointer, Targets};
use super::choice::{Candidate, Choice, CountTable, FlagCase, OTHER, PerCandidate, Places, SourceFeatures};
use super::hit_rates::PointerRates;
use super::mixer::{Corrections, Mixer};
use crate::hash::mix;
use crate::percept::symbol::Symbol;
use crate::table::Lookup;

/// Why a candidate is unlikely. These are cases of a flag, whose weights are learned like any other.
#[derive(Clone, Copy)]
pub enum Exclusion {
    ClosesNothing,
    OpensAgain,
    FarBehind,
    RepeatsArgument,
}

/// A choice while its evidence is gathered. Sources are numbered in the order that they are added, which must be that
/// of [`Evidence`](super::evidence::Evidence).
pub struct ScoreBuilder<'a> {
    pub choice: &'a mut Choice,
    mixer: &'a Mixer,
    selected: Option<&'a Corrections>,
    places: &'a mut Places,
    source: u8,
}

impl<'a> ScoreBuilder<'a> {
    /// `selector` chooses the corrections to the mixer's weights.
    pub fn new(mixer: &'a Mixer, choice: &'a mut Choice, places: &'a mut Places, selector: u64) -> Self {
        choice.start(mixer.selected().lookup(selector));
        Self { mixer, selected: mixer.selected().at(choice.selector), choice, places, source: 0 }
    }

    #[inline]
    pub fn propose(&mut self, symbol: Symbol) -> Candidate {
        self.choice.propose(self.places, symbol)
    }

    /// Consults one count table per context, and proposes what they hold. A source with no context adds nothing.
    #[inline]
    pub fn counts<const N: usize>(&mut self, contexts: [Option<u64>; N]) {
        // Looking all of them up first lets the cache misses overlap.
        let lookup = |n: usize| Some(self.mixer.counts().lookup(mix(contexts[n]?, self.source + n as u8)));
        let lookups: [_; N] = std::array::from_fn(lookup);
        lookups.into_iter().for_each(|lookup| self.count_table(lookup, false));
    }

    /// Consults count tables that, if `mirrored`, read and count `P+` as `P-` and the reverse.
    pub fn mirrored_counts<const N: usize>(&mut self, contexts: [Option<u64>; N], mirrored: bool) {
        for context in contexts {
            self.count_table(context.map(|context| self.mixer.counts().lookup(context)), mirrored);
        }
    }

    #[inline]
    fn count_table(&mut self, context: Option<Lookup>, mirrored: bool) {
        let Some(context) = context else { return self.source += 1 };
        self.choice.count_tables.push(CountTable { context, mirrored });
        let start = self.choice.features.len();
        let level = self.mixer.counts().at(context).map_or(0, |counts| {
            counts.features(|symbol, features| {
                let candidate = self.propose(if mirrored { symbol.opposite() } else { symbol });
                self.choice.features.push((candidate, features));
            })
        });
        self.end_source(start, level);
    }

    /// Proposes where the pointers lead. For each context, a candidate's best pointer gives its features.
    pub fn pointers<const N: usize>(&mut self, targets: &Targets, contexts: [u64; N]) {
        self.choice.targets = *targets;
        let mut candidates = [OTHER; Pointer::COUNT];
        let mut sets: PerCandidate<u32> = [0; 256];
        let (mut distinct, mut len) = ([OTHER; Pointer::COUNT + 1], 0);
        for (pointer, &symbol) in targets.iter().enumerate().filter(|&(_, &symbol)| symbol != Symbol::NONE) {
            let candidate = self.propose(symbol);
            candidates[pointer] = candidate;
            distinct[len] = candidate;
            len += usize::from(sets[usize::from(candidate)] == 0);
            sets[usize::from(candidate)] |= 1 << pointer;
        }
        for context in contexts {
            let context = self.mixer.pointers().lookup(mix(context, self.source));
            self.choice.pointer_contexts.push(context);
            let (start, row) = (self.choice.features.len(), self.mixer.pointers().at(context));
            if let Some(row) = row {
                let mut best: PerCandidate<f32> = [0.0; 256];
                for (rate, candidate) in row.rates().into_iter().zip(candidates) {
                    let best = &mut best[usize::from(candidate)];
                    *best = if rate > *best { rate } else { *best };
                }
                let features = |&candidate: &Candidate| (candidate, row.features(best[usize::from(candidate)]));
                self.choice.features.extend(distinct[..len].iter().map(features));
            }
            self.end_source(start, row.map_or(0, PointerRates::level));
        }
    }

    /// One case of a flag holds for the candidate.
    #[inline]
    pub fn flag(&mut self, candidate: Candidate, flag: impl Into<usize>, case: usize) {
        self.flags(candidate, [(flag, case)]);
    }

    /// The same for several flags.
    #[inline]
    pub fn flags<const N: usize>(&mut self, candidate: Candidate, cases: [(impl Into<usize>, usize); N]) {
        let cases = cases.map(|(flag, case)| FlagCase::new(flag, case));
        self.choice.scores[usize::from(candidate)] +=
            cases.iter().map(|&case| self.mixer.flag_weight(case)).sum::<f32>();
        self.choice.flags.extend(cases.iter().map(|&case| (candidate, case)));
    }

    /// Puts the candidate on the shortlist, with a cue from each source of cues.
    #[inline]
    pub fn shortlist<const N: usize>(&mut self, candidate: Candidate, cues: [u64; N]) {
        self.choice.shortlist.push(candidate);
        // An iterator would be compiled in another codegen unit, and then not be inlined.
        let (table, mut found) = (self.mixer.cues(), [(candidate, Lookup::default()); N]);
        for source in 0..N {
            found[source].1 = table.lookup(cues[source].wrapping_add(source as u64));
        }
        self.choice.cues.extend_from_slice(&found);
    }

    /// Weighs the cues of the shortlisted candidates, which each have so many.
    pub fn cues<const N: usize>(&mut self) {
        for source in 0..N {
            let (table, weights) = (self.mixer.cues(), self.mixer.weights(self.selected, self.source, 0));
            let Choice { cues, scores, features, .. } = &mut *self.choice;
            let start = features.len();
            for cues in cues.as_chunks::<N>().0 {
                let (candidate, cue) = cues[source];
                if let Some(stats) = table.at(cue) {
                    let (score, own) = (&mut scores[usize::from(candidate)], stats.features());
                    *score = *score + stats.weight + (own * weights).total();
                    features.push((candidate, own));
                }
            }
            self.note_source(start, 0);
        }
    }

    /// Adds the weights that the choice's facts have for each shortlisted candidate.
    pub fn facts(&mut self) {
        self.mixer.facts().weigh(self.choice);
    }

    /// Weighs the features given since `start` as those of the next source.
    #[inline]
    fn end_source(&mut self, start: usize, level: usize) {
        let weights = self.mixer.weights(self.selected, self.source, level);
        let Choice { scores, features, .. } = &mut *self.choice;
        for &(candidate, features) in &features[start..] {
            scores[usize::from(candidate)] += (features * weights).total();
        }
        self.note_source(start, level);
    }

    /// Keeps the features given since `start`, which have been weighed, for learning.
    #[inline]
    fn note_source(&mut self, start: usize, level: usize) {
        let (number, end) = (self.source, self.choice.features.len());
        self.source += 1;
        if start < end {
            self.choice.sources.push(SourceFeatures { number, level: level as u8, features: start as u16..end as u16 });
        }
    }
}
