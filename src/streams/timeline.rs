//! The log holds times as they were given. This works out those that were left out, as the model did.

use crate::model::{Clock, Settings, Tracks};
use crate::observation::{Name, Observation};

pub struct Timeline(Tracks<Clock>);

impl Timeline {
    /// The `last` settings of a log say when tracks end, for all of it. Those `in_force` say how many there may be.
    pub fn new(last: &Settings, in_force: &Settings, times: &[(Name, f64)]) -> Self {
        let mut timeline = Self(Tracks::new(last));
        timeline.adopt(in_force);
        for (track, time) in times {
            timeline.0.enter(track).tick(Some(*time));
            timeline.0.pass_time();
        }
        timeline
    }

    pub fn adopt(&mut self, settings: &Settings) {
        self.0.set_limit(settings.percepts.limits.tracks);
    }

    /// The time of the next record; none for the end of a track that came alone and without one.
    pub fn pass(&mut self, observation: &Observation) -> Option<f64> {
        let (Self(clocks), mut time) = (self, observation.time);
        if observation.content.is_some() {
            let (given, _) = clocks.lapse(&observation.track, time);
            time = Some(clocks.enter(&observation.track).tick(given).time);
            clocks.pass_time();
        }
        if clocks.end_of(observation).is_some() {
            clocks.remove(&observation.track);
        }
        time
    }

    /// The last time of each live track, longest idle first.
    pub fn times(&self) -> Vec<(Name, f64)> {
        self.0.iter().filter_map(|(track, clock)| Some((track.clone(), clock.time()?))).collect()
    }
}
