//! How each expert has done in one band, and so how far to trust it and the blend.

use super::Method;
use super::math::quantile;
use super::projector::{Weights, expert};
use super::settings::ProjectorKind;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::collections::VecDeque;

/// In trials.
const HALF_LIFE: f64 = 60.0;
/// One trial adds to a loss at most about so many times the whole of the best expert's.
const SURPRISE: f64 = 10.0;
/// An expert's weight falls with this power of its error.
const SHARPNESS: f64 = 16.0;
/// An expert with less of the weight than this is not asked. The second is for those that cost most.
const LEAST_WEIGHTS: (f32, f32) = (0.04, 0.2);
/// Intervals come from so many of the latest misses, and need a few.
const MISSES: (usize, usize) = (3, 40);
/// A little over 80%, since trials that overlap are more alike than the next will be.
const COVERAGE: f32 = 0.82;

/// The record of one target.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    trials: u32,
    losses: [f64; expert::COUNT],
    /// Of `auto` and of `direct`.
    weights: [Weights; 2],
    /// For each [`Ruler`] and [`Method`], in units of the unrest at its time.
    misses: [[Misses; 3]; 2],
    /// The running mean miss of `auto`.
    pub error: f64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Misses {
    /// Their running mean, which follows a learner that improves faster than their spread would.
    level: f32,
    /// Each over the level before it, newest first.
    ratios: VecDeque<f32>,
}

/// What a step ahead is measured by. On an uneven track, the time at which a frame comes is a further unknown.
#[derive(Clone, Copy, PartialEq)]
pub enum Ruler {
    Frames,
    Seconds,
}

/// What came of one trial for one target.
pub struct Trial<'a> {
    pub marks: &'a Marks,
    /// For each ruler.
    pub changes: [f64; 2],
    pub unrest: f64,
    pub spread: f64,
}

pub type Marks = [Mark; expert::COUNT];

/// How one expert did in one trial.
#[derive(Clone, Copy)]
pub struct Mark {
    /// At the band's last step.
    guess: f64,
    /// Over all its steps: by the last alone, a cycle of that length would flatter the guess that nothing changes.
    miss: f64,
}

impl Mark {
    pub fn new(guesses: &[f64], outcomes: &[f64]) -> Self {
        let misses = guesses.iter().zip(outcomes).map(|(guess, outcome)| (guess - outcome).abs());
        Self { guess: guesses[guesses.len() - 1], miss: misses.filter(|miss| !miss.is_nan()).sum() }
    }
}

impl Record {
    pub fn trials(&self) -> u32 {
        self.trials
    }

    pub fn weights(&self, method: Method, kind: ProjectorKind, is_first_band: bool) -> Weights {
        let only = |chosen| std::array::from_fn(|expert| f32::from(expert == chosen));
        match (method, kind) {
            (Method::Simulation, _) if !is_first_band => only(expert::SIMULATION),
            (Method::Auto, _) if !is_first_band && self.trials == 0 => only(expert::SIMULATION),
            (Method::Direct, ProjectorKind::Trees) => only(expert::LEAF),
            (_, ProjectorKind::Trees) if is_first_band => only(expert::LEAF),
            _ if self.trials == 0 => only(expert::MEDIAN),
            _ => self.weights[usize::from(is_first_band || method == Method::Direct)],
        }
    }

    /// Half the width of an interval, in units of unrest; none until it has been measured.
    pub fn margin(&self, ruler: Ruler, method: Method) -> Option<f64> {
        let Misses { level, ratios: misses } = &self.misses[ruler as usize][method as usize];
        (misses.len() >= MISSES.0)
            .then(|| quantile(&mut SmallVec::<[_; MISSES.1]>::from_iter(misses.iter().copied()), COVERAGE))
            .map(|ratio| f64::from(ratio) * f64::from(*level))
    }

    pub fn add(&mut self, Trial { marks, changes, unrest, spread }: Trial, kind: ProjectorKind, is_first_band: bool) {
        let blends = [Method::Auto, Method::Simulation, Method::Direct].map(|method| {
            let weights = self.weights(method, kind, is_first_band);
            weights.iter().zip(marks).map(|(&weight, mark)| f64::from(weight) * mark.guess).sum::<f64>()
        });
        for (misses, change) in self.misses.iter_mut().zip(changes) {
            misses.iter_mut().zip(blends).for_each(|(misses, blend)| misses.note((blend - change).abs() / unrest));
        }
        self.trials = self.trials.saturating_add(1);
        let change = changes[Ruler::Seconds as usize];
        self.error +=
            ((blends[0] - change).abs().min(spread * SURPRISE) - self.error) / f64::from(self.trials).min(HALF_LIFE);

        // Early trials are of experts that knew less than they do now.
        let fading = 0.5_f64.powf(HALF_LIFE.min(1.0 + f64::from(self.trials) / 4.0).recip());
        // One wild outcome would hide for ages who is better.
        let least = marks.iter().map(|mark| mark.miss).fold(f64::MAX, f64::min);
        let best = self.losses.into_iter().fold(f64::MAX, f64::min);
        let usual = if best > 0.0 { best } else { least };
        let share = (SURPRISE * usual / least).min(1.0);
        let most = Some(SURPRISE * usual.max(share * least)).filter(|&most| most > 0.0).unwrap_or(f64::MAX);
        self.losses
            .iter_mut()
            .zip(marks)
            .for_each(|(loss, mark)| *loss = *loss * fading + (share * mark.miss).min(most));
        let is_direct = |expert| kind == ProjectorKind::Blend && expert != expert::SIMULATION || expert == expert::LEAF;
        self.weights =
            [self.shares(|expert| is_direct(expert) || expert == expert::SIMULATION), self.shares(is_direct)];
    }

    fn shares(&self, is_asked: impl Fn(usize) -> bool) -> Weights {
        let least = (0..expert::COUNT)
            .filter(|&expert| is_asked(expert))
            .map(|expert| self.losses[expert])
            .fold(f64::MAX, f64::min);
        let sharpness = SHARPNESS.min(2.0 + f64::from(self.trials) / 2.0) as i32;
        let weight = |expert| {
            if is_asked(expert) {
                ((least + 1e-300) / (self.losses[expert] + 1e-300)).powi(sharpness) as f32
            } else {
                0.0
            }
        };
        let weights: Weights = std::array::from_fn(weight);
        let total = weights.iter().sum::<f32>();
        let floor = |expert| if expert < expert::KERNEL { LEAST_WEIGHTS.0 } else { LEAST_WEIGHTS.1 };
        let is_kept = |expert| weights[expert] >= (floor(expert) * total).min(1.0);
        let weights: Weights = std::array::from_fn(|expert| if is_kept(expert) { weights[expert] } else { 0.0 });
        weights.map(|weight| weight / weights.iter().sum::<f32>())
    }
}

impl Misses {
    fn note(&mut self, miss: f64) {
        let miss = miss.min(1e30) as f32;
        let level = if self.level > 0.0 { self.level } else { miss };
        self.ratios.truncate(MISSES.1 - 1);
        self.ratios.push_front(if miss > 0.0 { (miss / level).min(1e6) } else { 0.0 });
        // One wild miss raises it little, but it recovers at once from a spell with no misses.
        self.level = level + (miss.min((4.0 * level).max(1.0)) - level) / 3.0;
    }
}
