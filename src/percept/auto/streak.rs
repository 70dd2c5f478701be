//! A cache for choices that always go the same way, which in most streams are many.

use super::argument::{Pointer, Targets, pointers_to};
use super::mixer::Outcome;
use crate::percept::symbol::Symbol;
use serde::{Deserialize, Serialize};

/// The bit of `Streak::always_right` that stands for the same symbol every time.
const SAME_SYMBOL: u32 = 1 << Pointer::COUNT;
/// How often in a row an answer must be right before it is given without scoring.
const FIRST_LENGTH: u32 = 24;

/// The ways of answering that have been right on every recent occasion in one context.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Streak {
    symbol: Symbol,
    /// A bit for each pointer, and [`SAME_SYMBOL`].
    always_right: u32,
    length: u16,
    /// How many long streaks have broken.
    breaks: u8,
}

/// An answer that is given without scoring.
#[derive(Clone, Copy)]
pub struct CachedAnswer {
    pub symbol: Symbol,
    /// The probability that it is wrong.
    pub error_rate: f32,
}

impl Streak {
    /// The answer, if the streak is long enough and all the ways that were always right agree on it.
    #[inline]
    pub fn cached_answer(&self, targets: &Targets) -> Option<CachedAnswer> {
        if u32::from(self.length) < self.length_needed() {
            return None;
        }
        let symbol = targets.get(self.always_right.trailing_zeros() as usize).copied().unwrap_or(self.symbol);
        let agreed = symbol != Symbol::NONE && self.always_right & !self.ways_to(symbol, targets) == 0;
        agreed.then(|| CachedAnswer { symbol, error_rate: 0.5 / f32::from(self.length) })
    }

    #[inline]
    pub fn learn(&mut self, targets: &Targets, outcome: Outcome) {
        let symbol = outcome.foreseeable();
        let right = self.ways_to(symbol, targets);
        if self.always_right & right != 0 {
            self.always_right &= right;
            self.length = self.length.saturating_add(1);
        } else {
            let breaks = self.breaks + u8::from(u32::from(self.length) >= self.length_needed());
            *self = Self { symbol, always_right: right | SAME_SYMBOL, length: 0, breaks };
        }
    }

    pub fn symbol(&self) -> Symbol {
        self.symbol
    }

    /// Each break makes it harder to trust again, so a rare but regular exception is left to the mixer.
    fn length_needed(&self) -> u32 {
        FIRST_LENGTH << (2 * self.breaks)
    }

    #[inline]
    fn ways_to(&self, symbol: Symbol, targets: &Targets) -> u32 {
        pointers_to(symbol, targets) | if self.symbol == symbol { SAME_SYMBOL } else { 0 }
    }
}
