//! Testing the watches on each observation.

use super::alerts::{Alert, Alerts, Cause, quote, quote_last};
use super::rarity::Rarity;
use super::watch::{Rule, Watch};
use super::{LiveTrack, Model, Outcome};
use crate::observation::{Name, Percept};
use crate::percept::{self, Oracle};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::sync::Arc;

/// No watch is tested until so many percepts or changing vectors have been learned.
const WARM_UP: usize = 100;
/// A chance must fall to this share of its threshold before it can cross again, so that wavering raises no flood.
const RELEASE: f64 = 0.8;
/// Under this share of its threshold, a chance by precedents is not worth refining.
const NEAR: f64 = 0.5;

/// The ids of the watches that a track is beyond.
pub type Raised = SmallVec<[u32; 4]>;

#[derive(Default, Serialize, Deserialize)]
pub struct Vigil {
    /// By name.
    sentries: Vec<Sentry>,
    ids: u32,
    rarity: Rarity,
    /// The highest threshold of rarity; 0 if there is none.
    rarity_below: f64,
    alerts: Alerts,
}

#[derive(Serialize, Deserialize)]
struct Sentry {
    name: Name,
    /// A watch that is changed gets a new one, and so starts afresh on every track.
    id: u32,
    rule: Rule,
    oracle: Option<Oracle>,
    count: u64,
}

/// What a watch finds on a track.
enum Finding {
    Crossed(f32, Cause),
    Released,
    Unchanged,
}

impl Vigil {
    pub fn new(watches: &BTreeMap<Name, Watch>) -> Self {
        let mut vigil = Self::default();
        vigil.adopt(watches);
        vigil
    }

    /// A watch that stays as it was keeps its state.
    pub fn adopt(&mut self, watches: &BTreeMap<Name, Watch>) {
        let mut former = std::mem::take(&mut self.sentries);
        self.rarity_below = 0.0;
        for (name, rule) in watches.iter().filter_map(|(name, watch)| Some((name, watch.rule().ok()?))) {
            if let Rule::Rarity { below } = rule {
                self.rarity_below = self.rarity_below.max(below);
            }
            let sentry = match former.extract_if(.., |sentry| sentry.name == name).next() {
                Some(sentry) if sentry.rule == rule => sentry,
                namesake => {
                    self.ids = self.ids.wrapping_add(1);
                    let count = namesake.map_or(0, |sentry| sentry.count);
                    Sentry { name: name.clone(), id: self.ids, rule, oracle: None, count }
                }
            };
            self.sentries.push(sentry);
        }
    }

    /// Whether an observation of this probability is rare enough for some watch.
    #[inline]
    pub fn is_alarming(&self, probability: f32) -> bool {
        self.rarity_below > 0.0 && self.rarity.of(probability) < self.rarity_below
    }

    #[inline]
    pub fn learn(&mut self, probability: f32) {
        self.rarity.add(probability);
    }
}

impl Model {
    /// The alerts of late.
    pub fn alerts(&self) -> &Alerts {
        &self.vigil.alerts
    }

    /// For each watch, how many alerts it has raised.
    pub fn alert_counts(&self) -> impl Iterator<Item = (Name, u64)> {
        self.vigil.sentries.iter().map(|sentry| (sentry.name.clone(), sentry.count))
    }

    /// Whether some watch is on a chance, so that one observation may take milliseconds.
    pub fn watches_chances(&self) -> bool {
        self.vigil.sentries.iter().any(|sentry| matches!(sentry.rule, Rule::Chance { .. }))
    }

    /// Tests the watches on the track that has just had an observation. Chances matter only if it `goes_on`.
    #[inline]
    pub(super) fn keep_watch(
        &mut self,
        percept: Option<&Percept>,
        outcome: &Outcome,
        goes_on: bool,
    ) -> Vec<Arc<Alert>> {
        let Vigil { sentries, rarity, alerts, .. } = &mut self.vigil;
        let is_due = !sentries.is_empty() && rarity.len() >= WARM_UP;
        let Some((track, live)) = is_due.then(|| self.tracks.iter().next_back()).flatten() else { return Vec::new() };
        let (mut raised, mut fresh) = (Raised::new(), Vec::new());
        for (sentry, place) in sentries.iter_mut().zip(0..) {
            let was_raised = live.raised.contains(&sentry.id);
            let finding = match sentry.rule {
                Rule::Rarity { below } => test_rarity(rarity, outcome, below, was_raised),
                Rule::Chance { .. } if goes_on => sentry.test_chance(&self.percepts, live, was_raised),
                Rule::Chance { .. } => Finding::Unchanged,
            };
            match finding {
                Finding::Crossed(value, cause) => {
                    let observed = quote_last(percept.map_or(&outcome.changes, std::slice::from_ref));
                    let (watch, time) = (sentry.name.clone(), live.clock.time().unwrap_or_default());
                    let alert =
                        Alert { watch, seq: self.seq, track: track.clone(), time, value, observed, cause, place };
                    fresh.push(Arc::new(alert));
                    sentry.count += 1;
                    raised.push(sentry.id);
                }
                Finding::Unchanged if was_raised => raised.push(sentry.id),
                Finding::Unchanged | Finding::Released => {}
            }
        }
        fresh.iter().for_each(|alert| alerts.keep(alert.clone()));
        if let Some(live) = self.tracks.values_mut().next_back() {
            live.raised = raised;
        }
        fresh
    }
}

fn test_rarity(rarity: &Rarity, outcome: &Outcome, below: f64, was_raised: bool) -> Finding {
    match outcome.score.map(|score| rarity.of(score.probability)) {
        Some(value) if value >= below => Finding::Released,
        Some(value) if !was_raised => {
            let expected = outcome.expected.iter().map(|next| (quote(&next.percept), next.probability)).collect();
            Finding::Crossed(value as f32, Cause::Rarity { expected })
        }
        _ => Finding::Unchanged,
    }
}

impl Sentry {
    fn test_chance(&mut self, learner: &percept::Learner, live: &LiveTrack, was_raised: bool) -> Finding {
        let Rule::Chance { ref pattern, within, above } = self.rule else { return Finding::Unchanged };
        self.oracle.take_if(|oracle| learner.has_outgrown(oracle, pattern));
        let oracle = self.oracle.get_or_insert_with(|| learner.oracle(pattern, within));
        let glance = learner.glance(oracle, &live.track, live.waited());
        let rough = f64::from(glance.probability);
        let is_settled = if was_raised { rough > above } else { rough < NEAR * above };
        if is_settled && !learner.lacks_precedents(oracle, &live.track) {
            return Finding::Unchanged;
        }
        let stays = |rough: f32| if was_raised { f64::from(rough) > above } else { f64::from(rough) < RELEASE * above };
        let percept::Chance { probability, eta, grounds } = learner.refine_until(oracle, &live.track, glance, stays);
        if f64::from(probability) <= RELEASE * above {
            return Finding::Released;
        }
        if was_raised || f64::from(probability) <= above {
            return Finding::Unchanged;
        }
        let grounds = grounds.into_iter().map(|(evidence, credit)| (evidence.into(), credit)).collect();
        let situation = quote_last(&learner.situation(&live.track));
        Finding::Crossed(probability, Cause::Chance { eta, grounds, situation })
    }
}
