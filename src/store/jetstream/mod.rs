//! The shared store: the logs of all streams in NATS JetStream, and each node's snapshots in a folder of its own.

mod caching;
mod chain;
mod changes;
mod connection;
mod cuts;
mod erasing;
mod layout;
mod objects;
mod options;
mod places;
mod reading;
mod shelf;
mod turns;
mod walking;
mod writing;

pub use options::{JetStreamOptions, NatsServers};

use super::snapshots::Snapshots;
use super::{Cut, Listing, Payload, Store, StoreError, StreamId};
use crate::metrics::{self, LATENCY_BUCKETS};
use async_trait::async_trait;
use connection::Connection;
use futures_util::stream::BoxStream;
use layout::Layout;
use objects::Objects;
use places::Places;
use prometheus::{Histogram, Registry};
use shelf::Shelf;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::task::AbortOnDropHandle;
use turns::Turns;

/// A [`Store`] that any number of processes share through NATS JetStream. It knows a stream's id only once it has
/// made, found or listed that stream.
pub struct JetStreamStore {
    log: Arc<Log>,
    sweeper: AbortOnDropHandle<()>,
    folder_lock: File,
}

/// What the store's work needs. Each of the modules adds its methods.
struct Log {
    layout: Layout,
    records: Shelf,
    objects: Objects,
    places: Places,
    turns: Turns,
    snapshots: Snapshots,
    commit_seconds: Histogram,
}

impl JetStreamStore {
    /// Connects, and makes the log if it is missing. It refuses one that is set up so that it could lose data.
    pub async fn open(options: &JetStreamOptions, data_dir: &Path, registry: &Registry) -> Result<Self, StoreError> {
        let (snapshots, folder_lock) = caching::hold_folder(data_dir, &options.log)?;
        let connection = Connection::open(options, registry).await?;
        let layout = Layout { log: options.log.clone() };
        let streams = layout.establish(&connection, options.replicas).await?;
        let [records, shelf] = streams.map(|stream| Shelf { connection: connection.clone(), stream });
        let bucket = connection.persist(|| connection.context.get_object_store(&options.log)).await?;
        let help = "Time to append to JetStream, and to read that back.";
        let log = Arc::new(Log {
            records,
            objects: Objects { shelf, bucket, layout: layout.clone() },
            places: Places::default(),
            turns: Turns::new(connection.client, layout.turns(), registry).await?,
            layout,
            snapshots,
            commit_seconds: metrics::histogram(registry, "commit_duration_seconds", help, LATENCY_BUCKETS),
        });
        let sweeper = AbortOnDropHandle::new(tokio::spawn(keep_sweeping(log.clone(), options.sweep_every)));
        Ok(Self { log, sweeper, folder_lock })
    }

    fn log(&self) -> Result<&Log, StoreError> {
        if self.log.records.connection.is_closed() {
            Err(StoreError::Failed("it is closed".into()))
        } else {
            Ok(&self.log)
        }
    }
}

#[async_trait]
impl Store for JetStreamStore {
    async fn list(&self) -> Result<Vec<Listing>, StoreError> {
        self.log()?.list().await
    }

    async fn find(&self, name: &str) -> Result<Option<Listing>, StoreError> {
        self.log()?.find(name).await
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn changes(&self, name: &str) -> BoxStream<'static, ()> {
        changes::listen(self.log.records.connection.clone(), self.log.layout.changes(&layout::token(name)))
    }

    async fn create(&self, name: &str, payloads: Vec<Payload>) -> Result<StreamId, StoreError> {
        self.log()?.create(name, &payloads).await
    }

    async fn append(&self, id: StreamId, head: u64, payloads: Vec<Payload>) -> Result<(), StoreError> {
        self.log()?.append(id, head, &payloads).await
    }

    async fn read(&self, id: StreamId, after: u64) -> Result<Vec<Payload>, StoreError> {
        self.log()?.read(id, after).await
    }

    async fn cut(&self, id: StreamId, cut: Cut, snapshot: Vec<u8>) -> Result<(), StoreError> {
        self.log()?.cut(id, cut, snapshot).await
    }

    async fn last_cut(&self, id: StreamId) -> Result<Option<Cut>, StoreError> {
        self.log()?.last_cut(id).await
    }

    async fn kept_snapshot(&self, id: StreamId) -> Result<Option<Vec<u8>>, StoreError> {
        self.log()?.kept_snapshot(id).await
    }

    async fn delete(&self, id: StreamId) -> Result<(), StoreError> {
        self.log()?.delete(id).await
    }

    async fn load_snapshot(&self, id: StreamId) -> Option<Vec<u8>> {
        self.log().ok()?.load_snapshot(id).await
    }

    async fn save_snapshot(&self, id: StreamId, snapshot: Vec<u8>) -> Result<(), StoreError> {
        self.log()?.save_snapshot(id, snapshot).await
    }

    async fn close(&self) {
        self.sweeper.abort();
        self.log.records.connection.close().await;
        let _ = self.folder_lock.unlock();
    }
}

async fn keep_sweeping(log: Arc<Log>, every: Duration) {
    loop {
        if let Err(error) = log.sweep(every).await {
            tracing::warn!(%error, "what deleted streams have left behind could not be swept up this time");
        }
        tokio::time::sleep(every).await;
    }
}

/// A number that no other process draws. The standard library seeds these keys from the operating system.
fn unique() -> u64 {
    RandomState::new().hash_one(())
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
