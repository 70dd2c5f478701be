//! One choice among candidate symbols: the evidence gathered for each, and the softmax over its sum.

use super::argument::{Pointer, Targets};
use super::calibration::Calibration;
use super::priors::WEIGHTS;
use crate::math::Quad;
use crate::percept::symbol::Symbol;
use crate::table::Lookup;
use std::ops::Range;

/// A symbol's place in a choice.
pub type Candidate = u8;

/// A known name that is not a candidate, and any symbol for which there is no room.
pub const OTHER: Candidate = 0;
/// A name never seen.
pub const NEW: Candidate = 1;
const FIRST_NAMED: Candidate = 2;
const MAX_CANDIDATES: usize = 128;
/// A [`Block`] has so many times four columns.
pub const BLOCK_QUADS: usize = 4;

/// A value per candidate. It is as long as a `u8` counts, so indexing needs no check.
pub type PerCandidate<T> = [T; 256];

/// The features that one source gave, and the set of weights that applied to them.
pub struct SourceFeatures {
    /// The place of the source among those of the choice's evidence.
    pub number: u8,
    /// How far it can be trusted.
    pub level: u8,
    pub features: Range<u16>,
}

/// A count table that was consulted.
#[derive(Clone, Copy)]
pub struct CountTable {
    pub context: Lookup,
    /// Whether it sees `P+` as `P-` and the reverse.
    pub mirrored: bool,
}

/// One case of one flag.
#[derive(Clone, Copy)]
pub struct FlagCase(u16);

/// The shortlisted candidates that share a row in the table of facts, by column.
#[derive(Clone, Copy)]
pub struct Block {
    pub number: u32,
    pub members: [[Candidate; 4]; BLOCK_QUADS],
}

/// Everything that was consulted for a choice, so that learning can go back to it. It is reused to save allocations.
pub struct Choice {
    symbols: PerCandidate<Symbol>,
    len: usize,
    /// Sums of evidence, and after [`Choice::finish`] the raw probabilities that learning goes by.
    pub scores: PerCandidate<f32>,
    pub leader: Candidate,
    /// The probabilities to state: the leader's, and the others'.
    pub lead: f32,
    pub stated: PerCandidate<f32>,
    pub selector: Lookup,
    /// Whether it is among the changes of sensors, of which several may come at once.
    pub is_of_sensors: bool,
    pub sources: Vec<SourceFeatures>,
    pub features: Vec<(Candidate, Quad)>,
    pub count_tables: Vec<CountTable>,
    pub cues: Vec<(Candidate, Lookup)>,
    pub flags: Vec<(Candidate, FlagCase)>,
    pub facts: Vec<u64>,
    pub blocks: Vec<Block>,
    pub pointer_contexts: Vec<Lookup>,
    pub targets: Targets,
    /// The candidates that are near enough to the lead to get flags, cues and facts.
    pub shortlist: Vec<Candidate>,
}

/// Where each symbol stands in the choice being built. Stale entries are told by looking there, so it is never cleared.
pub struct Places(Box<[Candidate; Symbol::INDICES]>);

impl FlagCase {
    #[inline]
    pub fn new(flag: impl Into<usize>, case: usize) -> Self {
        debug_assert!(case < WEIGHTS);
        Self((flag.into() * WEIGHTS + case) as u16)
    }

    /// The place of its flag in the family.
    pub fn flag(self) -> usize {
        self.index() / WEIGHTS
    }

    /// Its place among the cases of all flags.
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

impl Choice {
    pub fn start(&mut self, selector: Lookup) {
        self.scores[..self.len + 4].fill(0.0);
        self.len = FIRST_NAMED.into();
        (self.selector, self.is_of_sensors) = (selector, false);
        self.sources.clear();
        self.features.clear();
        self.count_tables.clear();
        self.cues.clear();
        self.flags.clear();
        self.facts.clear();
        self.blocks.clear();
        self.pointer_contexts.clear();
        self.shortlist.clear();
    }

    #[inline]
    pub fn symbol(&self, candidate: Candidate) -> Symbol {
        self.symbols[usize::from(candidate)]
    }

    pub fn symbols(&self) -> &[Symbol] {
        &self.symbols[..self.len]
    }

    /// All candidates but [`OTHER`] and [`NEW`].
    pub fn named(&self) -> Range<Candidate> {
        FIRST_NAMED..self.len as Candidate
    }

    pub fn find(&self, symbol: Symbol) -> Option<Candidate> {
        self.symbols().iter().position(|&other| other == symbol).map(|place| place as Candidate)
    }

    /// Makes the symbol a candidate if it is not one. This is the hottest code of all, so it does not branch.
    #[inline]
    pub fn propose(&mut self, places: &mut Places, symbol: Symbol) -> Candidate {
        let noted = &mut places.0[symbol.index()];
        let is_there = (usize::from(*noted) < self.len) & (self.symbol(*noted) == symbol);
        let has_room = self.len < MAX_CANDIDATES;
        self.symbols[self.len % 256] = symbol;
        *noted =
            std::hint::select_unpredictable(is_there, *noted, if has_room { self.len as Candidate } else { OTHER });
        self.len += usize::from(!is_there & has_room);
        *noted
    }

    pub fn rule_out(&mut self, candidate: Candidate) {
        self.scores[usize::from(candidate)] = f32::MIN;
    }

    pub fn best_score(&self) -> f32 {
        self.scores[..self.len].iter().fold(f32::MIN, |best, &score| if score > best { score } else { best })
    }

    /// Turns the scores into probabilities.
    pub fn finish(&mut self, calibration: &Calibration) {
        let best = self.best_score();
        self.leader = self.scores.iter().position(|&score| score == best).unwrap_or_default() as Candidate;
        self.scores[self.len..self.len + 4].fill(f32::MIN);
        let mut sum = Quad::ZERO;
        let (lanes, _) = self.scores[..self.len + 3].as_chunks_mut();
        for scores in lanes.iter_mut() {
            let odds = (Quad(*scores) - best).max(-30.0).exp();
            *scores = odds.0;
            sum += odds;
        }
        let scale = 1.0 / sum.total();
        lanes.as_flattened_mut().iter_mut().for_each(|odds| *odds *= scale);

        // However far the leader is marked down, it stays ahead.
        let lead = std::mem::take(&mut self.scores[usize::from(self.leader)]);
        let correction = calibration.correction(lead).min(0.999 / (1.0 - lead + self.best_score()));
        self.scores[usize::from(self.leader)] = lead;
        for (stated, raw) in self.stated[..self.len].iter_mut().zip(&self.scores) {
            *stated = raw * correction;
        }
        self.lead = 1.0 - (1.0 - lead) * correction;
    }

    #[inline]
    pub fn features_of(&self, source: &SourceFeatures) -> &[(Candidate, Quad)] {
        &self.features[source.features.start.into()..source.features.end.into()]
    }

    /// Which way the weights of a source should move, given each candidate's error.
    #[inline]
    pub fn gradient(&self, source: &SourceFeatures, error: impl Fn(Candidate) -> f32) -> Quad {
        self.features_of(source)
            .iter()
            .fold(Quad::ZERO, |sum, &(candidate, features)| sum + features * error(candidate))
    }

    /// The probability to state for a candidate, once the choice is finished.
    #[inline]
    pub fn probability(&self, candidate: Candidate) -> f32 {
        if candidate == self.leader { self.lead } else { self.stated[usize::from(candidate)] }
    }
}

impl Default for Choice {
    fn default() -> Self {
        let mut symbols = [Symbol::NONE; 256];
        (symbols[usize::from(OTHER)], symbols[usize::from(NEW)]) = (Symbol::OTHER, Symbol::NEW);
        Self {
            symbols,
            len: FIRST_NAMED.into(),
            scores: [0.0; 256],
            leader: OTHER,
            lead: 0.0,
            stated: [0.0; 256],
            selector: Lookup::default(),
            is_of_sensors: false,
            sources: Vec::new(),
            features: Vec::new(),
            count_tables: Vec::new(),
            cues: Vec::new(),
            flags: Vec::new(),
            facts: Vec::new(),
            blocks: Vec::new(),
            pointer_contexts: Vec::new(),
            targets: [Symbol::NONE; Pointer::COUNT],
            shortlist: Vec::new(),
        }
    }
}

impl Default for Places {
    /// Large, but only the pages of slots in use are ever touched.
    fn default() -> Self {
        let mut places = vec![OTHER; Symbol::INDICES];
        places[Symbol::NEW.index()] = NEW;
        Self(places.try_into().expect("the length is that of the array"))
    }
}
