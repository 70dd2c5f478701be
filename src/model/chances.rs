//! Asking for the chance of a percept to come, on one track or on all.

use super::learners::Learners;
use super::live_track::LiveTrack;
use super::tracks::{Entry, Tracks};
use crate::observation::Name;
use crate::percept::{Chance, ChanceModel, Pattern};

/// A ranking looks closely at so many more tracks than it returns.
const SHORTLIST_MARGIN: usize = 16;

/// One question, ready to be put to any track. Asking changes nothing.
pub struct Inquiry<'a> {
    learners: &'a Learners,
    tracks: &'a Tracks<LiveTrack>,
    chances: ChanceModel,
    /// The names of the pattern that the stream does not know. A predicate is known only with its number of arguments.
    pub unknown: Vec<Name>,
}

impl<'a> Inquiry<'a> {
    pub(super) fn new(
        learners: &'a Learners,
        tracks: &'a Tracks<LiveTrack>,
        pattern: &Pattern,
        within: Option<f64>,
    ) -> Self {
        let learner = learners.percepts();
        Self { learners, tracks, chances: learner.chance_model(pattern, within), unknown: learner.unknown(pattern) }
    }

    /// How many of the percepts that are remembered match.
    pub fn matches(&self) -> usize {
        self.chances.matches()
    }

    /// The chance on one track. An unknown track is a fresh one.
    pub fn chance(&self, track: &str) -> Chance {
        self.chance_on(self.tracks.get(track))
    }

    /// The `top` live tracks by their chance. Of equals, the one last written to goes first.
    pub fn ranking(&self, top: usize) -> Vec<(&'a Name, Chance)> {
        let learner = self.learners.percepts();
        let estimate = |(name, entry): (&'a Name, &'a Entry<LiveTrack>)| {
            let track = &entry.state.percepts.track;
            let estimate = learner.estimate_from_trees(&self.chances, track, entry.state.waited(&entry.clock));
            // The trees cannot tell of such a track, so it is looked at first.
            (f32::from(learner.lacks_precedents(&self.chances, track)) + estimate.probability, name, entry)
        };
        let mut shortlist = Vec::from_iter(self.tracks.iter().rev().filter(|(_, entry)| entry.count > 0).map(estimate));
        shortlist.sort_by(|(one, ..), (other, ..)| other.total_cmp(one));
        shortlist.truncate(top + SHORTLIST_MARGIN);
        let mut ranking =
            Vec::from_iter(shortlist.into_iter().map(|(_, name, entry)| (name, self.chance_on(Some(entry)))));
        ranking.sort_by(|(_, one), (_, other)| other.probability.total_cmp(&one.probability));
        ranking.truncate(top);
        ranking
    }

    fn chance_on(&self, entry: Option<&Entry<LiveTrack>>) -> Chance {
        let (learner, track) = (self.learners.percepts(), self.learners.percept_track(entry.map(|entry| &entry.state)));
        let waited = entry.map_or(0.0, |entry| entry.state.waited(&entry.clock));
        learner.refine(&self.chances, track, learner.estimate_from_trees(&self.chances, track, waited))
    }
}
