//! The frame learner: it reads each frame into its track, and passes it to the parts that project and decide.

use super::answer::Projection;
use super::decision::{self, Decision, Experience, Planner, RecentTransitions, Request};
use super::forecast::{self, Forecaster, Horizon, PendingFrames};
use super::layout::Layout;
use super::question::{MAX_STEPS, Question, QuestionError};
use super::recent_frames::{RecentFrames, Stamp};
use super::settings::FrameSettings;
use super::window::Window;
use crate::clock::{Order, RecordTime};
use crate::observation::{End, Frame, Name, Readings};
use serde::{Deserialize, Serialize};

/// The most values in a projection, over all its steps and features.
const MAX_VALUES: usize = 100_000;

/// Everything that a stream has learned from frames.
#[derive(Serialize, Deserialize)]
pub struct Learner {
    settings: FrameSettings,
    layout: Layout,
    forecaster: Forecaster,
    experience: Experience,
    /// The usual pause on the track last learned from, for tracks that have none of their own.
    pace: f64,
}

/// The present of one ongoing sequence.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Track {
    frames: RecentFrames,
    pending: PendingFrames,
    transitions: RecentTransitions,
    /// Whether its last frame gave any control.
    had_controls: bool,
}

/// Where and when a frame came, and whether to learn from it.
#[derive(Clone, Copy)]
pub struct FrameInput<'a> {
    /// The name of its track.
    pub track: &'a Name,
    /// Its number in the stream.
    pub seq: u64,
    /// With no gap since the track's last frame, this is more of that frame.
    pub time: RecordTime,
    /// Whether to learn from it, or only follow the track.
    pub learns: bool,
}

impl Learner {
    /// A learner that knows nothing. The settings must be within their ranges.
    pub fn new(settings: FrameSettings) -> Self {
        let forecaster = Forecaster::new(settings.projector, settings.limits.cases);
        Self { settings, layout: Layout::default(), forecaster, experience: Experience::default(), pace: 1.0 }
    }

    /// The settings that it has now.
    pub fn settings(&self) -> &FrameSettings {
        &self.settings
    }

    /// Whether it can take on these settings and keep what it has learned. If not, the error is the path under
    /// `frames.` of the first setting that needs relearning.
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
            self.forecaster = Forecaster::new(settings.projector, settings.limits.cases);
        }
        self.forecaster.set_limit(settings.limits.cases);
        self.experience.shrink_to(settings.limits.cases);
        self.settings = settings.clone();
    }

    /// Learns from a frame, and moves its track on. Of a late one, it takes only what no newer frame has given.
    pub fn observe(&mut self, track: &mut Track, frame: &Frame, input: FrameInput) {
        if input.time.order != Order::Late {
            return self.observe_present(track, frame, input);
        }
        let is_newest = |(name, reading): &&(Name, Option<_>)| {
            let column = self.layout.feature(name).and_then(|feature| feature.columns().next());
            let given = column.and_then(|column| track.frames.time_given(column));
            reading.is_some() && given.is_none_or(|given| given < input.time.seconds)
        };
        let [values, controls] =
            [&frame.values, &frame.controls].map(|all| all.iter().filter(is_newest).cloned().collect());
        let newest = Frame { values, controls, rewards: Vec::new() };
        if newest != Frame::default() {
            self.observe_present(track, &newest, input);
        }
    }

    fn observe_present(&mut self, track: &mut Track, frame: &Frame, input: FrameInput) {
        let FrameInput { track: name, seq, time, learns } = input;
        let (time, pause) = (time.present, time.gap.as_secs_f64());
        if !learns {
            return track.follow(&self.layout, frame, time, pause, true);
        }
        let has_widened = self.layout.admit(frame, &self.settings);
        let mut row = self.layout.row(frame);
        let (pause, frames_before) = (track.frames.pause_before(&row, pause), track.frames.end());
        if track.frames.is_gap(pause) {
            self.learn_cases(track, name, seq, true);
        }
        track.push(&self.layout, &mut row, pause, Stamp { seq, time }, true);
        let had_early_outliers = self.layout.note(&row, |column| track.frames.last_change(column));
        if had_early_outliers {
            self.forecaster.forget_fits();
        }
        if has_widened || had_early_outliers {
            self.forecaster.widen(&self.layout);
            self.experience.rebuild_soon();
        }
        self.pace = self.pace(track);
        self.learn_cases(track, name, seq, false);
        self.learn_transition(track, frame, track.frames.end() > frames_before);
    }

    /// Moves a track on by a frame that a question supposes. None of its values is rejected as an outlier.
    pub fn suppose(&self, track: &mut Track, frame: &Frame, time: f64, pause: f64) -> Result<(), QuestionError> {
        self.layout.check(frame)?;
        track.follow(&self.layout, frame, time, pause, false);
        Ok(())
    }

    /// Learns what it can from the last frames of a track that stops.
    pub fn finish(&mut self, mut track: Track, name: &Name, seq: u64, end: End) {
        if end == End::Finished {
            self.experience.end(&track.transitions);
        }
        self.learn_cases(&mut track, name, seq, true);
    }

    /// Projects a track from its last frame.
    pub fn project(&self, track: &Track, question: &Question) -> Result<Projection, QuestionError> {
        let (most, pace) = (MAX_STEPS.min(MAX_VALUES / self.layout.targets().len().max(1)), self.pace(track));
        let horizon = Horizon::new(question.extent.checked(most, most as f64 * pace)?, pace);
        if track.frames.newest().is_none() {
            return Ok(Projection { note: Some("the track has no frame to project from"), ..Projection::default() });
        }
        let mut window = self.window(track, horizon.steps());
        self.layout.write_plan(&question.controls, &mut window)?;
        Ok(self.forecaster.project(&self.layout, window, track.frames.time(), horizon, question.method))
    }

    /// Chooses the controls for a track. With `is_late` it looks as far ahead as it can until that is true; without, it
    /// makes a fixed effort, and gives the same answer every time.
    pub fn decide(
        &self,
        track: &Track,
        request: &Request,
        is_late: Option<&dyn Fn() -> bool>,
    ) -> Result<Decision, QuestionError> {
        let planner = Planner::new(&self.layout, &self.forecaster, &self.experience, request)?;
        let track = self.with_state(track, &request.values)?;
        planner.decide(&self.window(&track, decision::MOST_STEPS + 1), track.frames.time(), is_late)
    }

    /// The state of each proposition that a frame decides, given their states until now.
    pub fn propositions(&self, frame: &Frame, state: impl Fn(&str) -> Option<bool>) -> Vec<(Name, Option<bool>)> {
        self.settings.proposition_states(frame, state)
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
        column.map_or(one, |column| self.layout.columns()[column].nearest_turn(one, other)) - other
    }

    /// The usual seconds between a track's frames.
    pub fn pace(&self, track: &Track) -> f64 {
        track.frames.pace().unwrap_or(self.pace)
    }

    /// How many cases it remembers.
    pub fn case_count(&self) -> usize {
        self.forecaster.cases().len()
    }

    /// How many cases it has forgotten to stay within its limit.
    pub fn forgotten_cases(&self) -> usize {
        self.forecaster.cases().added() - self.case_count()
    }

    /// How many features and controls it knows.
    pub fn feature_count(&self) -> usize {
        self.layout.features().len()
    }

    /// For some numbers of steps, the running mean error of `auto`, in standard deviations of the features.
    pub fn errors(&self) -> impl Iterator<Item = (usize, f64)> {
        self.forecaster.errors(&self.layout)
    }

    fn learn_cases(&mut self, track: &mut Track, name: &Name, seq: u64, has_stopped: bool) {
        self.forecaster.learn(&self.layout, &track.frames, &mut track.pending, name, seq, has_stopped);
    }

    /// Learns where the last frame's controls led, and what that earned. A frame that is not new is more of the last.
    fn learn_transition(&mut self, Track { frames, transitions, .. }: &mut Track, frame: &Frame, is_new: bool) {
        let newest = frames.end() - 1;
        let had_controls = || self.layout.controls().any(|column| frames.value(newest - 1, column).is_some());
        if newest == frames.first() || !had_controls() {
            *transitions = RecentTransitions::default();
            return;
        }
        if is_new {
            self.experience.add(frames.row(newest - 1), frames.row(newest), transitions, self.settings.limits.cases);
        } else {
            self.experience.amend(transitions, frames.row(newest));
        }
        frame.rewards.iter().for_each(|(goal, reward)| self.experience.reward(transitions, goal, *reward));
        if is_new {
            self.experience.refresh(&self.layout, transitions);
        }
    }

    /// The window of a track that has a frame, with room for `steps`.
    fn window(&self, track: &Track, steps: usize) -> Window {
        let room = steps.next_multiple_of(forecast::LAST_STEP);
        let mut window = track.frames.window(self.layout.columns(), track.frames.end() - 1, room);
        window.pace = self.pace(track);
        window
    }

    /// The track with the given values as its last frame. They may repeat a frame that awaits its controls.
    fn with_state(&self, track: &Track, values: &Readings) -> Result<Track, QuestionError> {
        let frame = Frame { values: values.clone(), ..Frame::default() };
        self.layout.check(&frame)?;
        let row = self.layout.row(&frame);
        let (mut track, newest) = (track.clone(), track.frames.newest());
        let differs = |(column, &value): (usize, &f64)| {
            let last = newest.and_then(|newest| track.frames.value(newest, column));
            !value.is_nan() && last.is_none_or(|last| self.layout.columns()[column].nearest_turn(value, last) != last)
        };
        if row.iter().enumerate().any(differs) || track.had_controls && !values.is_empty() {
            let pace = newest.map_or(0.0, |_| self.pace(&track));
            track.follow(&self.layout, &frame, track.frames.time() + pace, pace, false);
        } else if newest.is_none() {
            return Err(QuestionError::new("values", "the track has no frame, so the state must be given"));
        }
        Ok(track)
    }
}

impl Track {
    fn push(&mut self, layout: &Layout, row: &mut [f64], pause: f64, stamp: Stamp, rejects_outliers: bool) {
        self.had_controls = self.had_controls && pause == 0.0 || layout.controls().any(|column| !row[column].is_nan());
        self.frames.push(layout.columns(), row, pause, stamp, rejects_outliers);
    }

    /// Moves on by a frame that is not to be learned, now or later.
    fn follow(&mut self, layout: &Layout, frame: &Frame, time: f64, pause: f64, rejects_outliers: bool) {
        let mut row = layout.row(frame);
        let pause = self.frames.pause_before(&row, pause);
        self.push(layout, &mut row, pause, Stamp { seq: 0, time }, rejects_outliers);
        (self.pending, self.transitions) =
            (PendingFrames::starting_at(self.frames.end()), RecentTransitions::default());
    }
}
