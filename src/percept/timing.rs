//! How long it takes until a predicted percept comes.

use super::symbol::Symbol;
use crate::clock::LONGEST_GAP;
use crate::hash::key;
use crate::table::Table;
use serde::{Deserialize, Serialize};
use std::time::Duration;

const SAMPLES: usize = 8;

/// The last few pauses, in seconds. Their median follows drift and ignores a wild time.
#[derive(Serialize, Deserialize)]
struct Pauses {
    /// Padded with infinity.
    newest_first: [f32; SAMPLES],
    len: u8,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Timing {
    /// By pair of consecutive predicates, and by the later one alone.
    pauses: Table<Pauses>,
}

impl Timing {
    pub fn set_limit(&mut self, limit: usize) {
        self.pauses.set_limit(limit);
    }

    pub fn record(&mut self, last: Symbol, next: Symbol, pause: Duration) {
        if pause > LONGEST_GAP {
            return;
        }
        for context in contexts(last, next) {
            let pauses = self.pauses.write(context);
            pauses.newest_first.copy_within(..SAMPLES - 1, 1);
            pauses.newest_first[0] = pause.as_secs_f32();
            pauses.len = (pauses.len + 1).min(SAMPLES as u8);
        }
    }

    /// The usual seconds from `last` to `next`; none for the first percept of a track.
    pub fn eta(&self, last: Symbol, next: Symbol) -> Option<f32> {
        if last == Symbol::NONE {
            return None;
        }
        self.find(last, next).map(Pauses::median)
    }

    /// One of the recent pauses from `last` to `next`, chosen by a random number from 0 to below 1.
    pub fn draw(&self, last: Symbol, next: Symbol, uniform: f32) -> f32 {
        self.find(last, next).map_or(0.0, |pauses| pauses.newest_first[(uniform * f32::from(pauses.len)) as usize])
    }

    fn find(&self, last: Symbol, next: Symbol) -> Option<&Pauses> {
        contexts(last, next).into_iter().find_map(|context| self.pauses.get(context))
    }
}

impl Pauses {
    /// The largest sample with fewer than half of them below it. Counting is quicker than sorting so few.
    fn median(&self) -> f32 {
        let is_low = |&sample: &f32| {
            let below: u32 = self.newest_first.iter().map(|&other| u32::from(other < sample)).sum();
            below * 2 < self.len.into()
        };
        self.newest_first.map(|sample| if is_low(&sample) { sample } else { 0.0 }).into_iter().fold(0.0, f32::max)
    }
}

impl Default for Pauses {
    fn default() -> Self {
        Self { newest_first: [f32::INFINITY; SAMPLES], len: 0 }
    }
}

fn contexts(last: Symbol, next: Symbol) -> [u64; 2] {
    [key!(next, last), key!(next)]
}
