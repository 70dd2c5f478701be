//! Asking for the chance of a percept to come, on one track or on all.

use super::{LiveTrack, Model};
use crate::observation::Name;
use crate::percept::{self, Chance, Oracle, Pattern};

/// A ranking looks closely at so many more tracks than it returns.
const SHORTLIST_MARGIN: usize = 16;

/// One question, ready to be put to any track. Asking changes nothing.
pub struct Inquiry<'a> {
    model: &'a Model,
    oracle: Oracle,
    /// The names of the pattern that the stream does not know. A predicate is known only with its number of arguments.
    pub unknown: Vec<Name>,
}

impl Model {
    /// Whether a percept that matches the pattern comes `within` so many seconds of a track's last observation, or else
    /// before the track ends.
    pub fn inquire(&self, pattern: &Pattern, within: Option<f64>) -> Inquiry<'_> {
        Inquiry { model: self, oracle: self.percepts.oracle(pattern, within), unknown: self.percepts.unknown(pattern) }
    }
}

impl<'a> Inquiry<'a> {
    /// How many of the percepts that are remembered match.
    pub fn matches(&self) -> usize {
        self.oracle.matches()
    }

    /// The chance on one track. An unknown track is a fresh one.
    pub fn chance(&self, track: &str) -> Chance {
        match self.model.tracks.get(track) {
            Some(live) => self.chance_on(&live.track, live.waited()),
            None => self.chance_on(&self.model.fresh_track, 0.0),
        }
    }

    /// The `top` live tracks by their chance. Of equals, the one last written to goes first.
    pub fn ranking(&self, top: usize) -> Vec<(&'a Name, Chance)> {
        let Model { percepts, tracks, .. } = self.model;
        let glance = |(name, live): (&'a Name, &'a LiveTrack)| {
            let glance = percepts.glance(&self.oracle, &live.track, live.waited());
            // A glance cannot tell of such a track, so it is looked at first.
            (f32::from(percepts.lacks_precedents(&self.oracle, &live.track)) + glance.probability, name, live)
        };
        let mut shortlist = Vec::from_iter(tracks.iter().rev().filter(|(_, live)| live.count > 0).map(glance));
        shortlist.sort_by(|a, b| b.0.total_cmp(&a.0));
        shortlist.truncate(top + SHORTLIST_MARGIN);
        let mut ranking = Vec::from_iter(
            shortlist.into_iter().map(|(_, name, live)| (name, self.chance_on(&live.track, live.waited()))),
        );
        ranking.sort_by(|a, b| b.1.probability.total_cmp(&a.1.probability));
        ranking.truncate(top);
        ranking
    }

    fn chance_on(&self, track: &percept::Track, waited: f32) -> Chance {
        let learner = &self.model.percepts;
        learner.refine(&self.oracle, track, learner.glance(&self.oracle, track, waited))
    }
}

impl LiveTrack {
    /// For how many seconds its sensors have not changed.
    pub(super) fn waited(&self) -> f32 {
        self.sensing.as_ref().zip(self.clock.time()).map_or(0.0, |(sensing, time)| sensing.waited(time))
    }
}
