//! Each sensor's chance of being on later: how often it was on after past states that are similar to the present.

use super::catalog::{Catalog, Id};
use super::sensor_states::{SensorStates, Transition};
use crate::hash::key;
use crate::moment_log::MomentLog;
use crate::observation::Name;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use std::collections::{BTreeMap, BTreeSet};

/// The most changes of sensors that are kept.
const MAX_CHANGES: usize = 20_000;
/// The newest so many moments are followed for each context.
const PRECEDENTS: usize = 64;
/// A narrower context outweighs all wider ones once it has more precedents than this.
const PRIOR_PRECEDENTS: f32 = 2.0;
/// A precedent is followed for at most so many moments.
const MAX_FOLLOWED: usize = 1_000;

/// The last moments that had a transition, on all tracks.
#[derive(Default, Serialize, Deserialize)]
pub struct ChangeLog {
    moments: MomentLog<Moment>,
    /// The sum of their [`Moment::size`]s.
    size: usize,
}

/// Where a track is in the log.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LogCursor {
    /// None if its last moment was not learned from.
    moment: Option<MomentId>,
    contexts: Contexts,
}

/// A track as it is now.
#[derive(Clone, Copy)]
pub struct TrackState<'a> {
    pub cursor: &'a LogCursor,
    pub states: &'a SensorStates,
    /// The seconds since its last moment.
    pub quiet: f64,
}

/// What is likely to be on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SensorForecast {
    /// The sensors whose state is known on the track.
    pub sensors: Vec<Name>,
    /// After each wait, each sensor's chance of being on.
    pub chances: Vec<Vec<f32>>,
    /// 0 with no precedents, and nearer to 1 the more there are.
    pub trust: f32,
}

#[derive(Serialize, Deserialize)]
struct Moment {
    contexts: Contexts,
    /// Which sensors came to be on, or not on.
    changes: SmallVec<[(Id, bool); 2]>,
    next: Option<NextMoment>,
}

/// How many moments came before it.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct MomentId(u64);

/// The moment that followed another on its track.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct NextMoment {
    id: MomentId,
    pause: f32,
}

/// Hashes of a moment. Two moments are similar if they share one.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Contexts {
    transitions: u32,
    sensors_on: u32,
    both: u32,
    both_and_previous_transitions: u32,
}

/// What the precedents of one context say of one wait.
#[derive(Clone, Default)]
struct Outcomes {
    /// How many could be followed for so long.
    precedents: f32,
    /// In how many each sensor then differs from how it is now.
    differing: BTreeMap<Id, f32>,
}

impl ChangeLog {
    /// Moves a track's cursor on by the transitions of one vector, and keeps them if it `learns`.
    pub fn record(&mut self, cursor: &mut LogCursor, transitions: &[Transition], pause: f64, learns: bool) {
        cursor.contexts = cursor.contexts.after(transitions);
        let id = MomentId(self.moments.count());
        let before = std::mem::replace(&mut cursor.moment, learns.then_some(id));
        if !learns {
            return;
        }
        if let Some(before) = before.and_then(|before| self.moments.get_mut(before.number())) {
            before.next = Some(NextMoment { id, pause: pause as f32 });
        }
        let changes = transitions.iter().map(|transition| (transition.sensor, transition.to == Some(true))).collect();
        let moment = Moment { contexts: cursor.contexts, changes, next: None };
        self.size += moment.size();
        self.moments.push(moment);
        while self.size > MAX_CHANGES
            && let Some(oldest) = self.moments.forget_oldest()
        {
            self.size -= oldest.size();
        }
    }

    /// A forgotten sensor's id may be given to another.
    pub fn retain(&mut self, keep: impl Fn(Id) -> bool) {
        self.moments.entries_mut().for_each(|moment| moment.changes.retain(|&mut (sensor, _)| keep(sensor)));
        self.size = self.moments.entries().iter().map(Moment::size).sum();
    }

    /// What is likely to be on after each of these waits, which must rise.
    pub fn forecast(&self, catalog: &Catalog, track: TrackState, waits: &[f64]) -> SensorForecast {
        let sensors = Vec::from_iter(catalog.sensors().filter_map(|(id, _)| Some((id, track.states.state(id)?))));
        let (mut flips, mut most) = (vec![vec![0.0; sensors.len()]; waits.len()], 0.0_f32);
        for (level, context) in track.cursor.contexts.widest_first().into_iter().enumerate() {
            let is_similar = |moment: &Moment| moment.contexts.widest_first()[level] == context;
            for (flips, Outcomes { precedents, differing }) in
                flips.iter_mut().zip(self.follow(track, is_similar, waits))
            {
                most = most.max(precedents);
                for (flip, (id, _)) in flips.iter_mut().zip(&sensors) {
                    *flip = (differing.get(id).unwrap_or(&0.0) + PRIOR_PRECEDENTS * *flip)
                        / (precedents + PRIOR_PRECEDENTS);
                }
            }
        }
        let chances = |flips: Vec<f32>| {
            flips.iter().zip(&sensors).map(|(flip, &(_, is_on))| if is_on { 1.0 - flip } else { *flip }).collect()
        };
        SensorForecast {
            sensors: sensors.iter().map(|&(id, _)| catalog[id].name.clone()).collect(),
            chances: flips.into_iter().map(chances).collect(),
            trust: most / (most + PRIOR_PRECEDENTS),
        }
    }

    /// For each wait, what came of the similar moments that were as long quiet as the track has been.
    fn follow(&self, track: TrackState, is_similar: impl Fn(&Moment) -> bool, waits: &[f64]) -> Vec<Outcomes> {
        let is_precedent = |moment: &&Moment| {
            is_similar(moment) && moment.next.is_some_and(|next| f64::from(next.pause) > track.quiet)
        };
        let mut outcomes = vec![Outcomes::default(); waits.len()];
        for precedent in self.moments.entries().iter().rev().filter(is_precedent).take(PRECEDENTS) {
            let (mut next, mut reached, mut followed) = (precedent.next, -track.quiet, 0);
            let mut differing = BTreeSet::new();
            for (wait, outcomes) in waits.iter().zip(&mut outcomes) {
                while let Some(NextMoment { id, pause }) = next
                    && reached + f64::from(pause) <= wait * (1.0 + 1e-6)
                {
                    let moment = self.moments.get(id.number()).expect("it is newer than one that is kept");
                    for &(sensor, is_on) in &moment.changes {
                        if is_on == (track.states.state(sensor) == Some(true)) {
                            differing.remove(&sensor);
                        } else {
                            differing.insert(sensor);
                        }
                    }
                    (reached, followed) = (reached + f64::from(pause), followed + 1);
                    next = moment.next.filter(|_| followed < MAX_FOLLOWED);
                }
                if next.is_some() {
                    outcomes.precedents += 1.0;
                    differing.iter().for_each(|&sensor| *outcomes.differing.entry(sensor).or_insert(0.0) += 1.0);
                }
            }
        }
        outcomes
    }
}

impl Moment {
    /// What it counts for toward [`MAX_CHANGES`].
    fn size(&self) -> usize {
        self.changes.len().max(1)
    }
}

impl MomentId {
    /// Its number in the log.
    fn number(self) -> u64 {
        self.0 + 1
    }
}

impl Contexts {
    fn after(self, transitions: &[Transition]) -> Self {
        let hash = transitions.iter().fold(0, |hash, it| key!(hash, it.sensor, it.to == Some(true)));
        let flips = transitions.iter().filter(|it| (it.from == Some(true)) != (it.to == Some(true)));
        let sensors_on = flips.fold(self.sensors_on, |hash, it| hash ^ key!(it.sensor) as u32);
        Self {
            transitions: hash as u32,
            sensors_on,
            both: key!(hash, sensors_on) as u32,
            both_and_previous_transitions: key!(hash, sensors_on, self.transitions) as u32,
        }
    }

    fn widest_first(self) -> [u32; 4] {
        [self.transitions, self.sensors_on, self.both, self.both_and_previous_transitions]
    }
}
