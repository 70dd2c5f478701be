//! The experts' fading losses for one target in one band, and the weights that follow from them.

use super::projector::{Weights, expert};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// In trials.
pub const HALF_LIFE: f64 = 60.0;
/// One trial adds to a loss at most about so many times the whole of the best expert's.
pub const SURPRISE: f64 = 10.0;
/// An expert's weight falls with this power of its loss.
const SHARPNESS: f64 = 16.0;
/// An expert with less of the weight than this is not asked. The second is for those that cost most.
const LEAST_WEIGHTS: (f32, f32) = (0.04, 0.14);
/// After so many trials, an expert with so many times the best one's loss is far behind.
const FAR_BEHIND: (u32, f64) = (12, 3.0);
/// Within a simulation, precedents are searched only for a target that misses so many times more without them.
const WORTH_A_SEARCH: f64 = 1.1;
/// There a target gets a surface of its own only if it misses so many times more with that of its group.
const WORTH_A_SURFACE: f64 = 1.1;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Standings {
    pub trials: u32,
    losses: [f64; expert::COUNT],
}

impl Standings {
    /// Takes each expert's miss in a trial. One that was not asked keeps its distance from the best.
    pub fn add(&mut self, misses: [Option<f64>; expert::COUNT]) {
        self.trials = self.trials.saturating_add(1);
        // Early trials are of experts that knew less than they do now.
        let fading = 0.5_f64.powf(HALF_LIFE.min(1.0 + f64::from(self.trials) / 4.0).recip());
        // One wild outcome would hide for ages who is better.
        let (least, best) = (misses.into_iter().flatten().fold(f64::MAX, f64::min), self.least(0..expert::COUNT));
        let usual = if best > 0.0 { best } else { least };
        let share = (SURPRISE * usual / least).min(1.0);
        let most = Some(SURPRISE * usual.max(share * least)).filter(|&most| most > 0.0).unwrap_or(f64::MAX);
        let after = |loss: f64, miss: f64| loss * fading + (share * miss).min(most);
        let leader = self.best(0..expert::SIMULATION);
        let growth = misses[leader].map_or(1.0, |miss| after(self.losses[leader], miss) / self.losses[leader]);
        let growth = if growth.is_finite() { growth } else { 1.0 };
        for (loss, miss) in self.losses.iter_mut().zip(misses) {
            *loss = miss.map_or(*loss * growth, |miss| after(*loss, miss));
        }
    }

    /// Such an expert is tested and taught less often.
    pub fn is_far_behind(&self, expert: usize) -> bool {
        self.trials >= FAR_BEHIND.0 && self.losses[expert] > FAR_BEHIND.1 * self.least(0..expert::SIMULATION)
    }

    /// The weights of those experts that may be asked.
    pub fn shares(&self, is_asked: impl Fn(usize) -> bool) -> Weights {
        let asked = (0..expert::COUNT).filter(|&expert| is_asked(expert));
        let least = asked.map(|expert| self.losses[expert]).fold(f64::MAX, f64::min);
        let sharpness = SHARPNESS.min(2.0 + f64::from(self.trials) / 2.0) as i32;
        let weight = |expert: usize| {
            let ratio = (least + 1e-300) / (self.losses[expert] + 1e-300);
            if is_asked(expert) { ratio.max(1e-2).powi(sharpness) as f32 } else { 0.0 }
        };
        let weights: Weights = std::array::from_fn(weight);
        let total = weights.iter().sum::<f32>();
        let floor = |expert| if expert < expert::KERNEL { LEAST_WEIGHTS.0 } else { LEAST_WEIGHTS.1 };
        let is_kept = |expert| weights[expert] >= (floor(expert) * total).min(1.0);
        let weights: Weights = std::array::from_fn(|expert| if is_kept(expert) { weights[expert] } else { 0.0 });
        let total = weights.iter().sum::<f32>();
        weights.map(|weight| weight / total)
    }

    /// The surface that best suits those of a group that search for precedents within a simulation.
    pub fn common_surface<'a>(group: impl Iterator<Item = &'a Self>) -> usize {
        let mut products = Self { trials: 0, losses: [1.0; expert::COUNT] };
        for member in group.filter(|member| member.is_worth_a_search()) {
            let least = member.least(0..expert::SIMULATION) + 1e-300;
            for (product, loss) in products.losses.iter_mut().zip(member.losses) {
                *product *= (loss / least).min(100.0);
            }
        }
        products.best(expert::KERNEL..expert::SIMULATION)
    }

    /// The weights for the later steps of a simulation, which are many, and so spare what adds little.
    pub fn thrifty_shares(&self, common_surface: usize) -> Weights {
        let own = self.best(expert::KERNEL..expert::SIMULATION);
        let is_suited = self.losses[common_surface] <= WORTH_A_SURFACE * self.losses[own];
        let (surface, searches) = (if is_suited { common_surface } else { own }, self.is_worth_a_search());
        self.shares(|expert| expert < expert::MEDIAN || searches && (expert < expert::KERNEL || expert == surface))
    }

    fn is_worth_a_search(&self) -> bool {
        self.least(0..expert::MEDIAN) > WORTH_A_SEARCH * self.least(expert::MEDIAN..expert::SIMULATION)
    }

    fn best(&self, experts: Range<usize>) -> usize {
        experts.min_by(|&a, &b| self.losses[a].total_cmp(&self.losses[b])).unwrap_or_default()
    }

    fn least(&self, experts: Range<usize>) -> f64 {
        self.losses[experts].iter().fold(f64::MAX, |least, &loss| if loss < least { loss } else { least })
    }
}
