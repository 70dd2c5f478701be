//! What this node has seen of each subject: its newest place, and a few that readers are likely to go on from.

use super::chain::Place;
use crate::store::{StoreError, StreamId};
use dashmap::DashMap;
use std::collections::VecDeque;
use std::sync::Arc;

/// A reader that finds no bookmark searches the log instead.
const BOOKMARKS: usize = 4;

#[derive(Default)]
pub struct Places {
    subjects: DashMap<Arc<str>, Seen>,
    names: DashMap<StreamId, Arc<str>>,
}

#[derive(Default)]
struct Seen {
    tip: Place,
    bookmarks: VecDeque<Place>,
}

impl Places {
    /// An id comes from `find`, `list` or `create`, so one that is not known has been seen to end.
    pub fn name(&self, id: StreamId) -> Result<Arc<str>, StoreError> {
        self.names.get(&id).map(|name| name.clone()).ok_or(StoreError::Gone)
    }

    pub fn lives(&self) -> Vec<StreamId> {
        self.names.iter().map(|entry| *entry.key()).collect()
    }

    pub fn tip(&self, name: &str) -> Place {
        self.subjects.get(name).map(|seen| seen.tip).unwrap_or_default()
    }

    /// Takes note of a place that counts, and says which life has ended, if this is news of that.
    pub fn advance(&self, name: &str, place: Place) -> Option<StreamId> {
        // A name that was never written takes no memory, however often it is asked for.
        if place.sequence <= self.tip(name).sequence {
            return None;
        }
        let mut seen = self.subjects.entry(name.into()).or_default();
        if place.sequence <= seen.tip.sequence {
            return None;
        }
        let before = std::mem::replace(&mut seen.tip, place);
        if before.life == place.life {
            seen.mark(before);
            return None;
        }
        seen.bookmarks = VecDeque::new();
        if let Some(id) = place.stream() {
            self.names.insert(id, seen.key().clone());
        }
        before.stream().inspect(|ended| drop(self.names.remove(ended)))
    }

    pub fn mark(&self, name: &str, place: Place) {
        if let Some(mut seen) = self.subjects.get_mut(name).filter(|seen| seen.tip != place) {
            seen.mark(place);
        }
    }

    /// The place at which a life had this head. Its reader moves on, so it is forgotten.
    pub fn take_bookmark(&self, name: &str, id: StreamId, head: u64) -> Option<Place> {
        let bookmarks = &mut self.subjects.get_mut(name)?.bookmarks;
        bookmarks.remove(bookmarks.iter().position(|place| place.stream() == Some(id) && place.head == head)?)
    }

    pub fn forget_bookmarks(&self, name: &str) {
        self.subjects.alter(name, |_, seen| Seen { bookmarks: VecDeque::new(), ..seen });
    }
}

impl Seen {
    fn mark(&mut self, place: Place) {
        self.bookmarks.truncate(BOOKMARKS - 1);
        self.bookmarks.push_front(place);
    }
}
