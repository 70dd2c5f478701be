//! The registry of streams: order, durability and subscribers. It needs tokio's multi-thread runtime.

mod archive;
mod audit;
mod backup;
mod bits;
mod budget;
mod error;
mod history;
mod keys;
mod lesson;
mod log;
mod metrics;
mod name;
mod options;
mod recent;
mod record;
mod replay;
mod restore;
mod saver;
mod schema;
mod state;
mod stream;
mod subscribers;
mod terms;
mod timeline;
mod worker;
mod write;

pub use archive::{ArchiveError, Contents};
pub use backup::Backup;
pub use error::StreamError;
pub use history::History;
#[allow(unused_imports)]
pub(crate) use keys::Key;
pub use name::{InvalidName, StreamName};
pub use options::Options;
pub use recent::{Event, Milestone, Recent};
pub(crate) use record::encode_observations;
pub use restore::{RestoreError, restore};
pub(crate) use schema::Schema;
pub use state::Summary;
pub use stream::{Effort, Seat, Stream};
pub use subscribers::{Inbox, Interest, Notice, Push, Report, Sight};
pub(crate) use terms::Terms;
pub use write::{Receipt, Write};

use crate::store::{Listing, Store, StoreError};
use budget::Idleness;
use dashmap::DashMap;
use futures_util::{StreamExt, TryStreamExt};
use metrics::Metrics;
use prometheus::Registry;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;
use stream::{Entry, Notes};
use tokio::sync::{Semaphore, mpsc};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use worker::{Task, Worker};

/// How many streams of a shared store a listing looks up together.
const LISTED_AT_ONCE: usize = 8;

/// All streams of a service. Clones share them.
#[derive(Clone)]
pub struct Streams(Arc<Inner>);

struct Inner {
    entries: DashMap<StreamName, Arc<Entry>>,
    shared: Arc<Shared>,
    workers: TaskTracker,
    loading: TaskTracker,
}

/// What every worker needs.
struct Shared {
    store: Arc<dyn Store>,
    options: Options,
    metrics: Metrics,
    seats: Arc<Semaphore>,
    /// Each has a permit for each core, so that loading or saving many streams takes no more memory than it must.
    loads: Semaphore,
    saves: Semaphore,
    is_over_budget: AtomicBool,
    closing: CancellationToken,
    opened: Instant,
}

impl Streams {
    /// Begins to load every stream in the store, and requests for one wait until it has loaded. From a store that is
    /// shared, a stream is loaded only when it is asked for. [`Streams::close`] ends the work in the background.
    pub async fn open(store: Arc<dyn Store>, options: Options, registry: &Registry) -> Result<Self, StoreError> {
        if store.find(restore::MARKER).await?.is_some() {
            return Err(StoreError::Damaged("a restore has not finished; run `portent restore` again".into()));
        }
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let listings = if store.is_shared() { Vec::new() } else { store.list().await? };
        let shared = Shared {
            store,
            metrics: Metrics::new(registry),
            seats: Arc::new(Semaphore::new(options.max_subscribers)),
            loads: Semaphore::new(cores),
            saves: Semaphore::new(cores),
            is_over_budget: false.into(),
            closing: CancellationToken::new(),
            opened: Instant::now(),
            options,
        };
        let (workers, loading) = Default::default();
        let streams = Self(Arc::new(Inner { entries: DashMap::new(), shared: Arc::new(shared), workers, loading }));
        for listing in listings {
            let name: StreamName =
                listing.name.parse().map_err(|_| StoreError::Damaged("a stream's name is not valid".into()))?;
            streams.0.entries.insert(name.clone(), streams.spawn(name, Some(listing)));
        }
        streams.0.loading.close();
        streams.in_background(budget::keep_to_budget(streams.clone()));
        match streams.0.shared.store.is_shared() {
            true => streams.in_background(audit::sweep_deleted(streams.clone())),
            false => streams.in_background(audit::verify_logs(streams.clone())),
        }
        Ok(streams)
    }

    /// Whether all stored streams have loaded, and the service is not stopping.
    pub fn is_ready(&self) -> bool {
        self.0.loading.is_empty() && !self.0.shared.closing.is_cancelled()
    }

    /// Waits until all stored streams have loaded.
    pub async fn loaded(&self) {
        self.0.loading.wait().await;
    }

    /// A stream to read or delete.
    pub fn find(&self, name: &StreamName) -> Result<Stream, StreamError> {
        match self.held(name) {
            None if self.0.shared.store.is_shared() => self.register(name),
            held => held.ok_or(StreamError::NotFound),
        }
    }

    /// A stream to write to or listen to, which need not exist.
    pub fn enter(&self, name: &StreamName) -> Result<Stream, StreamError> {
        let most = self.0.shared.options.max_streams;
        match self.held(name) {
            Some(stream) => Ok(stream),
            None if self.0.entries.len() >= most => Err(StreamError::TooManyStreams(most)),
            None => self.register(name),
        }
    }

    /// The streams that this process knows, by name, as of the last write that it has seen. It waits for none of them.
    pub fn summaries(&self) -> Vec<(StreamName, Summary)> {
        let summaries = self.0.entries.iter().filter_map(|entry| Some((entry.name.clone(), entry.notes.summary()?)));
        let mut summaries: Vec<_> = summaries.collect();
        summaries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        summaries
    }

    /// Up to `limit` streams whose names come after `cursor`. It wakes only those that another process has added to.
    pub async fn list(&self, cursor: &str, limit: usize) -> Result<Vec<(StreamName, Summary)>, StreamError> {
        let later = self.names().await?.into_iter().filter(|name| name.as_str() > cursor);
        let summarize = |name| async move {
            let summary = match self.0.shared.store.is_shared() {
                true => self.find(&name)?.summary().await,
                false => self.0.entries.get(&name).and_then(|it| it.notes.summary()).ok_or(StreamError::NotFound),
            };
            match summary {
                Err(StreamError::NotFound | StreamError::Store(StoreError::Gone)) => Ok(None),
                Err(fault @ StreamError::Store(StoreError::Damaged(_))) => {
                    Ok(Some((name, Summary { fault: Some(fault), ..Summary::default() })))
                }
                summary => Ok(Some((name, summary?))),
            }
        };
        let summaries = futures_util::stream::iter(later).map(summarize).buffered(LISTED_AT_ONCE.min(limit.max(1)));
        summaries.try_filter_map(|found| std::future::ready(Ok(found))).take(limit).try_collect().await
    }

    /// Begins a backup of all streams.
    pub async fn backup(&self) -> Result<Backup, StreamError> {
        Ok(Backup::new(self.clone(), self.names().await?))
    }

    /// Finishes the work in the queues, saves a snapshot of each stream and closes the store.
    pub async fn close(&self) {
        self.0.shared.closing.cancel();
        let queues: Vec<_> = self.0.entries.iter().map(|entry| entry.queue.clone()).collect();
        for queue in queues {
            let _ = queue.send(Box::new((Task::Stop, None))).await;
        }
        self.0.entries.clear();
        self.0.workers.close();
        self.0.workers.wait().await;
        self.0.shared.store.close().await;
    }

    fn held(&self, name: &StreamName) -> Option<Stream> {
        self.0.entries.get(name).map(|entry| Stream::hold(self, &entry))
    }

    fn register(&self, name: &StreamName) -> Result<Stream, StreamError> {
        if self.0.shared.closing.is_cancelled() {
            return Err(StreamError::Closing);
        }
        let entry = self.0.entries.entry(name.clone()).or_insert_with(|| self.spawn(name.clone(), None));
        Ok(Stream::hold(self, &entry))
    }

    /// In order. Some may turn out not to exist.
    async fn names(&self) -> Result<Vec<StreamName>, StoreError> {
        self.loaded().await;
        let mut names: Vec<_> = match self.0.shared.store.is_shared() {
            true => self.0.shared.store.names().await?.iter().filter_map(|name| name.parse().ok()).collect(),
            false => self.0.entries.iter().map(|entry| entry.name.clone()).collect(),
        };
        blocking(true, || names.sort_unstable());
        Ok(names)
    }

    fn spawn(&self, name: StreamName, stored: Option<Listing>) -> Arc<Entry> {
        let shared = self.0.shared.clone();
        let (queue, jobs) = mpsc::channel(shared.options.max_queue);
        let notes = Arc::new(Notes::new(Idleness::new(shared.opened)));
        let entry = Arc::new(Entry { name: name.clone(), queue, notes: notes.clone(), holds: 0.into() });
        // A stored stream's first hold is for its loading: until then it has no summary, and would pass for vacant.
        let stored = stored.map(|listing| (listing, (Stream::hold(self, &entry), self.0.loading.token())));
        self.0.workers.spawn(Worker::new(name, shared, notes).run(jobs, stored));
        entry
    }

    fn in_background(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.0.workers.spawn(self.0.shared.closing.clone().run_until_cancelled_owned(work));
    }
}

/// Does the work here, having first handed this thread's other tasks to another thread if it `is_long`.
pub(crate) fn blocking<T>(is_long: bool, work: impl FnOnce() -> T) -> T {
    if is_long { tokio::task::block_in_place(work) } else { work() }
}

#[cfg(test)]
mod tests;
