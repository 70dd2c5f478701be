//! Learning composite fluents and episodes from on/off sensors, after Cohen's fluent learning.
//!
//! A [`Learner`] is a plain state machine, and its caller keeps a [`Track`] for each ongoing sequence. All its work is
//! done on changes, so sending every tick teaches the same as sending only those that differ.

mod boundaries;
mod catalog;
mod chronicle;
mod discovery;
mod episodes;
mod evidence;
mod forgetting;
mod intake;
mod matching;
mod occurrences;
mod relation;
mod report;
mod review;
mod settings;
mod switchboard;
mod tables;
mod tempo;
#[cfg(test)]
mod tests;
mod track;
mod trial;
mod under_way;

pub use chronicle::Prospect;
pub use episodes::{Episode, Tiling, UnknownFluent};
pub use intake::Intake;
pub use report::{Candidate, Description};
pub use settings::{Acceptance, VectorLimits, VectorSettings};
pub use switchboard::Shift;
pub use tables::{Contingency, Edges};
pub use track::Track;
pub use under_way::UnderWay;

use crate::observation::Name;
use crate::table::Table;
use catalog::{Catalog, Id};
use chronicle::Chronicle;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use tables::Margins;
use tempo::Exposure;
use trial::Trial;

/// Everything that a stream has learned from vectors.
#[derive(Serialize, Deserialize)]
pub struct Learner {
    settings: VectorSettings,
    catalog: Catalog,
    listed: Vec<Id>,
    trials: Table<Trial>,
    proposals: u64,
    margins: Margins,
    exposure: Exposure,
    chronicle: Chronicle,
    /// A short time between changes and the usual one, on the track that changed last.
    grain: f64,
    usual_gap: f64,
    next_review: u64,
    /// How many vectors have shifted something.
    steps: u64,
    /// Episodes are whole from this step on, which had this time.
    first_step: u64,
    first_time: Option<f64>,
    /// At least as many as the occurrences since `first_step`.
    unswept: usize,
    /// The tracks that have such occurrences, each with its last step.
    track_names: BTreeMap<u64, (Name, u64)>,
    changes: u64,
    episodes: u64,
    sensors_forgotten: usize,
    fluents_retired: usize,
}

/// What a vector has led to. It can be put into names until the next one.
#[derive(Debug, Default)]
pub struct Findings {
    completed: Vec<(Id, u64)>,
    listed: Vec<Id>,
    unlisted: Vec<Name>,
}

/// Something that a subscriber may want to hear of.
#[derive(Clone, Debug, PartialEq)]
pub enum News {
    /// A fluent has joined the list.
    Listed(Description),
    /// The fluent of this expression has left it.
    Unlisted(Name),
    /// An episode has ended.
    Episode(Episode),
}

impl Learner {
    /// A learner that knows nothing.
    pub fn new(settings: VectorSettings) -> Self {
        Self {
            catalog: Catalog::default(),
            listed: Vec::new(),
            trials: Table::new(settings.limits.candidates),
            proposals: 0,
            margins: Margins::default(),
            exposure: Exposure::default(),
            chronicle: Chronicle::default(),
            grain: 0.0,
            usual_gap: 0.0,
            next_review: 0,
            steps: 0,
            first_step: 0,
            first_time: None,
            unswept: 0,
            track_names: BTreeMap::new(),
            changes: 0,
            episodes: 0,
            sensors_forgotten: 0,
            fluents_retired: 0,
            settings,
        }
    }

    /// Takes on other settings from now on, and keeps what it has learned as far as their limits allow. Sensors,
    /// fluents and occurrences over their limits go with the next vector.
    pub fn adopt(&mut self, settings: &VectorSettings) {
        if self.settings == *settings {
            return;
        }
        self.trials.set_limit(settings.limits.candidates);
        let pairs =
            Vec::from_iter(self.trials.values().map(|trial| (trial.pair, self.slack(trial.pair, self.usual_gap))));
        if std::mem::replace(&mut self.settings, settings.clone()).memory != settings.memory {
            for sensor in self.catalog.iter_mut() {
                sensor.rest = if settings.memory.is_some() { 0.0 } else { sensor.spells.typical_rest() };
            }
        }
        // Hits that a wider slack let through would pass for evidence against the smaller chance of a narrower one.
        let restart = |(pair, before)| {
            self.slack(pair, self.usual_gap).is_narrower_than(before).then(|| self.hearing(pair).baseline())
        };
        let baselines = Vec::from_iter(pairs.into_iter().map(restart));
        for (trial, baseline) in self.trials.values_mut().zip(baselines) {
            if let Some(baseline) = baseline {
                trial.restart(baseline);
                self.proposals += trial::CLAIMS as u64;
            }
        }
    }

    /// The settings in force.
    pub fn settings(&self) -> &VectorSettings {
        &self.settings
    }

    /// Names the bits of later vectors.
    pub fn name_bits(&mut self, sensors: &[Name]) {
        self.settings.sensors = sensors.into();
    }

    /// Puts the findings of the last vector into names.
    pub fn news(&self, Findings { completed, listed, unlisted }: Findings) -> Vec<News> {
        let listed = listed.into_iter().filter_map(|id| self.describe(id)).map(News::Listed);
        let episodes = self.finished_episodes(&completed).into_iter().map(News::Episode);
        unlisted.into_iter().map(News::Unlisted).chain(listed).chain(episodes).collect()
    }

    /// The name of a sensor that has just shifted.
    pub fn sensor_name(&self, shift: &Shift) -> &Name {
        &self.catalog[shift.sensor].name
    }

    /// None if no sensor has this name; else its state on the track, which is none if it is unknown there.
    pub fn sensor_state(&self, track: Option<&Track>, name: &str) -> Option<Option<bool>> {
        self.catalog.find_sensor(name).map(|sensor| track.and_then(|track| track.board.state(sensor)))
    }

    /// How many times a sensor has opened or closed.
    pub fn changes(&self) -> u64 {
        self.changes
    }

    /// How many vectors have completed an occurrence of a listed fluent.
    pub fn episodes(&self) -> u64 {
        self.episodes
    }

    /// The time from which episodes are whole, if earlier ones have been forgotten.
    pub fn remembered_since(&self) -> Option<f64> {
        self.first_time
    }

    /// How many distinct sensors it remembers.
    pub fn sensor_count(&self) -> usize {
        self.catalog.sensor_count()
    }

    /// How many sensors, listed fluents and pairs on trial it has.
    pub fn sizes(&self) -> [(&'static str, usize); 3] {
        [("sensors", self.sensor_count()), ("fluents", self.listed.len()), ("candidates", self.trials.census()[0])]
    }

    /// How many of each it has forgotten or retired.
    pub fn forgotten(&self) -> [(&'static str, usize); 3] {
        [
            ("sensors", self.sensors_forgotten),
            ("fluents", self.fluents_retired),
            ("candidates", self.trials.census()[1]),
        ]
    }
}
