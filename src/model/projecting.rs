//! Projecting a track of any kind, and deciding for one of frames.

use super::sensing::Sensing;
use super::{Clock, LiveTrack, Model};
use crate::observation::{Observation, Percept, Reading};
use crate::projection::{
    self, Decision, Estimate, Extent, MAX_STEPS, Projection, Question, QuestionError, Request, Step,
};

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

impl Model {
    /// Projects the richest kind of observation that a track has had. The frames of `past` follow those of the track,
    /// and are not learned.
    pub fn project(
        &self,
        track: Option<&str>,
        past: &[Observation],
        question: &Question,
    ) -> Result<Course, QuestionError> {
        let name = track.unwrap_or_default();
        let live = self.tracks.get(name).filter(|_| track.is_some() || past.is_empty());
        let is_of_frames = live.map_or(self.frames.feature_count() > 0, |live| live.framing.is_some());
        if is_of_frames || !past.is_empty() || !question.controls.is_empty() {
            let projection = match live.and_then(LiveTrack::frames) {
                Some(track) if past.is_empty() => self.frames.project(track, question),
                _ => self.frames.project(&self.suppose(live, past)?, question),
            };
            return Ok(Course { projection: projection?, percepts: Vec::new() });
        }
        let now = live.and_then(|live| live.clock.time()).unwrap_or_default();
        match live.and_then(|live| live.sensing.as_deref()) {
            Some(sensing) => {
                Ok(Course { projection: self.project_sensors(sensing, now, question.extent)?, percepts: Vec::new() })
            }
            None => self.project_percepts(name, now, question.extent),
        }
    }

    /// Chooses controls, as [`projection::Learner::decide`] does. With no track or an unknown one, there is no past.
    pub fn decide(
        &self,
        track: Option<&str>,
        request: &Request,
        is_late: Option<&dyn Fn() -> bool>,
    ) -> Result<Decision, QuestionError> {
        let fresh = projection::Track::default();
        self.frames.decide(track.and_then(|track| self.tracks.get(track)?.frames()).unwrap_or(&fresh), request, is_late)
    }

    fn suppose(&self, live: Option<&LiveTrack>, past: &[Observation]) -> Result<projection::Track, QuestionError> {
        let framing = live.and_then(|live| live.framing.as_deref());
        let (mut track, mut clock) =
            framing.map_or_else(<(_, Clock)>::default, |framing| (framing.track.clone(), framing.clock));
        for (at, observation) in past.iter().enumerate() {
            let frame =
                observation.frame().ok_or_else(|| QuestionError::new(format!("frames[{at}]"), "must be a frame"))?;

            // Frames with no times come at the pace that was learned, or they would be of a faster or slower world.
            let tick = clock.tick(observation.time.or(clock.time().map(|last| last + self.frames.pace(&track))));
            self.frames
                .suppose(&mut track, frame, tick.time, tick.pause.as_secs_f64())
                .map_err(|error| QuestionError::new(format!("frames[{at}].{}", error.field), error.reason))?;
        }
        Ok(track)
    }

    fn project_sensors(&self, sensing: &Sensing, now: f64, extent: Extent) -> Result<Projection, QuestionError> {
        let most = MAX_STEPS.min(MOST_CHANCES / self.fluents.sensor_count().max(1)).max(1);
        let (steps, pause) = match extent.checked(most, f64::INFINITY)? {
            Extent::Steps(steps) => (steps, sensing.pace()),
            Extent::Seconds(seconds) => {
                let steps = ((seconds / sensing.pace()).round() as usize).clamp(1, most.min(MOST_EVENTS));
                (steps, seconds / steps as f64)
            }
        };
        let waits = Vec::from_iter((1..=steps).map(|step| step as f64 * pause));
        let prospect = self.fluents.prospect(&sensing.track, &waits);
        let step = |(wait, chances): (&f64, Vec<f32>)| Step {
            time: now + wait,
            confidence: prospect.trust * chances.iter().map(|chance| (2.0 * chance - 1.0).abs()).sum::<f32>()
                / chances.len().max(1) as f32,
            estimates: chances
                .into_iter()
                .map(|chance| Estimate { value: Some(Reading::Real(chance.into())), interval: None })
                .collect(),
        };
        let note = (prospect.trust < 0.5).then_some("too few like moments have been seen for this to be trusted");
        Ok(Projection {
            steps: waits.iter().zip(prospect.chances).map(step).collect(),
            features: prospect.sensors,
            note,
            ..Projection::default()
        })
    }

    fn project_percepts(&self, track: &str, now: f64, extent: Extent) -> Result<Course, QuestionError> {
        let (steps, horizon) = match extent.checked(MOST_EVENTS, f64::INFINITY)? {
            Extent::Steps(steps) => (steps, f64::INFINITY),
            Extent::Seconds(seconds) => (MOST_EVENTS, seconds),
        };
        let (mut course, mut confidence) = (Course::default(), 1.0);
        let likeliest = self.outlook(track).sequences(1, steps).pop();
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
