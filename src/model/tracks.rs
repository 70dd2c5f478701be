//! The live tracks of a stream, their clocks, and when they end. The one longest idle makes room for a new one.

use crate::clock::{LONGEST_GAP, RecordTime, StreamClock, TrackClock};
use crate::observation::{End, MAX_NAME_BYTES, Name, Observation, Percept};
use hashlink::LinkedHashMap;
use serde::{Deserialize, Serialize};
use std::hash::RandomState;
use utoipa::ToSchema;

const MAX_LAST: usize = 100;

/// When tracks end, in logs that do not say. These apply to all history.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TrackSettings {
    /// A track ends once it has had no observation for more than so many seconds of the stream's time.
    pub idle: Option<f64>,
    /// A track ends with a percept or change that has one of these predicates.
    #[schema(value_type = Vec<String>)]
    pub last: Vec<Name>,
}

/// Something kept for each live track. It is saved without those things.
#[derive(Serialize, Deserialize)]
#[serde(bound(serialize = "", deserialize = "T: Default"))]
pub struct Tracks<T> {
    /// In order of last use. All may be idle for equally long, so this is also the queue of their deadlines.
    live: LinkedHashMap<Name, Entry<T>, RandomState>,
    settings: TrackSettings,
    clock: StreamClock,
    seq: u64,
    limit: usize,
    forgotten: usize,
}

/// One live track.
#[derive(Default, Serialize, Deserialize)]
#[serde(bound(serialize = "", deserialize = "T: Default"))]
pub struct Entry<T> {
    pub clock: TrackClock,
    /// The number of its last observation.
    pub seq: u64,
    /// How many it has had; 0 if it has ended and only its clock runs on.
    pub count: u64,
    /// The stream's age at the last.
    seen: f64,
    #[serde(skip)]
    pub state: T,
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

impl<T: Default> Tracks<T> {
    /// The tracks that `seq` observations left live, from the last time of each, longest idle first.
    pub fn after(seq: u64, times: &[(Name, f64)], settings: &TrackSettings, limit: usize) -> Self {
        let (live, clock, seq) = (Default::default(), Default::default(), seq.saturating_sub(times.len() as u64));
        let mut tracks = Self { live, settings: settings.clone(), clock, seq, limit, forgotten: 0 };
        for (name, time) in times {
            tracks.enter(name, Some(*time));
        }
        tracks
    }

    /// A lower limit takes effect when the next track begins.
    pub fn adopt(&mut self, settings: &TrackSettings, limit: usize) {
        (self.settings, self.limit) = (settings.clone(), limit);
    }

    /// Counts in an observation, makes its track the current one, and reads its time. If that shows the track to have
    /// been idle for too long, a new one begins, and what the old one had is given back.
    #[inline]
    pub fn enter(&mut self, name: &Name, given: Option<f64>) -> (RecordTime, Option<Box<T>>) {
        let is_current = self.live.back().is_some_and(|(current, _)| current == name);
        if !is_current && self.live.to_back(name).is_none() {
            self.begin(name);
        }
        let live = self.live.len();
        let entry = self.live.values_mut().next_back().expect("the track was just put last");
        let (mut time, mut lapsed, stream_age) = (entry.clock.read(given), None, self.clock.age());
        self.clock.observe(name, &time, self.settings.idle, live);
        if self.settings.idle.is_some_and(|idle| time.gap.as_secs_f64() > idle && time.gap <= LONGEST_GAP) {
            // The clock stays, as the next records may show this time to be wrong.
            (lapsed, entry.count, time) = (Some(std::mem::take(&mut entry.state).into()), 0, time.as_first());
        }
        (time.stream_age, self.seq) = (stream_age, self.seq + 1);
        (entry.seq, entry.count, entry.seen) = (self.seq, entry.count + 1, self.clock.age());
        (time, lapsed)
    }

    #[inline(never)]
    fn begin(&mut self, name: &Name) {
        while self.live.len() >= self.limit {
            self.live.pop_front();
            self.forgotten += 1;
        }
        self.live.insert(name.clone(), Entry::default());
    }

    /// Takes a tick's word that the stream's time has reached this.
    pub fn tick(&mut self, time: f64) {
        self.clock.tick(time, self.settings.idle);
    }

    /// Takes out the next track that has been idle for too long.
    #[inline]
    pub fn take_idle(&mut self) -> Option<(Name, T)> {
        let (idle, (_, first)) = (self.settings.idle?, self.live.front()?);
        // The first test spares a track whose clock lags; the second, one that came before the others had caught up.
        let is_idle = self.clock.age() - first.seen > idle && (self.clock.time()? - first.clock.present()).abs() > idle;
        is_idle.then(|| self.live.pop_front())?.map(|(name, entry)| (name, entry.state))
    }

    /// How a record ends its track, by its own word or by its predicate.
    #[inline]
    pub fn end_of(&self, observation: &Observation) -> Option<End> {
        let is_last = observation.percept().is_some_and(|percept| self.settings.is_last(percept));
        observation.end.or(is_last.then_some(End::Finished))
    }

    /// Ends the track.
    pub fn remove(&mut self, name: &str) -> Option<T> {
        self.live.remove(name).map(|entry| entry.state)
    }

    /// The last time of each, longest idle first.
    pub fn last_times(&self) -> Vec<(Name, f64)> {
        self.live.iter().filter_map(|(name, entry)| Some((name.clone(), entry.clock.last()?))).collect()
    }

    /// Ends the current track on a change of its sensors. Its clock stays behind, so that the times of history can be
    /// worked out without following every sensor.
    pub(super) fn begin_anew(&mut self) -> T {
        let entry = self.live.values_mut().next_back().expect("a track has been entered");
        (entry.seq, entry.count) = (0, 0);
        std::mem::take(&mut entry.state)
    }

    /// For a clock that was saved before tracks had votes.
    pub(super) fn restore_votes(&mut self) {
        if !self.clock.has_voters() {
            self.live.iter().for_each(|(name, entry)| self.clock.add_voter(name, entry.clock.present()));
        }
    }

    pub(super) fn silent_for(&self, name: &str) -> Option<f64> {
        let present = self.get(name).filter(|entry| entry.count > 0)?.clock.present();
        Some(self.clock.time().map_or(0.0, |time| (time - present).clamp(0.0, f64::MAX)))
    }

    pub(super) fn time(&self) -> Option<f64> {
        self.clock.time()
    }

    pub(super) fn seq(&self) -> u64 {
        self.seq
    }

    pub(super) fn settings(&self) -> &TrackSettings {
        &self.settings
    }

    pub(super) fn get(&self, name: &str) -> Option<&Entry<T>> {
        self.live.get(name)
    }

    pub(super) fn get_mut(&mut self, name: &str) -> Option<&mut Entry<T>> {
        self.live.get_mut(name)
    }

    /// The track that was last entered.
    #[inline]
    pub(super) fn current(&mut self) -> Option<(&Name, &mut Entry<T>)> {
        self.live.iter_mut().next_back()
    }

    #[inline]
    pub(super) fn current_state(&mut self) -> &mut T {
        self.states_mut().next_back().expect("a track has been entered")
    }

    /// Longest idle first.
    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = (&Name, &Entry<T>)> + ExactSizeIterator {
        self.live.iter()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (&Name, &mut Entry<T>)> {
        self.live.iter_mut()
    }

    pub(super) fn states_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut T> {
        self.live.values_mut().map(|entry| &mut entry.state)
    }

    pub(super) fn forgotten(&self) -> usize {
        self.forgotten
    }
}
