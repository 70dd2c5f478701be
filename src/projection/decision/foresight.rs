//! How much of what a step turns out to be worth can be foreseen. Where that is little, as against a foe who acts by
//! chance, a long search only finds the line on which the errors are kindest.

use super::experience::Experience;
use super::values::DISCOUNT;
use serde::{Deserialize, Serialize};

/// In moves.
const MEMORY: f64 = 1_000.0;
/// With more than this share unforeseen, it is poor.
const UNFORESEEN: f64 = 0.25;

/// The fading sums of the misses of each of the [`Guesses`].
#[derive(Default, Serialize, Deserialize)]
pub struct Foresight(Guesses);

/// The reward at which a move would be worth what was imagined of it, and what its state was worth before it.
pub type Guesses = [f64; 2];

impl Foresight {
    pub fn note(&mut self, guesses: Guesses, reward: f64) {
        for (sum, guess) in self.0.iter_mut().zip(guesses) {
            *sum += (guess - reward).abs() - *sum / MEMORY;
        }
    }

    pub fn is_poor(&self) -> bool {
        self.0[0] > UNFORESEEN * self.0[1]
    }
}

impl Experience {
    /// For a move from a state of some worth, which was imagined to earn a reward on its way to a row.
    pub fn guesses(&self, worth: f64, (reward, imagined): (f64, &[f64]), reached: &[f64]) -> Guesses {
        let later = DISCOUNT * self.worth(reached);
        [reward + DISCOUNT * self.worth(imagined) - later, worth - later]
    }
}
