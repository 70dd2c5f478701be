//! The log holds times as they were given. This works out those that were left out, as the model did.

use crate::model::{Settings, TrackSettings, Tracks};
use crate::observation::{Name, Observation};

pub struct Timeline {
    tracks: Tracks<()>,
    endings: TrackSettings,
}

impl Timeline {
    /// The `last` settings of a log say when tracks end, for all of it. Those `in_force` say how many there may be.
    pub fn new(last: &Settings, in_force: &Settings, times: &[(Name, f64)]) -> Self {
        let tracks = Tracks::after(0, times, &last.tracks, in_force.percepts.limits.tracks);
        Self { tracks, endings: last.tracks.clone() }
    }

    pub fn adopt(&mut self, settings: &Settings) {
        self.tracks.adopt(&self.endings, settings.percepts.limits.tracks);
    }

    /// The time of the next record; none for the end of a track that came alone and without one.
    pub fn pass(&mut self, observation: &Observation) -> Option<f64> {
        let (tracks, mut time) = (&mut self.tracks, observation.time);
        if observation.content.is_some() {
            time = Some(tracks.enter(&observation.track, time).0.seconds);
        } else if let Some(time) = time.filter(|_| observation.is_tick()) {
            tracks.tick(time);
        }
        while tracks.take_idle().is_some() {}
        if tracks.end_of(observation).is_some() {
            tracks.remove(&observation.track);
        }
        time
    }

    /// The last time of each live track, longest idle first.
    pub fn times(&self) -> Vec<(Name, f64)> {
        self.tracks.last_times()
    }
}
