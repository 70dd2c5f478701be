//! What each learner keeps for one live track.

use super::frame_track::FrameTrack;
use super::parts::Part;
use crate::clock::{LONGEST_GAP, TrackClock};
use crate::{fluent, percept};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::mem::take;

/// The ids of the watches that a track is beyond.
pub type Raised = SmallVec<[u32; 4]>;

/// Each field is saved in the section of its learner.
#[derive(Default)]
pub struct LiveTrack {
    pub percepts: PerceptTrack,
    /// Once it has had a vector.
    pub sensors: Option<Box<SensorTrack>>,
    /// Once it has had a frame.
    pub frames: Option<Box<FrameTrack>>,
    pub raised: Raised,
}

#[derive(Default, Serialize, Deserialize)]
pub struct PerceptTrack {
    pub track: percept::Track,
    /// Whether it has had a percept or a vector.
    pub has_events: bool,
    /// That of its last percept or change.
    pub time: Option<f64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct SensorTrack {
    pub track: fluent::Track,
    /// That of its newest vector.
    pub vector_time: Option<f64>,
    /// That of the newest to name every sensor. A late one from before it has nothing to add.
    pub complete_time: Option<f64>,
    /// That of the last to set a sensor. Gaps count from it, so that the vectors that change nothing make no
    /// difference, not even by rounding.
    pub change_time: Option<f64>,
}

impl LiveTrack {
    pub fn sensors(&self) -> Option<&fluent::Track> {
        self.sensors.as_ref().map(|sensors| &sensors.track)
    }

    /// For how many seconds its sensors have not changed.
    pub fn waited(&self, clock: &TrackClock) -> f32 {
        let waited = self.sensors.as_ref().and(self.percepts.time).map(|time| clock.present() - time);
        waited.filter(|waited| (0.0..=LONGEST_GAP.as_secs_f64()).contains(waited)).unwrap_or_default() as f32
    }

    /// Takes what a rebuilt learner has for the same track, if it has the track.
    pub fn take_part(&mut self, part: Part, rebuilt: Option<&mut Self>) {
        let mut fresh = Self::default();
        let rebuilt = rebuilt.unwrap_or(&mut fresh);
        match part {
            Part::Tracks => {}
            Part::Percepts => self.percepts = take(&mut rebuilt.percepts),
            Part::Vectors => self.sensors = take(&mut rebuilt.sensors),
            Part::Frames => self.frames = take(&mut rebuilt.frames),
        }
    }
}
