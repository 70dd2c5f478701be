//! Testing the watches on each observation.

use super::alerts::{Alert, Alerts, Cause, quote, quote_last};
use super::learners::Learners;
use super::live_track::{LiveTrack, Raised};
use super::outcome::Outcome;
use super::rarity::Rarity;
use super::tracks::Entry;
use super::watch::{Rule, Watch};
use crate::observation::{Name, Observation};
use crate::percept::{self, ChanceModel};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// No watch is tested until so many percepts or changing vectors have been learned.
const WARM_UP: usize = 100;
/// A chance must fall to this share of its threshold before it can cross again, so that wavering raises no flood.
const RELEASE: f64 = 0.8;
/// Under this share of its threshold, a chance by precedents is not worth refining.
const NEAR: f64 = 0.5;

#[derive(Default, Serialize, Deserialize)]
pub struct Watches {
    /// By name.
    states: Vec<WatchState>,
    ids: u32,
    rarity: Rarity,
    /// The highest threshold of rarity; 0 if there is none.
    rarity_below: f64,
    alerts: Alerts,
}

#[derive(Serialize, Deserialize)]
struct WatchState {
    name: Name,
    /// A watch that is changed gets a new one, and so starts afresh on every track.
    id: u32,
    rule: Rule,
    chances: Option<ChanceModel>,
    count: u64,
}

/// What a watch finds on a track.
enum Finding {
    Crossed(f32, Cause),
    Released,
    Unchanged,
}

impl Watches {
    pub fn new(watches: &BTreeMap<Name, Watch>) -> Self {
        let mut all = Self::default();
        all.adopt(watches);
        all
    }

    /// A watch that stays as it was keeps its state.
    pub fn adopt(&mut self, watches: &BTreeMap<Name, Watch>) {
        let mut former = std::mem::take(&mut self.states);
        self.rarity_below = 0.0;
        for (name, rule) in watches.iter().filter_map(|(name, watch)| Some((name, watch.rule().ok()?))) {
            if let Rule::Rarity { below } = rule {
                self.rarity_below = self.rarity_below.max(below);
            }
            let state = match former.extract_if(.., |state| state.name == name).next() {
                Some(state) if state.rule == rule => state,
                earlier => {
                    self.ids = self.ids.wrapping_add(1);
                    let count = earlier.map_or(0, |state| state.count);
                    WatchState { name: name.clone(), id: self.ids, rule, chances: None, count }
                }
            };
            self.states.push(state);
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

    /// Takes over what the watches of a rebuilt percept learner have learned, and keeps its own alerts.
    pub fn take_learning(&mut self, rebuilt: Self) {
        self.rarity = rebuilt.rarity;
        self.states.iter_mut().for_each(|state| state.chances = None);
    }

    pub fn alerts(&self) -> &Alerts {
        &self.alerts
    }

    pub fn counts(&self) -> impl Iterator<Item = (Name, u64)> {
        self.states.iter().map(|state| (state.name.clone(), state.count))
    }

    pub fn has_chances(&self) -> bool {
        self.states.iter().any(|state| matches!(state.rule, Rule::Chance { .. }))
    }

    /// Tests the watches on a track that has just had an observation. Chances matter only if it `goes_on`.
    #[inline]
    pub fn test(
        &mut self,
        learners: &Learners,
        track: &Name,
        entry: &mut Entry<LiveTrack>,
        observation: &Observation,
        outcome: &Outcome,
        goes_on: bool,
    ) -> Vec<Arc<Alert>> {
        if self.states.is_empty() || self.rarity.len() < WARM_UP {
            return Vec::new();
        }
        let (mut raised, mut fresh) = (Raised::new(), Vec::new());
        for (state, place) in self.states.iter_mut().zip(0..) {
            let was_raised = entry.state.raised.contains(&state.id);
            let finding = match state.rule {
                Rule::Rarity { below } => test_rarity(&self.rarity, outcome, below, was_raised),
                Rule::Chance { .. } if goes_on => state.test_chance(learners.percepts(), entry, was_raised),
                Rule::Chance { .. } => Finding::Unchanged,
            };
            match finding {
                Finding::Crossed(value, cause) => {
                    let observed = quote_last(observation.percept().map_or(&outcome.changes, std::slice::from_ref));
                    let (watch, track, time) = (state.name.clone(), track.clone(), outcome.time);
                    fresh.push(Arc::new(Alert { watch, seq: entry.seq, track, time, value, observed, cause, place }));
                    state.count += 1;
                    raised.push(state.id);
                }
                Finding::Unchanged if was_raised => raised.push(state.id),
                Finding::Unchanged | Finding::Released => {}
            }
        }
        fresh.iter().for_each(|alert| self.alerts.keep(alert.clone()));
        entry.state.raised = raised;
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

impl WatchState {
    fn test_chance(&mut self, learner: &percept::Learner, entry: &Entry<LiveTrack>, was_raised: bool) -> Finding {
        let track = &entry.state.percepts.track;
        let Rule::Chance { ref pattern, within, above } = self.rule else { return Finding::Unchanged };
        self.chances.take_if(|chances| learner.is_stale(chances, pattern));
        let chances = self.chances.get_or_insert_with(|| learner.chance_model(pattern, within));
        let estimate = learner.estimate_from_trees(chances, track, entry.state.waited(&entry.clock));
        let rough = f64::from(estimate.probability);
        let is_settled = if was_raised { rough > above } else { rough < NEAR * above };
        if is_settled && !learner.lacks_precedents(chances, track) {
            return Finding::Unchanged;
        }
        let stays = |rough: f32| if was_raised { f64::from(rough) > above } else { f64::from(rough) < RELEASE * above };
        let percept::Chance { probability, eta, grounds } = learner.refine_until(chances, track, estimate, stays);
        if f64::from(probability) <= RELEASE * above {
            return Finding::Released;
        }
        if was_raised || f64::from(probability) <= above {
            return Finding::Unchanged;
        }
        let reasons = grounds.into_iter().map(|(evidence, credit)| (evidence.into(), credit)).collect();
        let situation = quote_last(&learner.situation(track));
        Finding::Crossed(probability, Cause::Chance { eta, reasons, situation })
    }
}
