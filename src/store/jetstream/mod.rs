//! The shared store: the logs of all streams in NATS JetStream, and each node's snapshots in a folder of its own.

mod changes;
mod connection;
mod contention;
mod cursor;
mod cuts;
mod entry;
mod garbage;
mod layout;
mod nats_stream;
mod objects;
mod options;
mod positions;
mod reader;
mod snapshot_cache;
mod subjects;
mod writer;

pub use options::{JetStreamOptions, NatsServers};

use super::{Cut, Listing, Payload, Store, StoreError, StreamId};
use async_trait::async_trait;
use connection::Connection;
use contention::Contention;
use cuts::Cuts;
use futures_util::stream::BoxStream;
use garbage::GarbageCollector;
use layout::Layout;
use nats_stream::NatsStream;
use objects::Objects;
use prometheus::Registry;
use reader::Reader;
use snapshot_cache::SnapshotCache;
use std::path::Path;
use std::sync::Arc;
use subjects::{StreamList, Subjects};
use tokio_util::task::AbortOnDropHandle;
use writer::Writer;

/// A [`Store`] that any number of processes share through NATS JetStream. It knows a stream's id only once it has
/// made, found or listed that stream.
pub struct JetStreamStore {
    connection: Connection,
    layout: Layout,
    subjects: Arc<Subjects>,
    cuts: Arc<Cuts>,
    snapshots: Arc<SnapshotCache>,
    reader: Reader,
    writer: Writer,
    garbage_collector: AbortOnDropHandle<()>,
}

impl JetStreamStore {
    /// Connects, and makes the log if it is missing. It refuses one that is set up so that it could lose data.
    pub async fn open(options: &JetStreamOptions, data_dir: &Path, registry: &Registry) -> Result<Self, StoreError> {
        let snapshots = Arc::new(SnapshotCache::open(data_dir, &options.log)?);
        let connection = Connection::open(options, registry).await?;
        let layout = Layout { log: options.log.clone() };
        let streams = layout.get_or_create(&connection, options.replicas).await?;
        let [records, objects] = streams.map(|stream| NatsStream::new(connection.clone(), stream));
        let objects = Arc::new(Objects::open(objects, layout.clone()).await?);
        let subjects = Arc::new(Subjects::new(records.clone(), layout.clone(), snapshots.clone()));
        let cuts = Arc::new(Cuts::new(records, layout.clone(), subjects.clone(), objects.clone()));
        let contention = Contention::new(connection.client.clone(), layout.turns(), registry).await?;
        let collector = GarbageCollector {
            subjects: subjects.clone(),
            cuts: cuts.clone(),
            objects: objects.clone(),
            snapshots: snapshots.clone(),
            period: options.collect_garbage_every,
        };
        Ok(Self {
            reader: Reader::new(subjects.clone(), cuts.clone(), objects.clone()),
            writer: Writer::new(subjects.clone(), objects, contention, registry),
            garbage_collector: AbortOnDropHandle::new(tokio::spawn(collector.run())),
            connection,
            layout,
            subjects,
            cuts,
            snapshots,
        })
    }

    fn if_open(&self) -> Result<&Self, StoreError> {
        if self.connection.is_closed() { Err(StoreError::Failed("it is closed".into())) } else { Ok(self) }
    }

    /// Deleting is how users free a full log, so the space for the tombstone has to come from the stream itself.
    async fn delete_from_full_log(&self, name: &str, id: StreamId) -> Result<(), StoreError> {
        let latest = self.subjects.latest_of(name, id).await?;
        let erase_and_end = async {
            self.subjects.purge_before(name, latest).await?;
            self.cuts.erase_with_objects(name, id).await?;
            self.writer.write_tombstone(name, id).await
        };
        erase_and_end.await.map_err(|error| {
            let fix = "free some space, or raise `max_bytes`, and delete it again";
            StoreError::OutcomeUnknown(format!("its history is erased, but the stream is not: {error}; {fix}"))
        })
    }
}

#[async_trait]
impl Store for JetStreamStore {
    async fn list(&self) -> Result<Vec<Listing>, StoreError> {
        Ok(self.if_open()?.subjects.list().await?.listings)
    }

    async fn names(&self) -> Result<Vec<String>, StoreError> {
        let StreamList { listings, damaged } = self.if_open()?.subjects.list().await?;
        Ok(listings.into_iter().map(|listing| listing.name).chain(damaged).collect())
    }

    async fn find(&self, name: &str) -> Result<Option<Listing>, StoreError> {
        self.if_open()?.subjects.find(name).await
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn changes(&self, name: &str) -> BoxStream<'static, ()> {
        changes::listen(self.connection.clone(), self.layout.changes(&layout::token(name)))
    }

    async fn create(&self, name: &str, payloads: Vec<Payload>) -> Result<StreamId, StoreError> {
        self.if_open()?.writer.create(name, &payloads).await
    }

    async fn append(&self, id: StreamId, head: u64, payloads: Vec<Payload>) -> Result<(), StoreError> {
        self.if_open()?.writer.append(id, head, &payloads).await
    }

    async fn read(&self, id: StreamId, after: u64) -> Result<Vec<Payload>, StoreError> {
        self.if_open()?.reader.read(id, after).await
    }

    async fn cut(&self, id: StreamId, cut: Cut, snapshot: Vec<u8>) -> Result<(), StoreError> {
        self.if_open()?.cuts.add(id, cut, snapshot).await
    }

    async fn last_cut(&self, id: StreamId) -> Result<Option<Cut>, StoreError> {
        self.if_open()?.cuts.last(id).await
    }

    async fn kept_snapshot(&self, id: StreamId) -> Result<Option<Vec<u8>>, StoreError> {
        self.if_open()?.cuts.kept_snapshot(id).await
    }

    async fn delete(&self, id: StreamId) -> Result<(), StoreError> {
        let Ok(name) = self.if_open()?.subjects.known().name(id) else { return Ok(()) };
        match self.writer.write_tombstone(&name, id).await {
            Err(StoreError::Full) => self.delete_from_full_log(&name, id).await?,
            outcome => outcome?,
        }
        let erase = async {
            self.subjects.purge_if_deleted(&name).await?;
            self.cuts.erase_with_objects(&name, id).await
        };
        if let Err(error) = erase.await {
            tracing::warn!(stream = &*name, %error, "the stream is deleted, but its data will be erased later");
        }
        Ok(())
    }

    async fn load_snapshot(&self, id: StreamId) -> Option<Vec<u8>> {
        let name = self.if_open().ok()?.subjects.known().name(id).ok()?;
        let snapshot = self.snapshots.load(id).await?;
        if self.subjects.has_message_of(&name, &snapshot).await.ok()? {
            return Some(snapshot.content);
        }
        if self.cuts.through(&name, id).await == Ok(0) {
            let sequence = snapshot.sequence;
            tracing::error!(stream = &*name, sequence, "the log has lost a message that this node had learned");
        }
        None
    }

    async fn save_snapshot(&self, id: StreamId, snapshot: Vec<u8>) -> Result<(), StoreError> {
        let known = self.if_open()?.subjects.known();
        let Ok(name) = known.name(id) else { return Ok(()) };
        let saved = self.snapshots.save(id, snapshot, known.latest(&name)).await;
        if known.name(id).is_err() {
            self.snapshots.discard(id).await;
        }
        saved
    }

    async fn close(&self) {
        self.garbage_collector.abort();
        self.connection.close().await;
        self.snapshots.unlock();
    }
}
