//! What every store offers, and how it fails.

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use std::sync::Arc;

/// The version of the data format that this build writes, and the newest that it reads.
pub const FORMAT: u32 = 4;

/// Identifies a stream. One that is deleted and made again under the same name has another id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamId(pub i64);

/// A stream in the store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    /// Its id.
    pub id: StreamId,
    /// The name that users know it by.
    pub name: String,
    /// The number of its last record. Records are numbered from 1, without gaps.
    pub head: u64,
}

/// The content of a record, which is opaque to the store.
pub type Payload = Arc<[u8]>;

/// Where a log begins whose oldest records have been dropped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cut {
    /// The number of the last record dropped.
    pub through: u64,
    /// What a reader must know of the dropped records. It is opaque to the store.
    pub preface: Payload,
}

/// Why the store did not do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// Someone else has written to the stream. Catch up, then try again.
    #[error("the stream was changed by another writer")]
    Conflict,
    /// The records may or may not have been stored.
    #[error("the store could not say whether the write was kept: {0}")]
    OutcomeUnknown(String),
    /// There is no such stream, or there is no longer.
    #[error("the stream has been deleted")]
    Gone,
    /// The records asked for come before the stream's [`Cut`].
    #[error("those records have been dropped, under the stream's limit on history")]
    Dropped,
    /// Nothing was stored or read, as the store cannot be reached for now.
    #[error("the store cannot be reached: {0}")]
    Unavailable(String),
    /// Nothing was stored, for lack of space.
    #[error("the store is full (the embedded one leaves `disk_reserve` free); free some space, or delete a stream")]
    Full,
    /// What was stored cannot be read back as it was written.
    #[error("the log is damaged: {0}")]
    Damaged(String),
    /// Nothing was stored, for another reason.
    #[error("the store failed: {0}")]
    Failed(String),
}

/// A back end for streams. A write that succeeds is on disk, and any write is kept whole or not at all.
#[async_trait]
pub trait Store: Send + Sync {
    /// All streams, by name.
    async fn list(&self) -> Result<Vec<Listing>, StoreError>;

    /// The names of all streams in any order, also of those that are too damaged to be listed.
    async fn names(&self) -> Result<Vec<String>, StoreError> {
        Ok(self.list().await?.into_iter().map(|listing| listing.name).collect())
    }

    /// The stream of this name, with a head no older than any append that was acknowledged, to anyone, before the call.
    async fn find(&self, name: &str) -> Result<Option<Listing>, StoreError>;

    /// Whether other processes may write to it too.
    fn is_shared(&self) -> bool {
        false
    }

    /// Yields when another process may have made, added to or deleted the stream of this name. Several changes may
    /// yield once, and it may yield for none. It yields once at its start, and never ends.
    fn changes(&self, _name: &str) -> BoxStream<'static, ()> {
        Box::pin(futures_util::stream::pending())
    }

    /// Makes a stream with its first records. It is a conflict if the name is taken.
    async fn create(&self, name: &str, payloads: Vec<Payload>) -> Result<StreamId, StoreError>;

    /// Adds records after `head`. It is a conflict if that is not the stream's last record.
    async fn append(&self, id: StreamId, head: u64, payloads: Vec<Payload>) -> Result<(), StoreError>;

    /// Some of the records that directly follow `after`, in order and checked; none if that is the head.
    async fn read(&self, id: StreamId, after: u64) -> Result<Vec<Payload>, StoreError>;

    /// Keeps a snapshot as safely as the log, and then drops the records up to the cut, which is before the head. A cut
    /// that is before the stream's last one changes nothing; the same one replaces its snapshot.
    async fn cut(&self, id: StreamId, cut: Cut, snapshot: Vec<u8>) -> Result<(), StoreError>;

    /// The stream's last cut, if it has had one.
    async fn last_cut(&self, id: StreamId) -> Result<Option<Cut>, StoreError>;

    /// The snapshot that was kept with the last cut, or with one that is under way; none if it is missing or damaged.
    async fn kept_snapshot(&self, id: StreamId) -> Result<Option<Vec<u8>>, StoreError>;

    /// Erases a stream's records and snapshots. Of one that is gone already, it erases what this process still has.
    async fn delete(&self, id: StreamId) -> Result<(), StoreError>;

    /// The stream's snapshot, if it has one that is whole.
    async fn load_snapshot(&self, id: StreamId) -> Option<Vec<u8>>;

    /// Replaces the stream's snapshot.
    async fn save_snapshot(&self, id: StreamId, snapshot: Vec<u8>) -> Result<(), StoreError>;

    /// Finishes all work and releases the storage. Later calls fail.
    async fn close(&self);
}
