//! Gathering the evidence for one choice.

use super::choice::{Candidate, Choice, OTHER, PerCandidate, Places, Vote};
use super::mixer::{CASES, Mixer, SOURCES};
use super::tallies::{POINTERS, PointerRates};
use super::weight::Weights;
use crate::hash::mix;
use crate::percept::symbol::Symbol;
use crate::table::Spot;

/// A choice while its evidence is gathered. Sources are numbered in the order that they speak, which must not vary.
pub struct Ballot<'a> {
    pub choice: &'a mut Choice,
    mixer: &'a Mixer,
    selected: Option<&'a [Weights; SOURCES]>,
    places: &'a mut Places,
    source: u8,
}

impl<'a> Ballot<'a> {
    /// `selector` chooses the corrections to the mixer's weights.
    pub fn open(mixer: &'a Mixer, choice: &'a mut Choice, places: &'a mut Places, selector: u64) -> Self {
        choice.start(mixer.selected.spot(selector));
        Self { mixer, selected: mixer.selected.at(choice.selector), choice, places, source: 0 }
    }

    #[inline]
    pub fn propose(&mut self, symbol: Symbol) -> Candidate {
        self.choice.propose(self.places, symbol)
    }

    /// Consults one count table per context, and proposes what they hold. A source with no context is silent.
    #[inline]
    pub fn counts<const N: usize>(&mut self, contexts: [Option<u64>; N]) {
        // Looking all of them up first lets the cache misses overlap.
        let spot = |n: usize| Some(self.mixer.counts.spot(mix(contexts[n]?, self.source + n as u8)));
        let spots: [_; N] = std::array::from_fn(spot);
        spots.into_iter().for_each(|spot| self.hear_counts(spot, false));
    }

    /// Consults a count table that, if `mirrored`, reads and counts `P+` as `P-` and the reverse.
    pub fn mirrored_counts(&mut self, context: Option<u64>, mirrored: bool) {
        self.hear_counts(context.map(|context| self.mixer.counts.spot(context)), mirrored);
    }

    #[inline]
    fn hear_counts(&mut self, context: Option<Spot>, mirrored: bool) {
        let Some(context) = context else { return self.source += 1 };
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
        self.flags(candidate, [(flag, case)]);
    }

    /// The same for several flags.
    #[inline]
    pub fn flags<const N: usize>(&mut self, candidate: Candidate, cases: [(impl Into<usize>, usize); N]) {
        let indices = cases.map(|(flag, case)| flag.into() * CASES + case);
        self.choice.scores[usize::from(candidate)] +=
            indices.iter().map(|&index| self.mixer.flags[index].value).sum::<f32>();
        self.choice.flags.extend(indices.iter().map(|&index| (candidate, index as u16)));
    }

    /// Makes the candidate a contender, with a cue from each source of cues.
    #[inline]
    pub fn contend<const N: usize>(&mut self, candidate: Candidate, cues: [u64; N]) {
        self.choice.contenders.push(candidate);
        let spot = |(cue, source): (u64, u64)| (candidate, self.mixer.cues.spot(cue.wrapping_add(source)));
        self.choice.cues.extend(cues.into_iter().zip(0..N as u64).map(spot));
    }

    /// Weighs the cues of the contenders, who each have so many.
    pub fn hear_cues(&mut self, sources: usize) {
        for source in 0..sources {
            let start = self.choice.features.len();
            for cues in self.choice.cues.chunks_exact(sources) {
                let (candidate, cue) = cues[source];
                if let Some(record) = self.mixer.cues.at(cue) {
                    self.choice.scores[usize::from(candidate)] += record.weight;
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
            self.choice.scores[usize::from(candidate)] += (features * weights).total();
        }
        self.choice.votes.push(Vote { source, level: level as u8, features: start as u16..end as u16 });
    }
}
