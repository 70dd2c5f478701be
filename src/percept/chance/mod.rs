//! The chance that some percept comes on a track in time.
//!
//! Nothing is learned for a question until it is asked. Then the [`Journal`]'s moments are labelled with what followed
//! them, and a forest is grown to tell them apart. Rollouts of the predictor are mixed in, the more so the fewer
//! precedents there are.

mod cases;
mod features;
mod forest;
mod journal;
mod pattern;
mod rollout;

pub(super) use journal::{Journal, Sequel, Thread};
pub use pattern::Pattern;

use super::{Learner, Method, Track};
use crate::observation::Name;
use features::{Features, RECALLED_STEPS, Recall};
use forest::{Forest, Sample};
use journal::Sketch;
use pattern::Target;
use rollout::Futures;
use serde::{Deserialize, Serialize};

/// With fewer matches than this in the journal, rollouts make up for the lack.
const AMPLE_MATCHES: f32 = 16.0;
/// Their part of the answer however many matches there are.
const ROLLOUT_TRUST: f32 = 0.4;
/// An [`Oracle`] is stale once the journal has grown by a sixteenth, but by no fewer and no more entries than these.
const SHELF_LIFE: (u64, u64) = (8, 512);
const MAX_GROUNDS: usize = 3;

/// What has been learned for one question. It answers for any track.
#[derive(Serialize, Deserialize)]
pub struct Oracle {
    target: Option<Target>,
    /// In seconds; infinite for "before the track ends".
    within: f32,
    /// The journal's count when it was made.
    made: u64,
    matches: usize,
    fit: Option<(Features, Forest)>,
}

/// The answer for one track.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chance {
    /// That a match comes in time.
    pub probability: f32,
    /// The expected seconds until it comes, if it does.
    pub eta: Option<f32>,
    /// What raised the probability most, in words, and by how much.
    pub grounds: Vec<(&'static str, f32)>,
}

impl Oracle {
    /// How many matches it learned from.
    pub fn matches(&self) -> usize {
        self.matches
    }
}

impl Learner {
    /// Learns how to tell whether a match comes `within` so many seconds, or else before a track ends.
    pub fn oracle(&self, pattern: &Pattern, within: Option<f64>) -> Oracle {
        let (target, within) = (pattern.target(&self.vocabulary), within.map_or(f32::INFINITY, |within| within as f32));
        let count = |target: &Target| self.journal.entries().iter().filter(|entry| target.matches(&entry.atom)).count();
        let matches = target.as_ref().map_or(0, count);
        let fit = target.as_ref().filter(|_| matches > 0).and_then(|target| self.fit(target, within));
        Oracle { target, within, made: self.journal.count(), matches, fit }
    }

    /// Whether enough has been learned since the oracle was made for this pattern to make another.
    pub fn has_outgrown(&self, oracle: &Oracle, pattern: &Pattern) -> bool {
        self.journal.count() - oracle.made >= (oracle.made / 16).clamp(SHELF_LIFE.0, SHELF_LIFE.1)
            || pattern.target(&self.vocabulary) != oracle.target
    }

    /// The names of a pattern that it does not know. A predicate is known only with its number of arguments.
    pub fn unknown(&self, pattern: &Pattern) -> Vec<Name> {
        pattern.unknown(&self.vocabulary)
    }

    /// Whether the pattern has seldom matched, and names a constant that is at hand on the track. A
    /// [glance](Learner::glance) then says little.
    pub fn lacks_precedents(&self, oracle: &Oracle, track: &Track) -> bool {
        let is_at_hand = |constant| {
            track.trail.constants.contains(&constant)
                || track.present.situation().any(|held| held.atom.args.contains(&constant))
        };
        (oracle.matches as f32) < AMPLE_MATCHES && oracle.target.iter().flat_map(Target::constants).any(is_at_hand)
    }

    /// The chance by precedents alone, which is quick. `waited` is for how many seconds the track's sensors have not
    /// changed.
    pub fn glance(&self, oracle: &Oracle, track: &Track, waited: f32) -> Chance {
        let Some((target, (features, forest))) = oracle.target.as_ref().zip(oracle.fit.as_ref()) else {
            return Chance::default();
        };
        let recall = Recall::of(self.journal.past(track, RECALLED_STEPS), target);
        let vote = forest.vote(&features.row(&Sketch::of(track), recall, waited));
        let credits =
            vote.credits.into_iter().enumerate().map(|(feature, credit)| (features.evidence(feature), credit));
        Chance::new(vote.chance, vote.chance * vote.eta, credits)
    }

    /// Mixes rollouts into a [glance](Learner::glance) at the same track, where they are of use.
    pub fn refine(&self, oracle: &Oracle, track: &Track, glance: Chance) -> Chance {
        self.refine_until(oracle, track, glance, |_| false)
    }

    /// Like [`Learner::refine`], but makes no more rollouts once the probability so far `is_clear`.
    pub fn refine_until(
        &self,
        oracle: &Oracle,
        track: &Track,
        glance: Chance,
        is_clear: impl Fn(f32) -> bool,
    ) -> Chance {
        // A rollout takes one change at a time, and only `auto` has probabilities that are fit to be multiplied.
        let is_sound = matches!(self.method, Method::Auto(_)) && !track.present.has_switches;
        let Some(target) = oracle.target.as_ref().filter(|_| is_sound || self.lacks_precedents(oracle, track)) else {
            return glance;
        };
        let trust = (1.0 - oracle.matches as f32 / AMPLE_MATCHES).max(ROLLOUT_TRUST);
        let parts = |futures: &Futures| (1.0 - trust + trust * futures.open, trust * futures.matched);
        let probability = |(kept, matched): (f32, f32)| kept * glance.probability + matched;
        let futures = self.roll_out(track, target, oracle.within, |futures| is_clear(probability(parts(&futures))));
        let (kept, matched) = parts(&futures);
        let seconds = kept * glance.probability * glance.eta.unwrap_or_default() + trust * futures.seconds;
        let credits = glance.grounds.iter().map(|&(evidence, credit)| (evidence, kept * credit));
        let credits = credits.chain([("what the predictor expects to follow", matched)]);
        Chance::new(probability((kept, matched)), seconds, credits)
    }

    fn fit(&self, target: &Target, within: f32) -> Option<(Features, Forest)> {
        let mut random = fastrand::Rng::with_seed(self.journal.count());
        let cases = cases::gather(&self.journal, target, within, &mut random);
        let mut waits = Vec::from_iter(cases.iter().filter_map(|case| case.wait));
        let middle = waits.len().checked_sub(1)? / 2;
        let usual_wait = waits.select_nth_unstable_by(middle, f32::total_cmp).1.max(1e-3);
        let mut samples =
            Vec::from_iter(cases.iter().map(|case| Sample::new(case.weight, case.came, case.wait, usual_wait)));
        let features = Features::learn(&cases, &mut samples);
        Some((features, Forest::grow(&samples, &mut random)))
    }
}

impl Chance {
    /// `seconds` is the eta times the probability.
    fn new(probability: f32, seconds: f32, credits: impl Iterator<Item = (&'static str, f32)>) -> Self {
        let mut grounds = Vec::<(&str, f32)>::new();
        for (evidence, credit) in credits.filter(|credit| credit.1 != 0.0) {
            match grounds.iter_mut().find(|ground| ground.0 == evidence) {
                Some(ground) => ground.1 += credit,
                None => grounds.push((evidence, credit)),
            }
        }
        grounds.retain(|ground| ground.1 > 0.0);
        grounds.sort_by(|a, b| b.1.total_cmp(&a.1));
        grounds.truncate(MAX_GROUNDS);
        Self { probability: probability.min(1.0), eta: (probability > 0.0).then(|| seconds / probability), grounds }
    }
}
