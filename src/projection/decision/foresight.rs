//! How much of what a step turns out to be worth can be foreseen. Where that is little, as against a foe who acts by
//! chance, a long search only finds the line on which the errors are kindest.

use super::experience::Experience;
use super::values::DISCOUNT;
use serde::{Deserialize, Serialize};

/// In moves.
const MEMORY: f64 = 1_000.0;
/// With more than this share unforeseen, it is poor.
const UNFORESEEN: f64 = 0.25;
/// In mean misses.
const DOUBT: f64 = 3.0;

#[derive(Default, Serialize, Deserialize)]
pub struct Foresight {
    /// The running mean miss of each guess.
    misses: Guesses,
    count: f64,
}

/// The reward at which a move would be worth what was imagined of it, and what its state was worth before it.
pub type Guesses = [f64; 2];

impl Foresight {
    pub fn note(&mut self, guesses: Guesses, reward: f64) {
        self.count = MEMORY.min(self.count + 1.0);
        for (miss, guess) in self.misses.iter_mut().zip(guesses) {
            *miss += ((guess - reward).abs() - *miss) / self.count;
        }
    }

    /// The most that one action can seem to be worth over another by error alone.
    pub fn doubt(&self) -> f64 {
        DOUBT * self.misses[0]
    }

    pub fn is_poor(&self) -> bool {
        self.misses[0] > UNFORESEEN * self.misses[1]
    }
}

impl Experience {
    /// For a move from a state of some worth, which was imagined to earn a reward on its way to a row.
    pub fn guesses(&self, worth: f64, (reward, imagined): (f64, &[f64]), reached: &[f64]) -> Guesses {
        let later = DISCOUNT * self.worth(reached);
        [reward + DISCOUNT * self.worth(imagined) - later, worth - later]
    }
}
