//! The live tracks of a stream, and when they end. The one longest idle makes room for a new one.

use super::stream_time::StreamTime;
use super::{Clock, Settings};
use crate::observation::{End, MAX_NAME_BYTES, Name, Observation, Percept};
use crate::percept::LONGEST;
use hashlink::LinkedHashMap;
use serde::{Deserialize, Serialize};
use std::hash::RandomState;
use utoipa::ToSchema;

const MAX_LAST: usize = 100;

/// When tracks end, in logs that do not say. These apply to all history, so changing one relearns the stream.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TrackSettings {
    /// A track ends once it has had no observation for more than so many seconds of the stream's time.
    pub idle: Option<f64>,
    /// A track ends with a percept or change that has one of these predicates.
    #[schema(value_type = Vec<String>)]
    pub last: Vec<Name>,
}

/// Something kept for each live track, in order of last use.
#[derive(Serialize, Deserialize)]
pub struct Tracks<T> {
    /// Each with the stream's time at its last observation.
    live: LinkedHashMap<Name, (T, f64), RandomState>,
    settings: TrackSettings,
    time: StreamTime,
    limit: usize,
    forgotten: usize,
}

impl TrackSettings {
    pub(super) fn is_last(&self, percept: &Percept) -> bool {
        self.last.contains(&percept.predicate)
    }

    /// The setting that is out of its range, and that range.
    pub(super) fn fault(&self) -> Option<(&'static str, String)> {
        if self.idle.is_some_and(|idle| idle <= 0.0 || idle > 1e8) {
            return Some(("idle", "more than 0 and at most 100,000,000 seconds".into()));
        }
        let is_name = |name: &Name| (1..=MAX_NAME_BYTES).contains(&name.len());
        (self.last.len() > MAX_LAST || !self.last.iter().all(is_name))
            .then(|| ("last", format!("at most {MAX_LAST} predicates of 1 to {MAX_NAME_BYTES} bytes")))
    }
}

impl<T: Default + AsRef<Clock>> Tracks<T> {
    /// No tracks yet.
    pub fn new(settings: &Settings) -> Self {
        let (live, time, limit) = (LinkedHashMap::default(), StreamTime::default(), settings.percepts.limits.tracks);
        Self { live, settings: settings.tracks.clone(), time, limit, forgotten: 0 }
    }

    /// Comes before an observation. Takes its track out if its time shows that this has been idle for too long, and
    /// gives the time to go on with.
    #[inline]
    pub fn lapse(&mut self, name: &str, time: Option<f64>) -> (Option<f64>, Option<T>) {
        let Some((idle, clock)) = self.settings.idle.and_then(|idle| Some((idle, *self.get(name)?.as_ref()))) else {
            return (time, None);
        };
        // History gives every time, so one that is left out must be judged as if it had been given.
        let tick = clock.peek(Some(clock.peek(time).time));
        let has_lapsed = tick.pause.as_secs_f64() > idle && tick.pause <= LONGEST;
        if has_lapsed { (Some(tick.time), self.remove(name)) } else { (time, None) }
    }

    /// The track, begun if need be, as the one most recently used.
    pub fn enter(&mut self, name: &Name) -> &mut T {
        let is_last = self.live.back().is_some_and(|(last, _)| last == name);
        if !is_last && self.live.to_back(name).is_none() {
            while self.live.len() >= self.limit {
                self.live.pop_front();
                self.forgotten += 1;
            }
            self.live.insert(name.clone(), Default::default());
        }
        self.values_mut().next_back().expect("the track was just put last")
    }

    /// Comes after an observation. Moves the stream's time on by that of the track last entered, and takes out the
    /// tracks that have been idle for too long.
    #[inline]
    pub fn pass_time(&mut self) -> Vec<(Name, T)> {
        if let Some((track, seen)) = self.live.values_mut().next_back() {
            self.time.tick(track.as_ref().time().unwrap_or_default());
            *seen = self.time.elapsed();
        }
        let mut ended = Vec::new();
        // The first test spares a track whose clock lags; the second, one that came just before the time was confirmed.
        while let Some(idle) = self.settings.idle
            && let Some((_, (track, seen))) = self.live.front()
            && self.time.elapsed() - seen > idle
            && track.as_ref().time().is_none_or(|time| self.time.distance(time) > idle)
        {
            ended.extend(self.live.pop_front().map(|(name, (track, _))| (name, track)));
        }
        ended
    }

    /// How a record ends its track, by its own word or by its predicate.
    #[inline]
    pub fn end_of(&self, observation: &Observation) -> Option<End> {
        let is_last = observation.percept().is_some_and(|percept| self.settings.is_last(percept));
        observation.end.or(is_last.then_some(End::Finished))
    }

    /// Takes effect when the next track begins.
    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    /// Ends the track.
    pub fn remove(&mut self, name: &str) -> Option<T> {
        self.live.remove(name).map(|(track, _)| track)
    }

    /// The seconds of the stream's time that have passed.
    pub(super) fn now(&self) -> f64 {
        self.time.elapsed()
    }

    pub(super) fn settings(&self) -> &TrackSettings {
        &self.settings
    }

    pub(super) fn get(&self, name: &str) -> Option<&T> {
        self.live.get(name).map(|(track, _)| track)
    }

    /// Longest idle first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Name, &T)> + ExactSizeIterator {
        self.live.iter().map(|(name, (track, _))| (name, track))
    }

    pub(super) fn values_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut T> {
        self.live.values_mut().map(|(track, _)| track)
    }

    pub(super) fn forgotten(&self) -> usize {
        self.forgotten
    }
}
