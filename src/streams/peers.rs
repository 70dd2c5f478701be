//! The other processes that write to the same store. This is all that differs between one process and a cluster.

use super::name::StreamName;
use crate::store::{Listing, Store, StoreError};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::time::{Instant, timeout_at};

/// With no word of a change, a stream with subscribers looks anyway after this long.
const POLL_EVERY: Duration = Duration::from_secs(10);
const POLL_AFTER_FAILURE: Duration = Duration::from_secs(1);

pub struct Peers {
    store: Arc<dyn Store>,
    exist: bool,
}

/// Hears of other processes' changes to one stream.
pub struct RemoteChanges {
    /// Never locked: it only lets its owner be borrowed across threads.
    changes: Mutex<BoxStream<'static, ()>>,
    next_poll: Instant,
}

impl Peers {
    pub fn of(store: &Arc<dyn Store>) -> Self {
        Self { store: store.clone(), exist: store.is_shared() }
    }

    /// What this process knows, unless another may have changed it, so that the store must be asked.
    pub fn current<T>(&self, known: impl FnOnce() -> T) -> Option<T> {
        (!self.exist).then(known)
    }

    /// Whether the log may have moved on without this process.
    pub fn may_have_written(&self) -> bool {
        self.exist
    }

    /// A process with peers loads a stream only when it is asked for.
    pub async fn streams_to_load(&self) -> Result<Vec<Listing>, StoreError> {
        if self.exist { Ok(Vec::new()) } else { self.store.list().await }
    }

    /// The head of a log that was read as `head`, given that its kept snapshot has `seen` that record. A peer may have
    /// kept it since.
    pub fn head(&self, head: u64, seen: u64) -> u64 {
        if self.exist { head.max(seen) } else { head }
    }

    pub fn changes(&self, name: &StreamName) -> Option<Box<RemoteChanges>> {
        let changes = self.exist.then(|| self.store.changes(name.as_str()))?.into();
        Some(Box::new(RemoteChanges { changes, next_poll: Instant::now() + POLL_EVERY }))
    }
}

impl RemoteChanges {
    /// Waits until it is time to look at the log.
    pub async fn next(&mut self) {
        let changes = self.changes.get_mut().expect("it is never locked");
        let _ = timeout_at(self.next_poll, changes.next()).await;
    }

    pub fn note_poll(&mut self, has_succeeded: bool) {
        self.next_poll = Instant::now() + if has_succeeded { POLL_EVERY } else { POLL_AFTER_FAILURE };
    }
}
