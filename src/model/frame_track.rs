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
    /// The track before a wild time, until the next frame shows whether that was right. A long gap makes the learner
    /// let go of the frames before it.
    before_jump: Option<Box<(projection::Track, f64)>>,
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
        if self.time.is_some_and(|newest| newest > time.present) {
            match self.before_jump.take().map(|before| *before).filter(|&(_, before)| before < time.present) {
                Some((track, before)) => (self.track, self.time) = (track, Some(before)),
                None if learns => std::mem::take(self).finish(learner, name, seq, End::Cut),
                None => *self = Self::default(),
            }
        }
        let newest = self.time;
        let time = time.after(&mut self.time);
        match time.order {
            Order::Wild => self.before_jump = newest.map(|newest| (self.track.clone(), newest).into()),
            Order::InOrder | Order::SetBack => self.before_jump = None,
            Order::Repeated | Order::Late => {}
        }
        learner.observe(&mut self.track, frame, FrameInput { track: name, seq, time, learns });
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
