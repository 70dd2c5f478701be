//! All streams of a service.

use super::blocking::blocking;
use super::context::Context;
use super::entries::{Entries, Hold};
use super::error::StreamError;
use super::name::StreamName;
use super::options::Options;
use super::stream::Stream;
use super::summary::Summary;
use super::task::Task;
use super::worker::Worker;
use super::{budget, restore, upkeep};
use crate::store::{Listing, Store, StoreError};
use futures_util::{StreamExt, TryStreamExt};
use prometheus::Registry;
use std::sync::Arc;
use tokio_util::task::TaskTracker;

/// How many streams of a shared store a listing looks up together.
const LISTED_AT_ONCE: usize = 8;

/// All streams of a service. Clones share them.
#[derive(Clone)]
pub struct Streams {
    entries: Arc<Entries>,
    workers: TaskTracker,
    loading: TaskTracker,
}

impl Streams {
    /// Begins to load every stream in the store, and requests for one wait until it has loaded. From a store that is
    /// shared, a stream is loaded only when it is asked for. [`Streams::close`] ends the work in the background.
    pub async fn open(store: Arc<dyn Store>, options: Options, registry: &Registry) -> Result<Self, StoreError> {
        if store.find(restore::MARKER).await?.is_some() {
            return Err(StoreError::Damaged("a restore has not finished; run `portent restore` again".into()));
        }
        let (entries, (workers, loading)) = (Entries::new(Context::new(store, options, registry)), Default::default());
        let streams = Self { entries: entries.clone(), workers, loading };
        for listing in streams.context().peers.streams_to_load().await? {
            let name: StreamName =
                listing.name.parse().map_err(|_| StoreError::Damaged("a stream's name is not valid".into()))?;
            streams.start(&name, Some(listing));
        }
        streams.loading.close();
        let loading = streams.loading.clone();
        streams.in_background(budget::keep_to_budget(entries.clone(), move || !loading.is_empty()));
        let loading = streams.loading.clone();
        streams.in_background(async move {
            loading.wait().await;
            upkeep::run(entries).await;
        });
        Ok(streams)
    }

    /// Whether all stored streams have loaded, and the service is not stopping.
    pub fn is_ready(&self) -> bool {
        self.loading.is_empty() && !self.context().closing.is_cancelled()
    }

    /// Waits until all stored streams have loaded.
    pub async fn loaded(&self) {
        self.loading.wait().await;
    }

    /// A stream to read or delete.
    pub fn find(&self, name: &StreamName) -> Result<Stream, StreamError> {
        match self.entries.hold(name) {
            None if self.context().peers.may_have_written() => self.register(name),
            held => held.map(Stream).ok_or(StreamError::NotFound),
        }
    }

    /// A stream to write to or listen to, which need not exist.
    pub fn enter(&self, name: &StreamName) -> Result<Stream, StreamError> {
        let most = self.context().options.max_streams;
        match self.entries.hold(name) {
            Some(hold) => Ok(Stream(hold)),
            None if self.entries.len() >= most => Err(StreamError::TooManyStreams(most)),
            None => self.register(name),
        }
    }

    /// The streams that this process knows, by name, as of the last write that it has seen. It waits for none of them.
    pub fn summaries(&self) -> Vec<(StreamName, Summary)> {
        let mut summaries = self.entries.collect(|entry| Some((entry.name.clone(), entry.status.summary()?)));
        summaries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        summaries
    }

    /// Up to `limit` streams whose names come after `cursor`. It wakes only those that another process has added to.
    pub async fn list(&self, cursor: &str, limit: usize) -> Result<Vec<(StreamName, Summary)>, StreamError> {
        let later = self.names().await?.into_iter().filter(|name| name.as_str() > cursor);
        let summarize = |name| async move {
            let summary = match self.context().peers.current(|| self.entries.summary(&name)) {
                Some(known) => known.ok_or(StreamError::NotFound),
                None => self.find(&name)?.summary().await,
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

    /// Finishes the work in the queues, saves a snapshot of each stream and closes the store.
    pub async fn close(&self) {
        self.context().closing.cancel();
        for queue in self.entries.collect(|entry| Some(entry.queue.clone())) {
            let _ = queue.send(Box::new((Task::Stop, None))).await;
        }
        self.entries.clear();
        self.workers.close();
        self.workers.wait().await;
        self.context().store.close().await;
    }

    /// In order. Some may turn out not to exist.
    pub(super) async fn names(&self) -> Result<Vec<StreamName>, StoreError> {
        self.loaded().await;
        let mut names = match self.context().peers.current(|| self.entries.names()) {
            Some(known) => known,
            None => self.context().store.names().await?.iter().filter_map(|name| name.parse().ok()).collect(),
        };
        blocking(true, || names.sort_unstable());
        Ok(names)
    }

    pub(super) fn context(&self) -> &Arc<Context> {
        &self.entries.context
    }

    fn register(&self, name: &StreamName) -> Result<Stream, StreamError> {
        if self.context().closing.is_cancelled() {
            return Err(StreamError::Closing);
        }
        Ok(Stream(self.start(name, None)))
    }

    /// Gives the name a worker, unless it has one.
    fn start(&self, name: &StreamName, stored: Option<Listing>) -> Hold {
        let (hold, jobs) = self.entries.hold_or_add(name);
        if let Some(jobs) = jobs {
            // A stored stream is held while it loads: until then it has no summary, and would pass for vacant.
            let stored = stored.map(|listing| (listing, (hold.clone(), self.loading.token())));
            let worker = Worker::new(name.clone(), self.context().clone(), hold.status.clone());
            self.workers.spawn(worker.run(jobs, stored));
        }
        hold
    }

    fn in_background(&self, work: impl Future<Output = ()> + Send + 'static) {
        self.workers.spawn(self.context().closing.clone().run_until_cancelled_owned(work));
    }
}
