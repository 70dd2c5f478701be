//! Passing a frame to the frame learner, and its propositions on as a vector.

use super::{Clock, Model, Outcome};
use crate::observation::{Frame, Name, Vector};
use crate::projection;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// What a track has once it has had a frame.
#[derive(Default, Serialize, Deserialize)]
pub struct Framing {
    pub track: projection::Track,
    /// Ticks only with frames.
    pub clock: Clock,
    /// The time that frames have let pass since the last percept.
    pub unseen: Duration,
}

impl Model {
    pub(super) fn observe_frame(&mut self, name: &Name, time: Option<f64>, frame: &Frame, ranks: usize) -> Outcome {
        let sensors = self.tracks.get(name).and_then(|live| live.sensors());
        let states = self.frames.propositions(frame, |sensor| self.fluents.sensor_state(sensors, sensor).flatten());
        let (outcome, unseen) = if states.is_empty() {
            let tick = self.tracks.enter(name).tick(self.seq, time);
            (Outcome { time: tick.time, is_backward: tick.is_backward, ..Outcome::default() }, tick.pause)
        } else {
            (self.observe_vector(name, time, &Vector::Values(states), ranks), Duration::ZERO)
        };
        let live = self.tracks.enter(name);
        let framing = live.framing.get_or_insert_default();
        framing.unseen = framing.unseen.saturating_add(unseen);
        let tick = framing.clock.tick(live.clock.time());
        let (time, pause) = (tick.time, tick.pause.as_secs_f64());
        let intake = projection::Intake { track: name, seq: self.seq, time, pause, learns: !self.frozen };
        self.frames.observe(&mut framing.track, frame, intake);
        outcome
    }
}
