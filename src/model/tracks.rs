//! The live tracks of a stream, of which the one longest idle makes room for a new one.

use crate::observation::Name;
use hashlink::LinkedHashMap;
use serde::{Deserialize, Serialize};
use std::hash::RandomState;

/// Something kept for each live track, in order of last use.
#[derive(Serialize, Deserialize)]
pub struct Tracks<T> {
    live: LinkedHashMap<Name, T, RandomState>,
    limit: usize,
    forgotten: usize,
}

impl<T: Default> Tracks<T> {
    /// Room for `limit` tracks.
    pub fn new(limit: usize) -> Self {
        Self { live: LinkedHashMap::default(), limit, forgotten: 0 }
    }

    /// The track, begun if need be, as the one most recently used.
    pub fn enter(&mut self, name: &Name) -> &mut T {
        let is_last = self.live.back().is_some_and(|(last, _)| last == name);
        if !is_last && self.live.to_back(name).is_none() {
            while self.live.len() >= self.limit {
                self.live.pop_front();
                self.forgotten += 1;
            }
            self.live.insert(name.clone(), T::default());
        }
        self.live.values_mut().next_back().expect("the track was just put last")
    }

    /// Takes effect when the next track begins.
    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    /// Ends the track.
    pub fn remove(&mut self, name: &str) -> Option<T> {
        self.live.remove(name)
    }

    pub(super) fn get(&self, name: &str) -> Option<&T> {
        self.live.get(name)
    }

    pub(super) fn iter(&self) -> impl DoubleEndedIterator<Item = (&Name, &T)> + ExactSizeIterator {
        self.live.iter()
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.live.values_mut()
    }

    pub(super) fn forgotten(&self) -> usize {
        self.forgotten
    }
}
