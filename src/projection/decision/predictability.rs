//! How much of a step's value can be predicted. Where that is little, as against an opponent who acts at random, a deep
//! search exploits the model's errors.

use serde::{Deserialize, Serialize};

/// In transitions.
const MEMORY: f64 = 1_000.0;
/// It is poor if predicting the step leaves more than this share of the error.
const POOR: f64 = 0.25;
/// In mean errors.
const NOISE_MARGIN: f64 = 3.0;

#[derive(Default, Serialize, Deserialize)]
pub struct Predictability {
    /// The running mean error of each guess.
    errors: RewardGuesses,
    count: f64,
}

/// The reward that would give a transition its predicted value.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct RewardGuesses {
    /// By the reward and state of a predicted step.
    pub by_step: f64,
    /// By the value of the state that it started from.
    pub by_state: f64,
}

impl Predictability {
    pub fn note(&mut self, guesses: RewardGuesses, reward: f64) {
        self.count = MEMORY.min(self.count + 1.0);
        let RewardGuesses { by_step, by_state } = &mut self.errors;
        for (error, guess) in [(by_step, guesses.by_step), (by_state, guesses.by_state)] {
            *error += ((guess - reward).abs() - *error) / self.count;
        }
    }

    /// The most that one action can seem to be worth over another by error alone.
    pub fn noise_margin(&self) -> f64 {
        NOISE_MARGIN * self.errors.by_step
    }

    pub fn is_poor(&self) -> bool {
        self.errors.by_step > POOR * self.errors.by_state
    }
}
