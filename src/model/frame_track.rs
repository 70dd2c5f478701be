//! A track's frames, kept in order whatever their times.

use crate::clock::{Order, RecordTime};
use crate::observation::{End, Frame, Name, Observation};
use crate::projection::{self, FrameInput, Learner, QuestionError};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// What a track has once it has had a frame.
#[derive(Default, Serialize, Deserialize)]
pub struct FrameTrack {
    track: projection::Track,
    /// That of its newest frame.
    time: Option<f64>,
    jump: Option<Box<Jump>>,
}

/// What undoes a wild time, until the next frame shows whether that was right. It is needed since a long gap makes the
/// learner let go of the frames before it.
#[derive(Serialize, Deserialize)]
struct Jump {
    track_before: projection::Track,
    time_before: f64,
    frame: Frame,
}

impl FrameTrack {
    pub fn track(&self) -> &projection::Track {
        &self.track
    }

    /// Passes a frame to the learner.
    pub fn observe(
        &mut self,
        learner: &mut Learner,
        frame: &Frame,
        name: &Name,
        seq: u64,
        time: RecordTime,
        learns: bool,
    ) {
        let mut misplaced = None;
        if self.time.is_some_and(|newest| newest > time.present) {
            match self.jump.take().filter(|jump| jump.time_before < time.present) {
                Some(jump) => {
                    (self.track, self.time, misplaced) = (jump.track_before, Some(jump.time_before), Some(jump.frame))
                }
                None if learns => std::mem::take(self).finish(learner, name, seq, End::Cut),
                None => *self = Self::default(),
            }
        }
        let (newest, input) = (self.time, |time| FrameInput { track: name, seq, time, learns });
        let mut time = time.after(&mut self.time);
        // If just one frame is missing, that is where the one with the wrong time belongs.
        if let Some(misplaced) =
            misplaced.filter(|_| (time.gap.as_secs_f64() / learner.pace(&self.track)).round() == 2.0)
        {
            let halfway;
            [halfway, time] = time.halved();
            learner.observe(&mut self.track, &misplaced, input(halfway));
        }
        match time.order {
            Order::Wild => {
                let jump = |time_before| Jump { track_before: self.track.clone(), time_before, frame: frame.clone() };
                self.jump = newest.map(jump).map(Box::new);
            }
            Order::InOrder | Order::SetBack => self.jump = None,
            Order::Repeated | Order::Late => {}
        }
        learner.observe(&mut self.track, frame, input(time));
    }

    pub fn finish(self, learner: &mut Learner, name: &Name, seq: u64, end: End) {
        learner.finish(self.track, name, seq, end);
    }

    /// The track as it would be after these frames, which are believed in the order given.
    pub fn supposing(
        &self,
        learner: &Learner,
        past: &[Observation],
    ) -> Result<Cow<'_, projection::Track>, QuestionError> {
        let (mut track, mut last) = (Cow::Borrowed(&self.track), self.time);
        for (at, observation) in past.iter().enumerate() {
            let frame =
                observation.frame().ok_or_else(|| QuestionError::new(format!("frames[{at}]"), "must be a frame"))?;
            // Frames with no times come at the pace that was learned, or they would be of a faster or slower world.
            let time = observation.time.or(last.map(|last| last + learner.pace(&track))).unwrap_or_default();
            let gap = last.replace(time).map_or(0.0, |last| (time - last).clamp(0.0, u64::MAX as f64));
            learner
                .suppose(track.to_mut(), frame, time, gap)
                .map_err(|error| QuestionError::new(format!("frames[{at}].{}", error.field), error.reason))?;
        }
        Ok(track)
    }
}
