//! A short cut past choices that always go the same way, which in most streams are many.

use super::mixer::Outcome;
use super::tallies::POINTERS;
use crate::percept::symbol::Symbol;
use serde::{Deserialize, Serialize};

/// The bit of `Habit::unfailing` that stands for the same symbol every time.
const SAME_SYMBOL: u32 = 1 << POINTERS;
/// How often in a row an answer must be right before it is given without weighing.
const FIRST_STREAK: u32 = 24;

/// The ways of answering that have been right on every recent occasion in one context.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Habit {
    symbol: Symbol,
    /// A bit for each pointer, and [`SAME_SYMBOL`].
    unfailing: u32,
    streak: u16,
    /// How many long streaks have broken.
    lapses: u8,
}

/// A habit's answer.
#[derive(Clone, Copy)]
pub struct Reflex {
    pub symbol: Symbol,
    /// The probability that it is wrong.
    pub doubt: f32,
}

impl Habit {
    /// The answer, if the streak is long enough and all unfailing ways agree on it.
    #[inline]
    pub fn reflex(&self, pointers: &[Symbol; POINTERS]) -> Option<Reflex> {
        if u32::from(self.streak) < self.streak_needed() {
            return None;
        }
        let symbol = pointers.get(self.unfailing.trailing_zeros() as usize).copied().unwrap_or(self.symbol);
        let agreed = symbol != Symbol::NONE && self.unfailing & !self.ways_to(symbol, pointers) == 0;
        agreed.then(|| Reflex { symbol, doubt: 0.5 / f32::from(self.streak) })
    }

    #[inline]
    pub fn learn(&mut self, pointers: &[Symbol; POINTERS], outcome: Outcome) {
        let symbol = outcome.foreseeable();
        let right = self.ways_to(symbol, pointers);
        if self.unfailing & right != 0 {
            self.unfailing &= right;
            self.streak = self.streak.saturating_add(1);
        } else {
            let lapses = self.lapses + u8::from(u32::from(self.streak) >= self.streak_needed());
            *self = Self { symbol, unfailing: right | SAME_SYMBOL, streak: 0, lapses };
        }
    }

    pub fn symbol(&self) -> Symbol {
        self.symbol
    }

    /// Each lapse makes the habit harder to trust again, so a rare but regular exception is left to the mixer.
    fn streak_needed(&self) -> u32 {
        FIRST_STREAK << (2 * self.lapses)
    }

    #[inline]
    fn ways_to(&self, symbol: Symbol, pointers: &[Symbol; POINTERS]) -> u32 {
        let pointed = (0..POINTERS).fold(0, |set, n| set | u32::from(pointers[n] == symbol) << n);
        pointed | if self.symbol == symbol { SAME_SYMBOL } else { 0 }
    }
}
