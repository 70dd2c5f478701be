//! Projecting a track of any kind.

use super::learners::Learners;
use super::live_track::LiveTrack;
use super::tracks::Entry;
use crate::clock::TrackClock;
use crate::fluent;
use crate::observation::{Observation, Percept, Reading};
use crate::percept::Outlook;
use crate::projection::{Estimate, Extent, MAX_STEPS, Projection, Question, QuestionError, Step};

/// The most steps of a course of percepts, and of sensors' chances over a horizon.
const MOST_EVENTS: usize = 50;
/// The most chances in a projection of sensors.
const MOST_CHANCES: usize = 100_000;

/// Where a track is heading.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Course {
    /// For vectors, its features are the sensors, and their values the chances of being on.
    pub projection: Projection,
    /// For percepts, the likeliest at each step.
    pub percepts: Vec<Percept>,
}

impl Course {
    pub(super) fn of(
        learners: &Learners,
        entry: Option<&Entry<LiveTrack>>,
        past: &[Observation],
        question: &Question,
    ) -> Result<Self, QuestionError> {
        let (live, learner) = (entry.map(|entry| &entry.state), learners.frames());
        let is_of_frames = live.map_or(learner.feature_count() > 0, |live| live.frames.is_some());
        if is_of_frames || !past.is_empty() || !question.controls.is_empty() {
            let fresh = Default::default();
            let track = live.and_then(|live| live.frames.as_deref()).unwrap_or(&fresh).supposing(learner, past)?;
            return Ok(Self { projection: learner.project(&track, question)?, percepts: Vec::new() });
        }
        let clock = entry.map(|entry| entry.clock).unwrap_or_default();
        match live.and_then(LiveTrack::sensors) {
            Some(sensors) => Self::of_sensors(learners.fluents(), sensors, &clock, question.extent),
            None => Self::of_percepts(&learners.outlook(live), clock.present(), question.extent),
        }
    }

    fn of_sensors(
        learner: &fluent::Learner,
        track: &fluent::Track,
        clock: &TrackClock,
        extent: Extent,
    ) -> Result<Self, QuestionError> {
        let (now, pace) = (clock.present(), clock.usual_gap().unwrap_or(1.0));
        let most = MAX_STEPS.min(MOST_CHANCES / learner.sensor_count().max(1)).max(1);
        let (steps, pause) = match extent.checked(most, f64::INFINITY)? {
            Extent::Steps(steps) => (steps, pace),
            Extent::Seconds(seconds) => {
                let steps = ((seconds / pace).round() as usize).clamp(1, most.min(MOST_EVENTS));
                (steps, seconds / steps as f64)
            }
        };
        let waits = Vec::from_iter((1..=steps).map(|step| step as f64 * pause));
        let forecast = learner.forecast_sensors(track, &waits);
        let step = |(wait, chances): (&f64, Vec<f32>)| Step {
            time: now + wait,
            confidence: forecast.trust * chances.iter().map(|chance| (2.0 * chance - 1.0).abs()).sum::<f32>()
                / chances.len().max(1) as f32,
            estimates: chances
                .into_iter()
                .map(|chance| Estimate { value: Some(Reading::Real(chance.into())), interval: None })
                .collect(),
        };
        let note =
            (forecast.trust < 0.5).then_some("too few similar past states have been seen for this to be trusted");
        let projection = Projection {
            steps: waits.iter().zip(forecast.chances).map(step).collect(),
            features: forecast.sensors,
            note,
            ..Projection::default()
        };
        Ok(Self { projection, percepts: Vec::new() })
    }

    fn of_percepts(outlook: &Outlook, now: f64, extent: Extent) -> Result<Self, QuestionError> {
        let (steps, horizon) = match extent.checked(MOST_EVENTS, f64::INFINITY)? {
            Extent::Steps(steps) => (steps, f64::INFINITY),
            Extent::Seconds(seconds) => (MOST_EVENTS, seconds),
        };
        let (mut course, mut confidence) = (Self::default(), 1.0);
        let likeliest = outlook.sequences(1, steps).pop();
        course.projection.note = likeliest.is_none().then_some("nothing is known yet of what comes next");
        for step in likeliest.into_iter().flat_map(|sequence| sequence.steps) {
            let wait = step.eta.map_or(0.0, f64::from);
            if wait > horizon {
                break;
            }
            confidence *= step.probability;
            course.projection.steps.push(Step { time: now + wait, estimates: Vec::new(), confidence });
            course.percepts.push(step.percept);
        }
        Ok(course)
    }
}
