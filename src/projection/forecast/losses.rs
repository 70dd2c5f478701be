//! The experts' decaying losses for one target in one band, and the weights that follow from them.

use super::expert::{Expert, PerExpert, Weights};
use serde::{Deserialize, Serialize};

/// In trials.
pub const HALF_LIFE: f64 = 60.0;
/// One trial adds to a loss at most about so many times the whole of the best expert's.
pub const ERROR_CAP: f64 = 10.0;
/// An expert's weight falls with this power of its loss.
const SHARPNESS: f64 = 16.0;
/// An expert is far behind if it has so many times the best one's loss,
const FAR_BEHIND: f64 = 3.0;
/// after at least so many trials.
const TRIALS_TO_FALL_BEHIND: u32 = 12;
/// Within a simulation, precedents are searched only for a target whose loss is so many times greater without them.
const WORTH_A_SEARCH: f64 = 1.1;
/// There a target gets a surface of its own only if its loss is so many times greater with that of its group.
const WORTH_A_SURFACE: f64 = 1.1;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ExpertLosses {
    trials: u32,
    losses: PerExpert<f64>,
}

impl ExpertLosses {
    pub fn trials(&self) -> u32 {
        self.trials
    }

    /// Takes each expert's error in a trial. One that was not asked keeps its distance from the best.
    pub fn add(&mut self, errors: PerExpert<Option<f64>>) {
        self.trials = self.trials.saturating_add(1);
        // Early trials are of experts that knew less than they do now.
        let decay = 0.5_f64.powf(HALF_LIFE.min(1.0 + f64::from(self.trials) / 4.0).recip());
        // Uncapped, one outlier would hide for a long time which is better.
        let (least, best) = (errors.values().flatten().copied().fold(f64::MAX, f64::min), self.least(|_| true));
        let usual = if best > 0.0 { best } else { least };
        let share = (ERROR_CAP * usual / least).min(1.0);
        let most = Some(ERROR_CAP * usual.max(share * least)).filter(|&most| most > 0.0).unwrap_or(f64::MAX);
        let after = |loss: f64, error: f64| loss * decay + (share * error).min(most);
        let leader = self.best(Expert::is_direct);
        let growth = errors[leader].map_or(1.0, |error| after(self.losses[leader], error) / self.losses[leader]);
        let growth = if growth.is_finite() { growth } else { 1.0 };
        for expert in Expert::all() {
            let loss = &mut self.losses[expert];
            *loss = errors[expert].map_or(*loss * growth, |error| after(*loss, error));
        }
    }

    /// Such an expert is tested and trained less often.
    pub fn is_far_behind(&self, expert: Expert) -> bool {
        self.trials >= TRIALS_TO_FALL_BEHIND && self.losses[expert] > FAR_BEHIND * self.least(Expert::is_direct)
    }

    /// The weights of a blend of some of the experts.
    pub fn weights(&self, is_allowed: impl Fn(Expert) -> bool) -> Weights {
        let (least, sharpness) = (self.least(&is_allowed), SHARPNESS.min(2.0 + f64::from(self.trials) / 2.0) as i32);
        let weights = Weights::from_fn(|expert| {
            let ratio = (least + 1e-300) / (self.losses[expert] + 1e-300);
            if is_allowed(expert) { ratio.max(1e-2).powi(sharpness) as f32 } else { 0.0 }
        });
        let total = weights.values().sum::<f32>();
        let is_kept = |expert: Expert| weights[expert] >= (expert.least_weight() * total).min(1.0);
        let weights = Weights::from_fn(|expert| if is_kept(expert) { weights[expert] } else { 0.0 });
        let total = weights.values().sum::<f32>();
        Weights::from_fn(|expert| weights[expert] / total)
    }

    /// The surface that best suits those of a group that search for precedents within a simulation.
    pub fn common_surface<'a>(group: impl Iterator<Item = &'a Self>) -> Expert {
        let mut products = Self { trials: 0, losses: PerExpert::from_fn(|_| 1.0) };
        for member in group.filter(|member| member.is_worth_a_search()) {
            let least = member.least(Expert::is_direct) + 1e-300;
            Expert::all().for_each(|expert| products.losses[expert] *= (member.losses[expert] / least).min(100.0));
        }
        products.best(Expert::is_surface)
    }

    /// The weights for the later steps of a simulation. Those are many, so costly experts that add little are left out.
    pub fn cheap_weights(&self, common_surface: Expert) -> Weights {
        let own = self.best(Expert::is_surface);
        let is_suited = self.losses[common_surface] <= WORTH_A_SURFACE * self.losses[own];
        let (surface, may_search) = (if is_suited { common_surface } else { own }, self.is_worth_a_search());
        self.weights(|expert| {
            expert.is_direct() && (may_search || !expert.searches()) && (expert == surface || !expert.is_surface())
        })
    }

    fn is_worth_a_search(&self) -> bool {
        self.least(|expert| expert.is_direct() && !expert.searches()) > WORTH_A_SEARCH * self.least(Expert::searches)
    }

    fn best(&self, is_allowed: impl Fn(Expert) -> bool) -> Expert {
        let allowed = Expert::all().filter(|&expert| is_allowed(expert));
        allowed.min_by(|&a, &b| self.losses[a].total_cmp(&self.losses[b])).unwrap_or(Expert::NoChange)
    }

    fn least(&self, is_allowed: impl Fn(Expert) -> bool) -> f64 {
        let losses = Expert::all().filter(|&expert| is_allowed(expert)).map(|expert| self.losses[expert]);
        losses.fold(f64::MAX, |least, loss| if loss < least { loss } else { least })
    }
}
