//! How each expert has done in one band, and so how far to trust it and the blend.

use super::Method;
use super::misses::Misses;
use super::projector::{Weights, expert};
use super::settings::ProjectorKind;
use super::standings::{HALF_LIFE, SURPRISE, Standings};
use serde::{Deserialize, Serialize};

/// The record of one target.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub standings: Standings,
    /// Of `auto` and of `direct`.
    weights: [Weights; 2],
    /// In the first band, those for the later steps of a simulation.
    onward: Option<Weights>,
    /// For each [`Ruler`] and [`Method`], in units of the unrest at its time. In the first band, all are one.
    misses: [[Misses; 3]; 2],
    /// The running mean miss of `auto`.
    pub error: f64,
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

/// None for an expert that was not asked.
pub type Marks = [Option<Mark>; expert::COUNT];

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
        self.standings.trials
    }

    pub fn weights(&self, method: Method, kind: ProjectorKind, is_first_band: bool) -> Weights {
        let only = |chosen| std::array::from_fn(|expert| f32::from(expert == chosen));
        match (method, kind) {
            (Method::Simulation, _) if !is_first_band => only(expert::SIMULATION),
            (Method::Auto, _) if !is_first_band && self.trials() == 0 => only(expert::SIMULATION),
            (Method::Direct, ProjectorKind::Trees) => only(expert::LEAF),
            (_, ProjectorKind::Trees) if is_first_band => only(expert::LEAF),
            _ if self.trials() == 0 => only(expert::MEDIAN),
            _ => self.weights[usize::from(is_first_band || method == Method::Direct)],
        }
    }

    pub fn onward_weights(&self, kind: ProjectorKind) -> Weights {
        self.onward.unwrap_or_else(|| self.weights(Method::Direct, kind, true))
    }

    /// Whether it has a part in any blend, or is near to having one.
    pub fn needs(&self, expert: usize) -> bool {
        self.weights.iter().any(|weights| weights[expert] > 0.0) || !self.standings.is_far_behind(expert)
    }

    /// Half the width of an interval, in units of unrest; none until it has been measured.
    pub fn margin(&self, ruler: Ruler, method: Method, is_first_band: bool) -> Option<f64> {
        self.misses[ruler as usize][if is_first_band { Method::Auto } else { method } as usize].margin()
    }

    pub fn add(&mut self, trial: &Trial, kind: ProjectorKind, is_first_band: bool) {
        self.note_misses(trial, kind, is_first_band);
        self.standings.add(trial.marks.map(|mark| Some(mark?.miss)));
        let is_direct = |expert| kind == ProjectorKind::Blend && expert != expert::SIMULATION || expert == expert::LEAF;
        let direct = self.standings.shares(is_direct);
        let auto = || self.standings.shares(|expert| is_direct(expert) || expert == expert::SIMULATION);
        self.weights = [if is_first_band { direct } else { auto() }, direct];
    }

    /// Works out the onward weights of targets that share their precedents.
    pub fn economize(group: &mut [Self]) {
        let surface = Standings::common_surface(group.iter().map(|record| &record.standings));
        for record in group.iter_mut().filter(|record| record.trials() > 0) {
            record.onward = Some(record.standings.thrifty_shares(surface));
        }
    }

    /// Those of each method's blend, by the weights that it had before the trial.
    fn note_misses(&mut self, trial: &Trial, kind: ProjectorKind, is_first_band: bool) {
        let blends = [Method::Auto, Method::Simulation, Method::Direct].map(|method| {
            let weighted = self.weights(method, kind, is_first_band).into_iter().zip(trial.marks);
            weighted.filter_map(|(weight, mark)| Some(f64::from(weight) * mark.as_ref()?.guess)).sum::<f64>()
        });
        for (misses, change) in self.misses.iter_mut().zip(trial.changes) {
            misses
                .iter_mut()
                .zip(blends)
                .take(if is_first_band { 1 } else { blends.len() })
                .for_each(|(misses, blend)| misses.note((blend - change).abs() / trial.unrest));
        }
        let miss = (blends[0] - trial.changes[Ruler::Seconds as usize]).abs().min(trial.spread * SURPRISE);
        self.error += (miss - self.error) / (f64::from(self.trials()) + 1.0).min(HALF_LIFE);
    }
}
