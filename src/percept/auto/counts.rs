//! The symbols that have followed a context. Each turns into four features of a candidate.

use super::hit_rates::{decay, trust};
use crate::bit_set::members;
use crate::math::{Quad, rough_log2};
use crate::percept::symbol::Symbol;
use serde::{Deserialize, Serialize};

const FEW: usize = 2;
const MANY: usize = 8;
/// Counts are fixed-point numbers; this is one occurrence in the slow count.
const ONE: u16 = 256;
/// The fast count of a symbol that has come every time.
const FULL: f32 = 32768.0;
/// The share of a count that survives each later occurrence of its context.
const SLOW_KEPT: f32 = 0.99;
const FAST_KEPT: f32 = 0.52;
/// A count table gives no features to a symbol with a smaller share.
const MIN_SHARE: f32 = 0.015;

/// Most contexts are only ever followed by a symbol or two, and so take little room.
#[derive(Clone, Serialize, Deserialize)]
pub enum Counts {
    Few(Ways<FEW>),
    Many(Box<Ways<MANY>>),
}

/// Symbols counted with a slow and a fast decay.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound(serialize = "[Symbol; N]: Serialize, [u16; N]: Serialize"))]
#[serde(bound(deserialize = "[Symbol; N]: Deserialize<'de>, [u16; N]: Deserialize<'de>"))]
pub struct Ways<const N: usize> {
    symbols: [Symbol; N],
    slow: [u16; N],
    fast: [u16; N],
    total: f32,
}

impl Counts {
    /// Counts one occurrence of the context, and the symbols that followed it.
    #[inline]
    pub fn add(&mut self, symbols: impl Iterator<Item = Symbol>) {
        match self {
            Self::Few(ways) => ways.decay(),
            Self::Many(ways) => ways.decay(),
        }
        for symbol in symbols.take(MANY) {
            match self {
                Self::Many(ways) => ways.raise(symbol),
                Self::Few(ways) if ways.slow.contains(&0) || ways.symbols.contains(&symbol) => ways.raise(symbol),
                Self::Few(ways) => {
                    let mut ways = Box::new(ways.widened());
                    ways.raise(symbol);
                    *self = Self::Many(ways);
                }
            }
        }
    }

    pub fn drop_forgotten(&mut self, is_known: impl Fn(Symbol) -> bool) {
        match self {
            Self::Few(ways) => ways.drop_forgotten(is_known),
            Self::Many(ways) => ways.drop_forgotten(is_known),
        }
    }

    /// Visits the features of each symbol with a share worth mentioning, and returns how far the table can be trusted.
    #[inline]
    pub fn features(&self, visit: impl FnMut(Symbol, Quad)) -> usize {
        match self {
            Self::Few(ways) => ways.features(visit),
            Self::Many(ways) => ways.features(visit),
        }
    }
}

impl Default for Counts {
    fn default() -> Self {
        Self::Few(Ways::EMPTY)
    }
}

impl<const N: usize> Ways<N> {
    const EMPTY: Self = Self { symbols: [Symbol::NONE; N], slow: [0; N], fast: [0; N], total: 0.0 };

    fn widened(&self) -> Ways<MANY> {
        let mut wide = Ways { total: self.total, ..Ways::EMPTY };
        wide.symbols[..N].copy_from_slice(&self.symbols);
        wide.slow[..N].copy_from_slice(&self.slow);
        wide.fast[..N].copy_from_slice(&self.fast);
        wide
    }

    #[inline]
    fn decay(&mut self) {
        self.slow = self.slow.map(|count| decay(count, SLOW_KEPT));
        self.fast = self.fast.map(|count| decay(count, FAST_KEPT));
        self.total = self.total * SLOW_KEPT + 1.0;
    }

    #[inline]
    fn raise(&mut self, symbol: Symbol) {
        let found = (0..N).fold(0u32, |mask, way| mask | u32::from(self.symbols[way] == symbol) << way);
        let way = if found != 0 { found.trailing_zeros() as usize % N } else { self.admit(symbol) };
        self.slow[way] = self.slow[way].saturating_add(ONE);
        self.fast[way] = self.fast[way].saturating_add(((1.0 - FAST_KEPT) * FULL) as u16);
    }

    #[inline]
    fn admit(&mut self, symbol: Symbol) -> usize {
        let worth = |way: usize| (u32::from(self.slow[way]) + u32::from(self.fast[way] >> 7)) * N as u32 + way as u32;
        let way = (0..N).map(worth).min().unwrap_or_default() as usize % N;
        (self.symbols[way], self.slow[way], self.fast[way]) = (symbol, 0, 0);
        way
    }

    fn drop_forgotten(&mut self, is_known: impl Fn(Symbol) -> bool) {
        for way in 0..N {
            if !is_known(self.symbols[way]) {
                (self.symbols[way], self.slow[way], self.fast[way]) = (Symbol::NONE, 0, 0);
            }
        }
    }

    #[inline]
    fn features(&self, mut visit: impl FnMut(Symbol, Quad)) -> usize {
        let least = (self.total * MIN_SHARE * f32::from(ONE)) as u16;
        let ways = (0..N).fold(0u32, |mask, way| mask | u32::from(self.slow[way] > least) << way);
        let scale = Quad([1.0 / ((self.total + 0.15) * f32::from(ONE)), 0.25, 1.5 / FULL, 0.5]);
        for way in members(ways) {
            let slow = f32::from(self.slow[way % N]);
            let log = rough_log2(1.0 + slow * (4.8 / f32::from(ONE)));
            visit(self.symbols[way % N], Quad([slow, log, self.fast[way % N].into(), 1.0]) * scale);
        }
        trust(self.total) * 2 + usize::from(ways & ways.wrapping_sub(1) == 0)
    }
}
