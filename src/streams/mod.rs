//! The registry of streams: order, durability and subscribers. It needs tokio's multi-thread runtime.

mod bits;
mod error;
mod history;
mod keys;
mod lesson;
mod metrics;
mod name;
mod options;
mod recent;
mod record;
mod replay;
mod saver;
mod schema;
mod state;
mod stream;
mod subscribers;
mod worker;
mod write;

pub use error::StreamError;
pub use history::History;
pub use name::{InvalidName, StreamName};
pub use options::Options;
pub use recent::{Event, Milestone, Recent};
pub(crate) use schema::Schema;
pub use state::Summary;
pub use stream::{Effort, Seat, Stream};
pub use subscribers::{Inbox, Interest, Notice, Push, Report, Sight};
pub use write::{Receipt, Write};

use crate::store::{Listing, Store, StoreError};
use dashmap::DashMap;
use metrics::Metrics;
use prometheus::Registry;
use std::sync::Arc;
use stream::Entry;
use tokio::sync::{Semaphore, mpsc};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use worker::{Task, Worker};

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
    /// One permit for each core, so that loading and saving all streams at once takes no more memory than it must.
    cores: Semaphore,
    closing: CancellationToken,
}

impl Streams {
    /// Begins to load every stream in the store. Requests for one wait until it has loaded.
    pub async fn open(store: Arc<dyn Store>, options: Options, registry: &Registry) -> Result<Self, StoreError> {
        let listings = store.list().await?;
        let shared = Shared {
            store,
            metrics: Metrics::new(registry),
            seats: Arc::new(Semaphore::new(options.max_subscribers)),
            cores: Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from)),
            closing: CancellationToken::new(),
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
        self.0.entries.get(name).map(|entry| Stream::hold(self, &entry)).ok_or(StreamError::NotFound)
    }

    /// A stream to write to or listen to, which need not exist.
    pub fn enter(&self, name: &StreamName) -> Result<Stream, StreamError> {
        self.find(name).or_else(|_| {
            let Shared { options, closing, .. } = &*self.0.shared;
            if closing.is_cancelled() {
                return Err(StreamError::Closing);
            }
            if self.0.entries.len() >= options.max_streams {
                return Err(StreamError::TooManyStreams(options.max_streams));
            }
            let entry = self.0.entries.entry(name.clone()).or_insert_with(|| self.spawn(name.clone(), None));
            Ok(Stream::hold(self, &entry))
        })
    }

    /// The streams that exist, by name, as of their last acknowledged write. It waits for none of them.
    pub fn summaries(&self) -> Vec<(StreamName, Summary)> {
        let summaries = self.0.entries.iter().filter_map(|entry| Some((entry.name.clone(), entry.summary()?)));
        let mut summaries: Vec<_> = summaries.collect();
        summaries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        summaries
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

    fn spawn(&self, name: StreamName, stored: Option<Listing>) -> Arc<Entry> {
        let shared = self.0.shared.clone();
        let (queue, jobs) = mpsc::channel(shared.options.max_queue);
        // A stored stream's first hold is for its loading: until then it has no summary, and would pass for vacant.
        let entry = Arc::new(Entry { name: name.clone(), queue, summary: Arc::default(), holds: 0.into() });
        let stored = stored.map(|listing| (listing, Stream::hold(self, &entry), self.0.loading.token()));
        let mut worker = Worker::new(name, shared.clone(), entry.summary.clone());
        self.0.workers.spawn(async move {
            if let Some((listing, _hold, _loading)) = stored {
                let _core = shared.cores.acquire().await;
                Box::pin(worker.load(listing.id, listing.head)).await;
            }
            worker.run(jobs).await;
        });
        entry
    }
}

/// Does the work here, having first handed this thread's other tasks to another thread if it `is_long`.
pub(crate) fn blocking<T>(is_long: bool, work: impl FnOnce() -> T) -> T {
    if is_long { tokio::task::block_in_place(work) } else { work() }
}

#[cfg(test)]
mod tests;
