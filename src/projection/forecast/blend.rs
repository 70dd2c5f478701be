//! The blend of the experts for one target in one band: their weights, and how far off it has been.

use super::expert::{Expert, PerExpert, Weights};
use super::losses::{ERROR_CAP, ExpertLosses, HALF_LIFE};
use super::recent_errors::RecentErrors;
use crate::projection::question::Method;
use crate::projection::settings::ProjectorKind;
use serde::{Deserialize, Serialize};

/// An expert that is far behind has a part in one of so many cases and trials.
pub const FAR_BEHIND_ONE_IN: u8 = 4;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Blend {
    losses: ExpertLosses,
    auto: Weights,
    direct: Weights,
    /// In the first band, the weights for the later steps of a simulation.
    later_steps: Option<Weights>,
    /// In units of the volatility at their time.
    errors: PerUnit<MethodErrors>,
    /// The running mean error of `auto`.
    mean_error: f64,
}

/// Which experts a blend can have.
#[derive(Clone, Copy)]
pub struct Scope {
    pub kind: ProjectorKind,
    /// There, all methods are the same.
    pub is_first_band: bool,
}

/// What a step ahead is measured by. On an uneven track, the time at which a frame comes is a further unknown.
#[derive(Clone, Copy)]
pub enum StepUnit {
    Frames,
    Seconds,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct PerUnit<T> {
    pub frames: T,
    pub seconds: T,
}

/// What came of one test for one target.
pub struct Trial<'a> {
    pub scores: &'a Scores,
    /// The real change at the band's last step.
    pub change: PerUnit<f64>,
    pub volatility: f64,
    pub spread: f64,
}

/// None for an expert that was not asked.
pub type Scores = PerExpert<Option<Score>>;

/// How one expert did in one trial.
#[derive(Clone, Copy)]
pub struct Score {
    /// At the band's last step.
    guess: f64,
    /// Over all its steps: by the last alone, a cycle of that length would favour the guess that nothing changes.
    error: f64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct MethodErrors {
    auto: RecentErrors,
    simulation: RecentErrors,
    direct: RecentErrors,
}

impl Blend {
    pub fn trials(&self) -> u32 {
        self.losses.trials()
    }

    /// Of `auto`; none until it has been tested.
    pub fn mean_error(&self) -> Option<f64> {
        (self.trials() > 0).then_some(self.mean_error)
    }

    pub fn weights(&self, method: Method, Scope { kind, is_first_band }: Scope) -> Weights {
        match (if is_first_band { Method::Direct } else { method }, kind) {
            (Method::Simulation, _) => Weights::only(Expert::Simulation),
            (Method::Auto, _) if self.trials() == 0 => Weights::only(Expert::Simulation),
            (Method::Auto, _) => self.auto,
            (Method::Direct, ProjectorKind::Trees) => Weights::only(Expert::TreeLeaf),
            (Method::Direct, _) if self.trials() == 0 => Weights::only(Expert::MedianOfFew),
            (Method::Direct, _) => self.direct,
        }
    }

    /// For the later steps of a simulation.
    pub fn later_weights(&self, scope: Scope) -> Weights {
        self.later_steps.unwrap_or_else(|| self.weights(Method::Direct, scope))
    }

    /// Whether an expert has a part in any method's blend, or is near to having one.
    pub fn needs(&self, expert: Expert) -> bool {
        self.auto.asks(expert) || self.direct.asks(expert) || !self.losses.is_far_behind(expert)
    }

    /// Half the width of an interval, in units of volatility; none until it has been measured.
    pub fn margin(&self, unit: StepUnit, method: Method, scope: Scope) -> Option<f64> {
        let errors = match unit {
            StepUnit::Frames => &self.errors.frames,
            StepUnit::Seconds => &self.errors.seconds,
        };
        match if scope.is_first_band { Method::Auto } else { method } {
            Method::Auto => errors.auto.margin(),
            Method::Simulation => errors.simulation.margin(),
            Method::Direct => errors.direct.margin(),
        }
    }

    pub fn add(&mut self, trial: &Trial, scope: Scope) {
        self.note_errors(trial, scope);
        self.losses.add(PerExpert::from_fn(|expert| Some(trial.scores[expert]?.error)));
        let is_direct =
            |expert: Expert| scope.kind == ProjectorKind::Blend && expert.is_direct() || expert == Expert::TreeLeaf;
        self.direct = self.losses.weights(is_direct);
        self.auto = if scope.is_first_band {
            self.direct
        } else {
            self.losses.weights(|expert| is_direct(expert) || expert == Expert::Simulation)
        };
    }

    /// Works out the [later weights](Self::later_weights) of targets that share their precedents.
    pub fn update_later_weights(group: &mut [Self]) {
        let surface = ExpertLosses::common_surface(group.iter().map(|blend| &blend.losses));
        for blend in group.iter_mut().filter(|blend| blend.trials() > 0) {
            blend.later_steps = Some(blend.losses.cheap_weights(surface));
        }
    }

    /// Those of each method, by the weights that it had before the trial.
    fn note_errors(&mut self, trial: &Trial, scope: Scope) {
        let [auto, simulation, direct] = [Method::Auto, Method::Simulation, Method::Direct].map(|method| {
            let weights = self.weights(method, scope);
            let weighted = weights.values().zip(trial.scores.values());
            weighted.filter_map(|(&weight, score)| Some(f64::from(weight) * score.as_ref()?.guess)).sum::<f64>()
        });
        let PerUnit { frames, seconds } = &mut self.errors;
        for (errors, change) in [(frames, trial.change.frames), (seconds, trial.change.seconds)] {
            let error = |guess: f64| (guess - change).abs() / trial.volatility;
            errors.auto.note(error(auto));
            if !scope.is_first_band {
                errors.simulation.note(error(simulation));
                errors.direct.note(error(direct));
            }
        }
        let error = (auto - trial.change.seconds).abs().min(trial.spread * ERROR_CAP);
        self.mean_error += (error - self.mean_error) / (f64::from(self.trials()) + 1.0).min(HALF_LIFE);
    }
}

impl Score {
    pub fn new(guesses: &[f64], outcomes: &[f64]) -> Self {
        let errors = guesses.iter().zip(outcomes).map(|(guess, outcome)| (guess - outcome).abs());
        Self { guess: guesses[guesses.len() - 1], error: errors.filter(|error| !error.is_nan()).sum() }
    }
}
