//! What this node has seen of each subject: its newest position, and a few that readers are likely to go on from.

use super::entry::Position;
use crate::store::{StoreError, StreamId};
use dashmap::DashMap;
use std::collections::VecDeque;
use std::sync::Arc;

/// A reader that finds no bookmark searches the log instead.
const BOOKMARKS: usize = 4;

#[derive(Default)]
pub struct PositionCache {
    subjects: DashMap<Arc<str>, Seen>,
    names: DashMap<StreamId, Arc<str>>,
}

#[derive(Default)]
struct Seen {
    latest: Position,
    bookmarks: VecDeque<Position>,
}

impl PositionCache {
    /// An id comes from `find`, `list` or `create`, so one that is not known has been deleted.
    pub fn name(&self, id: StreamId) -> Result<Arc<str>, StoreError> {
        self.names.get(&id).map(|name| name.clone()).ok_or(StoreError::Gone)
    }

    pub fn ids(&self) -> Vec<StreamId> {
        self.names.iter().map(|entry| *entry.key()).collect()
    }

    pub fn latest(&self, name: &str) -> Position {
        self.subjects.get(name).map(|seen| seen.latest).unwrap_or_default()
    }

    /// Records a valid position. If that shows that a stream was deleted, it returns that stream's id.
    pub fn advance(&self, name: &str, position: Position) -> Option<StreamId> {
        // A name that was never written takes no memory, however often it is asked for.
        if position.sequence <= self.latest(name).sequence {
            return None;
        }
        let mut seen = self.subjects.entry(name.into()).or_default();
        if position.sequence <= seen.latest.sequence {
            return None;
        }
        let before = std::mem::replace(&mut seen.latest, position);
        if before.stream_id == position.stream_id {
            seen.bookmark(before);
            return None;
        }
        seen.bookmarks = VecDeque::new();
        if let Some(id) = position.stream() {
            self.names.insert(id, seen.key().clone());
        }
        before.stream().inspect(|ended| drop(self.names.remove(ended)))
    }

    pub fn bookmark(&self, name: &str, position: Position) {
        if let Some(mut seen) = self.subjects.get_mut(name).filter(|seen| seen.latest != position) {
            seen.bookmark(position);
        }
    }

    /// The position at which a stream had this head. Its reader moves on, so it is forgotten.
    pub fn take_bookmark(&self, name: &str, id: StreamId, head: u64) -> Option<Position> {
        let bookmarks = &mut self.subjects.get_mut(name)?.bookmarks;
        bookmarks.remove(bookmarks.iter().position(|position| position.stream() == Some(id) && position.head == head)?)
    }

    pub fn forget_bookmarks(&self, name: &str) {
        self.subjects.alter(name, |_, seen| Seen { bookmarks: VecDeque::new(), ..seen });
    }
}

impl Seen {
    fn bookmark(&mut self, position: Position) {
        self.bookmarks.truncate(BOOKMARKS - 1);
        self.bookmarks.push_front(position);
    }
}
