//! What is learned for one question, and its answer for a track.

use super::cases;
use super::features::Features;
use super::forest::{Forest, Sample};
use super::last_seen::{LastSeen, MAX_STEPS_BACK};
use super::pattern::{Pattern, Target};
use super::rollout::{Futures, roll_out};
use crate::percept::forecaster::Forecaster;
use crate::percept::journal::Journal;
use crate::percept::settings::Predictor;
use crate::percept::track::Track;
use crate::percept::vocabulary::Vocabulary;
use serde::{Deserialize, Serialize};

/// With fewer matches than this in the journal, rollouts make up for the lack.
const AMPLE_MATCHES: f32 = 16.0;
/// Their part of the answer however many matches there are.
const ROLLOUT_TRUST: f32 = 0.4;
/// A [`ChanceModel`] is stale once the journal has grown by a sixteenth, but by no fewer and no more entries than
/// these.
const MIN_STALE_GROWTH: u64 = 8;
const MAX_STALE_GROWTH: u64 = 512;
const MAX_GROUNDS: usize = 3;

/// What has been learned for one question. It answers for any track.
#[derive(Serialize, Deserialize)]
pub struct ChanceModel {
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

impl ChanceModel {
    /// The target is none if its predicate is unknown.
    pub(crate) fn fit(journal: &Journal, target: Option<Target>, within: Option<f64>) -> Self {
        let within = within.map_or(f32::INFINITY, |within| within as f32);
        let count = |target: &Target| journal.entries().iter().filter(|entry| target.matches(&entry.atom)).count();
        let matches = target.as_ref().map_or(0, count);
        let fit = target.as_ref().filter(|_| matches > 0).and_then(|target| fit_forest(journal, target, within));
        Self { target, within, made: journal.count(), matches, fit }
    }

    /// How many matches it learned from.
    pub fn matches(&self) -> usize {
        self.matches
    }

    pub(crate) fn is_stale(&self, journal: &Journal, pattern: &Pattern, vocabulary: &Vocabulary) -> bool {
        journal.count() - self.made >= (self.made / 16).clamp(MIN_STALE_GROWTH, MAX_STALE_GROWTH)
            || pattern.target(vocabulary) != self.target
    }

    pub(crate) fn lacks_precedents(&self, track: &Track) -> bool {
        let is_present = |constant| {
            track.history.constants.contains(&constant)
                || track.present.situation().any(|held| held.atom.args.contains(&constant))
        };
        (self.matches as f32) < AMPLE_MATCHES && self.target.iter().flat_map(Target::constants).any(is_present)
    }

    pub(crate) fn estimate_from_trees(&self, journal: &Journal, track: &Track, waited: f32) -> Chance {
        let Some((target, (features, forest))) = self.target.as_ref().zip(self.fit.as_ref()) else {
            return Chance::default();
        };
        let last_seen = LastSeen::among(journal.past(&track.cursor, MAX_STEPS_BACK), target);
        let vote = forest.vote(&features.row(&track.summary(), last_seen, waited));
        Chance::new(vote.chance, vote.chance * vote.eta, features.labels().zip(vote.credits))
    }

    pub(crate) fn refine(
        &self,
        forecaster: Forecaster,
        track: &Track,
        estimate: Chance,
        is_clear: impl Fn(f32) -> bool,
    ) -> Chance {
        // A rollout takes one change at a time, and only `auto` has probabilities that are fit to be multiplied.
        let is_sound = forecaster.settings.predictor == Predictor::Auto && !track.present.has_switches;
        let Some(target) = self.target.as_ref().filter(|_| is_sound || self.lacks_precedents(track)) else {
            return estimate;
        };
        let trust = (1.0 - self.matches as f32 / AMPLE_MATCHES).max(ROLLOUT_TRUST);
        let parts = |futures: &Futures| (1.0 - trust + trust * futures.open, trust * futures.matched);
        let probability = |(kept, matched): (f32, f32)| kept * estimate.probability + matched;
        let futures =
            roll_out(forecaster, track, target, self.within, |futures| is_clear(probability(parts(&futures))));
        let (kept, matched) = parts(&futures);
        let seconds = kept * estimate.probability * estimate.eta.unwrap_or_default() + trust * futures.seconds;
        let credits = estimate.grounds.iter().map(|&(evidence, credit)| (evidence, kept * credit));
        let credits = credits.chain([("what the predictor expects to follow", matched)]);
        Chance::new(probability((kept, matched)), seconds, credits)
    }
}

impl Chance {
    /// `seconds` is the eta times the probability.
    fn new(probability: f32, seconds: f32, credits: impl Iterator<Item = (&'static str, f32)>) -> Self {
        let mut grounds = Vec::<(&str, f32)>::new();
        for (evidence, credit) in credits.filter(|&(_, credit)| credit != 0.0) {
            match grounds.iter_mut().find(|(other, _)| *other == evidence) {
                Some((_, sum)) => *sum += credit,
                None => grounds.push((evidence, credit)),
            }
        }
        grounds.retain(|&(_, credit)| credit > 0.0);
        grounds.sort_by(|(_, a), (_, b)| b.total_cmp(a));
        grounds.truncate(MAX_GROUNDS);
        Self { probability: probability.min(1.0), eta: (probability > 0.0).then(|| seconds / probability), grounds }
    }
}

fn fit_forest(journal: &Journal, target: &Target, within: f32) -> Option<(Features, Forest)> {
    let mut random = fastrand::Rng::with_seed(journal.count());
    let cases = cases::gather(journal, target, within, &mut random);
    let mut waits = Vec::from_iter(cases.iter().filter_map(|case| case.wait));
    let middle = waits.len().checked_sub(1)? / 2;
    let usual_wait = waits.select_nth_unstable_by(middle, f32::total_cmp).1.max(1e-3);
    let mut samples =
        Vec::from_iter(cases.iter().map(|case| Sample::new(case.weight, case.came, case.wait, usual_wait)));
    let features = Features::learn(&cases, &mut samples);
    Some((features, Forest::grow(&samples, &mut random)))
}
