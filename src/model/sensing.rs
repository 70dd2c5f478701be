//! Passing a vector to the fluent learner, and its changes on to the percept learner.

use super::{Clock, LiveTrack, Model, Outcome};
use crate::fluent::{self, Shift};
use crate::observation::{Name, Percept, Vector};
use crate::percept;
use compact_str::format_compact;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// What a track has once it has had a vector.
#[derive(Default, Serialize, Deserialize)]
pub struct Sensing {
    pub track: fluent::Track,
    /// Ticks only when something happens, so that the vectors that change nothing make no difference, not even by
    /// rounding.
    clock: Clock,
    /// The time that percepts have let pass since the last shifts.
    unseen: Duration,
    /// Before each of the last few vectors.
    pauses: [f32; 7],
}

impl Sensing {
    /// The usual seconds between its vectors.
    pub fn pace(&self) -> f64 {
        let mut pauses = Vec::from_iter(self.pauses.into_iter().filter(|&pause| pause > 0.0));
        pauses.sort_unstable_by(f32::total_cmp);
        pauses.get(pauses.len().saturating_sub(1) / 2).map_or(1.0, |&pause| pause.into())
    }

    /// The seconds from the track's last percept or shifts to this time.
    pub fn waited(&self, time: f64) -> f32 {
        let pause = self.clock.peek(Some(time)).pause;
        if pause > percept::LONGEST { 0.0 } else { pause.as_secs_f32() }
    }

    /// The time since the track's last percept or shifts, for a percept.
    pub fn pause_until(&mut self, time: f64) -> Duration {
        let pause = self.clock.tick(Some(time)).pause;
        self.unseen = self.unseen.saturating_add(pause);
        pause
    }
}

impl Model {
    /// A percept such as `(door+)` on a track where `door` is a sensor says the same as a vector would.
    pub(super) fn as_vector(&self, track: &Name, percept: &Percept) -> Option<Vector> {
        let (name, is_on) =
            percept.interval().filter(|_| percept.args.is_empty() && self.fluents.sensor_count() > 0)?;
        self.fluents.sensor_state(Some(self.tracks.get(track)?.sensors()?), name)?;
        Some(Vector::Values(vec![(name.into(), Some(is_on))]))
    }

    pub(super) fn observe_vector(&mut self, name: &Name, time: Option<f64>, vector: &Vector, ranks: usize) -> Outcome {
        let sensings = self.tracks.values_mut().filter_map(|live| live.sensing.as_deref_mut());
        let mut findings = self.fluents.make_room(sensings.map(|sensing| &mut sensing.track), !self.frozen);

        let (now, live) = (self.tracks.now(), self.tracks.enter(name));
        let (clock, tick) = (live.clock, live.tick(self.seq, time));
        live.has_events = true;
        let LiveTrack { track, sensing, .. } = live;
        let sensing = sensing.get_or_insert_with(|| Box::new(Sensing { clock, ..Sensing::default() }));
        sensing.pauses.rotate_left(1);
        sensing.pauses[0] = tick.pause.as_secs_f32();
        let shifts = self.fluents.read(&mut sensing.track, vector, tick.time);
        let mut outcome = Outcome { time: tick.time, is_backward: tick.is_backward, ..Outcome::default() };
        if !shifts.is_empty() || sensing.clock.time().is_none() {
            let (pause, learns) = (sensing.pause_until(tick.time), !self.frozen);
            let (changes, sightings): (Vec<&Shift>, Vec<_>) = shifts.iter().partition(|shift| shift.is_change());
            let [changes, sightings] = [changes, sightings]
                .map(|shifts| Vec::from_iter(shifts.into_iter().map(|shift| percept_of(&self.fluents, shift))));
            let is_alarming = &|probability| self.vigil.is_alarming(probability);
            let intake = percept::Intake { pause, now, ranks, learns, is_alarming };
            if let Some((score, expected)) = self.percepts.observe_switches(track, &changes, &sightings, intake) {
                (outcome.score, outcome.expected, outcome.changes) = (Some(score), expected, changes);
            }
            let intake =
                fluent::Intake { track: name, time: tick.time, pause: std::mem::take(&mut sensing.unseen), learns };
            self.fluents.observe(&mut sensing.track, &shifts, intake, &mut findings);
        }
        Outcome { findings, ..outcome }
    }
}

/// A sensor that goes out of sight holds no longer.
fn percept_of(fluents: &fluent::Learner, shift: &Shift) -> Percept {
    let sign = if shift.to == Some(true) { '+' } else { '-' };
    Percept { predicate: format_compact!("{}{sign}", fluents.sensor_name(shift)), args: Vec::new() }
}
