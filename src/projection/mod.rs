//! Learning from frames of numbers and categories, projecting them and choosing controls, after Goodman's projective
//! visualization.
//!
//! A [`Learner`] is a plain state machine: it reads no clock and no unseeded randomness, so the same frames always
//! give the same answers. Its caller keeps a [`Track`] for each ongoing sequence.

mod column;
mod course;
mod decision;
mod forks;
mod layout;
mod misses;
mod outlook;
mod probe;
mod projector;
mod propositions;
mod record;
mod settings;
mod slots;
mod standings;
#[cfg(test)]
mod tests;
mod trace;
mod usage;
mod window;

pub use decision::{Candidate, Decision, Options, Request, Target};
pub use outlook::{Alternative, Estimate, Extent, MAX_STEPS, Precedent, Projection, Question, QuestionError, Step};
pub use settings::{FeatureSettings, FrameLimits, FrameSettings, Kind, ProjectorKind, Proposition};

use crate::observation::{End, Frame, Name, Readings};
use decision::{Experience, Trail};
use layout::Layout;
use projector::{BANDS, Projector, Source};
use record::Record;
use serde::{Deserialize, Serialize};
use trace::{Stamp, Trace};
use utoipa::ToSchema;

/// Neighbouring cases of a far band overlap, so it takes a smaller share of them with each so many that it has.
const THINNING: f64 = 128.0;
/// An expert that is far behind has a part in one of so many cases and trials.
const SELDOM: u8 = 4;

/// Everything that a stream has learned from frames.
#[derive(Serialize, Deserialize)]
pub struct Learner {
    settings: FrameSettings,
    layout: Layout,
    projectors: Vec<Projector>,
    /// For each band, for new and for settled tracks, the record of each target.
    records: [[Vec<Record>; 2]; BANDS.len()],
    experience: Experience,
    /// The usual pause on the track last learned from, for tracks that have none of their own.
    pace: f64,
}

/// The present of one ongoing sequence.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Track {
    trace: Trace,
    /// For each band, the first frame whose outcome has yet to be learned.
    awaited: [u64; BANDS.len()],
    trail: Trail,
    /// Whether its last frame gave any control.
    was_steered: bool,
}

/// How to take in a frame.
#[derive(Clone, Copy)]
pub struct Intake<'a> {
    /// The name of its track.
    pub track: &'a Name,
    /// Its number in the stream.
    pub seq: u64,
    /// In seconds.
    pub time: f64,
    /// The seconds since the track's last frame. With none, this is more of that frame.
    pub pause: f64,
    /// Whether to learn from it, or only follow the track.
    pub learns: bool,
}

/// How to reach a later step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Both of the others, weighted by their measured error.
    #[default]
    Auto,
    /// One step after another.
    Simulation,
    /// In one leap.
    Direct,
}

impl Learner {
    /// A learner that knows nothing. The settings must be within their ranges.
    pub fn new(settings: FrameSettings) -> Self {
        let projectors = BANDS.map(|band| Projector::new(band, settings.projector, settings.limits.cases)).into();
        Self {
            settings,
            layout: Layout::default(),
            projectors,
            records: Default::default(),
            experience: Experience::default(),
            pace: 1.0,
        }
    }

    /// The settings that it has now.
    pub fn settings(&self) -> &FrameSettings {
        &self.settings
    }

    /// Whether it can take on these settings and keep what it has learned. If not, the error is the path under `frames.`
    /// of the first setting that needs relearning.
    pub fn can_adopt(&self, settings: &FrameSettings) -> Result<(), String> {
        if *settings == self.settings || self.feature_count() == 0 {
            return Ok(());
        }
        let projector = (settings.projector != self.settings.projector).then(|| "projector".into());
        self.layout.conflict(&self.settings, settings).or(projector).map_or(Ok(()), Err)
    }

    /// Takes on settings from now on, which [`Self::can_adopt`] must allow. Cases over a lowered limit are forgotten.
    pub fn adopt(&mut self, settings: &FrameSettings) {
        debug_assert_eq!(self.can_adopt(settings), Ok(()));
        if *settings == self.settings {
            return;
        }
        if self.feature_count() == 0 {
            self.projectors = Self::new(settings.clone()).projectors;
        }
        self.projectors.iter_mut().for_each(|projector| projector.set_limit(settings.limits.cases));
        self.experience.shrink_to(settings.limits.cases);
        self.settings = settings.clone();
    }

    /// Learns from a frame, and moves its track on.
    pub fn observe(&mut self, track: &mut Track, frame: &Frame, intake: Intake) {
        let Intake { track: name, seq, time, pause, learns } = intake;
        if !learns {
            return self.follow(track, frame, time, pause, true);
        }
        let has_widened = self.layout.admit(frame, &self.settings);
        let mut row = self.layout.row(frame);
        let (pause, frames_before) = (track.trace.pause_before(&row, pause), track.trace.end());
        if track.trace.is_gap(pause) {
            self.learn(track, name, seq, true);
        }
        track.take(&self.layout, &mut row, pause, Stamp { seq, time }, true);
        let given = self.layout.columns.iter_mut().zip(row).enumerate().filter(|(_, (_, value))| !value.is_nan());
        let began_wildly =
            given.fold(false, |any, (at, (column, value))| column.note(value, track.trace.last_change(at)) | any);
        if has_widened || began_wildly {
            self.projectors.iter_mut().for_each(|projector| projector.widen(&self.layout, began_wildly));
            self.experience.hasten();
            let records = self.records.as_flattened_mut().iter_mut();
            for records in records {
                records.truncate(if began_wildly { 0 } else { usize::MAX });
                records.resize(self.layout.targets.len(), Record::default());
            }
        }
        self.pace = self.pace(track);
        self.learn(track, name, seq, false);
        self.learn_move(track, frame, track.trace.end() > frames_before);
    }

    /// Moves a track on by a frame that a question supposes. It is believed, however far out it is.
    pub fn suppose(&self, track: &mut Track, frame: &Frame, time: f64, pause: f64) -> Result<(), QuestionError> {
        self.layout.check(frame)?;
        self.follow(track, frame, time, pause, false);
        Ok(())
    }

    /// Learns what it can from the last frames of a track that stops.
    pub fn finish(&mut self, mut track: Track, name: &Name, seq: u64, end: End) {
        if end == End::Finished {
            self.experience.end(&track.trail);
        }
        self.learn(&mut track, name, seq, true);
    }

    /// Those of a frame's controls that a question could give.
    pub fn controls_in(&self, frame: &Frame) -> Readings {
        let is_usable =
            |name, reading| self.layout.feature(name).is_some_and(|it| it.is_control && it.check(reading).is_ok());
        let usable = frame.readings().filter(|&(name, reading, _)| is_usable(name, reading));
        usable.map(|(name, reading, _)| (name.clone(), Some(reading.clone()))).collect()
    }

    /// By how much one value of a feature is greater than another: for an angle, the short way round.
    pub fn difference(&self, feature: &str, one: f64, other: f64) -> f64 {
        let column = self.layout.feature(feature).and_then(|feature| feature.column);
        column.map_or(one, |column| self.layout.columns[column].nearest_turn(one, other)) - other
    }

    /// The usual seconds between a track's frames.
    pub fn pace(&self, Track { trace, .. }: &Track) -> f64 {
        trace.newest().and_then(|newest| trace.pace(newest)).unwrap_or(self.pace)
    }

    /// How many cases it remembers, and how many it has forgotten to stay within its limit.
    pub fn census(&self) -> (usize, usize) {
        self.projectors[0].census()
    }

    /// How many features and controls it knows.
    pub fn feature_count(&self) -> usize {
        self.layout.features.len()
    }

    /// For some numbers of steps, the running mean error of `auto`, in standard deviations of the features.
    pub fn errors(&self) -> impl Iterator<Item = (usize, f64)> {
        BANDS.iter().zip(&self.records).filter_map(|(band, [_, records])| {
            let spreads = self.layout.targets.iter().map(|&column| self.layout.columns[column].spread);
            let measured = records.iter().zip(spreads).filter(|(record, spread)| record.trials() > 0 && *spread > 0.0);
            let (sum, count) =
                measured.fold((0.0, 0.0), |(sum, count), (record, spread)| (sum + record.error / spread, count + 1.0));
            (count > 0.0).then_some((band.1, sum / count))
        })
    }

    /// Moves a track on by a frame that is not to be learned, now or later.
    fn follow(&self, track: &mut Track, frame: &Frame, time: f64, pause: f64, is_wary: bool) {
        let mut row = self.layout.row(frame);
        let pause = track.trace.pause_before(&row, pause);
        track.take(&self.layout, &mut row, pause, Stamp { seq: 0, time }, is_wary);
        (track.awaited, track.trail) = ([track.trace.end(); BANDS.len()], Trail::default());
    }

    /// Learns where the last frame's controls led, and what that earned.
    fn learn_move(&mut self, Track { trace, trail, .. }: &mut Track, frame: &Frame, is_new: bool) {
        let newest = trace.end() - 1;
        let is_steered = || self.layout.controls().any(|column| trace.value(newest - 1, column).is_some());
        if newest == trace.first() || !is_steered() {
            *trail = Trail::default();
            return;
        }
        if is_new {
            self.experience.add([trace.row(newest - 1), trace.row(newest)], trail, self.settings.limits.cases);
        } else {
            self.experience.amend(trail, trace.row(newest));
        }
        frame.rewards.iter().for_each(|(goal, reward)| self.experience.reward(trail, goal, *reward));
        if is_new {
            self.experience.digest(&self.layout, trail);
        }
    }

    /// Makes cases of the frames whose outcome is in, or at the last of those that have any outcome.
    fn learn(&mut self, Track { trace, awaited, .. }: &mut Track, name: &Name, seq: u64, is_last: bool) {
        for (at, band) in BANDS.into_iter().enumerate() {
            awaited[at] = awaited[at].max(trace.first());
            while awaited[at] < trace.end()
                && trace.has_reached(awaited[at], if is_last { band.0 } else { band.1 }, is_last)
            {
                let frame = awaited[at];
                awaited[at] += 1;
                if !is_last {
                    self.probe(trace, frame, at);
                }
                let stamp = trace.stamp(frame);
                let stride = (1.0 + self.projectors[at].added() as f64 / THINNING).min((band.1 as f64).sqrt());
                let mut lot = fastrand::Rng::with_seed(!stamp.seq << 3 | at as u64);
                if lot.f64() * stride < 1.0 {
                    let (is_for_all, records) = (lot.u8(..SELDOM) == 0, &self.records[at][1]);
                    let is_taught = |target: usize, expert| is_for_all || records[target].needs(expert);
                    let window = trace.window(&self.layout.columns, frame, band.1);
                    self.projectors[at].learn(&window, Source { track: name.clone(), stamp }, seq, is_taught);
                }
            }
        }
    }
}

impl Track {
    fn take(&mut self, layout: &Layout, row: &mut [f64], pause: f64, stamp: Stamp, is_wary: bool) {
        self.was_steered = self.was_steered && pause == 0.0 || layout.controls().any(|column| !row[column].is_nan());
        self.trace.push(&layout.columns, row, pause, stamp, is_wary);
    }

    /// The time of its last frame; 0 if it has none.
    fn time(&self) -> f64 {
        self.trace.newest().map_or(0.0, |newest| self.trace.stamp(newest).time)
    }
}
