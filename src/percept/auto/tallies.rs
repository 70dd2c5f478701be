//! The statistics kept for one context. Each turns into four features of a candidate.

use super::weight::{TINY, Weight, rough_log2};
use crate::bit_set::members;
use crate::percept::symbol::Symbol;
use serde::{Deserialize, Serialize};
use wide::f32x4;

const WAYS: usize = 8;
/// Counts are fixed-point numbers; this is one occurrence in the slow count.
const ONE: u16 = 256;
/// The fast count of a symbol that has come every time.
const FULL: f32 = 32768.0;
/// The share of a count that survives each later occurrence of its context.
const SLOW_KEPT: f32 = 0.99;
const FAST_KEPT: f32 = 0.52;
const CUE_KEPT: f32 = 0.97;
const POINTER_KEPT: f32 = 0.988;
/// A count table is silent about a symbol with a smaller share.
const MIN_SHARE: f32 = 0.02;

/// The symbols that have followed a context, counted with a slow and a fast decay.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Counts {
    symbols: [Symbol; WAYS],
    slow: [u16; WAYS],
    fast: [u16; WAYS],
    total: f32,
}

impl Counts {
    /// Counts one occurrence of the context, and the symbols that followed it, each with whether it is new.
    #[inline]
    pub fn add(&mut self, symbols: impl Iterator<Item = (Symbol, bool)>) {
        let fade = |count: u16, kept: f32| ((u32::from(count) * u32::from((kept * 65536.0) as u16)) >> 16) as u16;
        self.slow = self.slow.map(|count| fade(count, SLOW_KEPT));
        self.fast = self.fast.map(|count| fade(count, FAST_KEPT));
        self.total = self.total * SLOW_KEPT + 1.0;
        for (symbol, is_new) in symbols.take(WAYS) {
            // A new name also counts as such, so that the table learns where new names come.
            if is_new {
                self.raise(Symbol::NEW);
            }
            self.raise(symbol);
        }
    }

    #[inline]
    fn raise(&mut self, symbol: Symbol) {
        let found = (0..WAYS).fold(0u32, |mask, way| mask | u32::from(self.symbols[way] == symbol) << way);
        let way = if found != 0 { found.trailing_zeros() as usize % WAYS } else { self.admit(symbol) };
        self.slow[way] = self.slow[way].saturating_add(ONE);
        self.fast[way] = self.fast[way].saturating_add(((1.0 - FAST_KEPT) * FULL) as u16);
    }

    fn admit(&mut self, symbol: Symbol) -> usize {
        let worth =
            |way: usize| (u32::from(self.slow[way]) + u32::from(self.fast[way] >> 7)) * WAYS as u32 + way as u32;
        let way = (0..WAYS).map(worth).min().unwrap_or_default() as usize % WAYS;
        (self.symbols[way], self.slow[way], self.fast[way]) = (symbol, 0, 0);
        way
    }

    pub fn scrub(&mut self, is_living: impl Fn(Symbol) -> bool) {
        for way in 0..WAYS {
            if !is_living(self.symbols[way]) {
                (self.symbols[way], self.slow[way], self.fast[way]) = (Symbol::NONE, 0, 0);
            }
        }
    }

    /// Tells `hear` of each symbol with a share worth mentioning, and returns how far the table can be trusted.
    #[inline]
    pub fn speak(&self, mut hear: impl FnMut(Symbol, f32x4)) -> usize {
        let least = (self.total * MIN_SHARE * f32::from(ONE)) as u16;
        let ways = (0..WAYS).fold(0u32, |mask, way| mask | u32::from(self.slow[way] > least) << way);
        let level = trust(self.total) * 2 + usize::from(ways & ways.wrapping_sub(1) == 0);
        let scale = f32x4::from([1.0 / ((self.total + 0.15) * f32::from(ONE)), 0.25, 1.5 / FULL, 0.5]);
        for way in members(ways) {
            let slow = f32::from(self.slow[way]);
            let log = rough_log2(1.0 + slow * (4.8 / f32::from(ONE)));
            hear(self.symbols[way], f32x4::from([slow, log, self.fast[way].into(), 1.0]) * scale);
        }
        level
    }
}

/// How often the candidates that carry a cue have turned out right, and the cue's own weight.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Record {
    hits: f32,
    tries: f32,
    pub weight: Weight,
}

impl Record {
    #[inline]
    pub fn add(&mut self, is_hit: bool) {
        self.hits = self.hits * CUE_KEPT + f32::from(is_hit) + TINY;
        self.tries = self.tries * CUE_KEPT + 1.0;
    }

    #[inline]
    pub fn features(&self) -> f32x4 {
        let confidence = self.tries / (self.tries + 0.5);
        rate_features(self.hits / (self.tries + 0.3), 0.5 / (self.tries + 1.0)) * confidence
    }
}

pub const POINTERS: usize = 20;

/// How often each pointer has led to the right constant in a context.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PointerRates {
    hits: [f32; POINTERS],
    tries: [f32; POINTERS],
    total: f32,
}

impl PointerRates {
    #[inline]
    pub fn add(&mut self, outcomes: &PointerOutcomes) {
        for pointer in 0..POINTERS {
            let kept = 1.0 - (1.0 - POINTER_KEPT) * outcomes.tried[pointer];
            self.hits[pointer] = self.hits[pointer] * kept + outcomes.hit[pointer] + TINY;
            self.tries[pointer] = self.tries[pointer] * kept + outcomes.tried[pointer];
        }
        self.total = self.total * POINTER_KEPT + 1.0;
    }

    #[inline]
    pub fn rates(&self) -> [f32; POINTERS] {
        std::array::from_fn(|pointer| self.hits[pointer] / (self.tries[pointer] + 0.5))
    }

    pub fn level(&self) -> usize {
        trust(self.total)
    }

    #[inline]
    pub fn features(&self, rate: f32) -> f32x4 {
        rate_features(rate, 0.5 / (self.total + 1.0))
    }
}

/// For each pointer, 1 if it led anywhere, and 1 if it led to the constant that came.
pub struct PointerOutcomes {
    pub tried: [f32; POINTERS],
    pub hit: [f32; POINTERS],
}

#[inline]
fn rate_features(rate: f32, doubt: f32) -> f32x4 {
    f32x4::from([rate * 2.0, rough_log2(rate + doubt) * 0.3, 0.8, rate * rate])
}

/// Sorts an amount of experience into four classes.
#[inline]
fn trust(seen: f32) -> usize {
    usize::from(seen >= 1.5) + usize::from(seen >= 3.5) + usize::from(seen >= 12.0)
}
