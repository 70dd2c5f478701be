//! This node's own snapshots. Each ends with the newest message known when it was saved, and is used only while the log
//! has that very message: a log that was restored from a backup keeps its ids, but may have diverged since.

use super::entry::Position;
use crate::store::blocking::off_thread;
use crate::store::snapshots::Snapshots;
use crate::store::{StoreError, StreamId};
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::path::Path;

/// The folder for the snapshots of one log, locked against other processes.
pub struct SnapshotCache {
    files: Snapshots,
    lock: File,
}

pub struct CachedSnapshot {
    pub content: Vec<u8>,
    /// The sequence number of the message that it was saved at.
    pub sequence: u64,
    /// The id of that message.
    pub message_id: u64,
}

impl SnapshotCache {
    pub fn open(data_dir: &Path, log: &str) -> Result<Self, StoreError> {
        let folder = data_dir.join("nats-snapshots").join(log);
        let failed = |error: io::Error| StoreError::Failed(format!("{}: {error}", folder.display()));
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let lock =
            builder.recursive(true).create(&folder).and_then(|()| File::create(folder.join("lock"))).map_err(failed)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { files: Snapshots { folder }, lock }),
            Err(TryLockError::Error(error)) => Err(failed(error)),
            Err(TryLockError::WouldBlock) => {
                Err(failed(io::Error::other("another process is using it; give each node a --data-dir of its own")))
            }
        }
    }

    pub async fn load(&self, id: StreamId) -> Option<CachedSnapshot> {
        let files = self.files.clone();
        let mut content = off_thread(move || Ok(files.load(id))).await.ok()??;
        let sequence = pop_number(&mut content)?;
        let message_id = pop_number(&mut content)?;
        Some(CachedSnapshot { content, sequence, message_id })
    }

    pub async fn save(&self, id: StreamId, mut content: Vec<u8>, at: Position) -> Result<(), StoreError> {
        let files = self.files.clone();
        content.extend([at.id, at.sequence].map(u64::to_le_bytes).as_flattened());
        off_thread(move || files.save(id, &content)).await.map_err(|error| StoreError::Failed(error.to_string()))
    }

    pub async fn discard(&self, id: StreamId) {
        let files = self.files.clone();
        report(off_thread(move || files.remove(id)).await);
    }

    /// Discards the snapshots of all other streams, which were deleted while this node was down.
    pub async fn retain(&self, ids: Vec<StreamId>) {
        let files = self.files.clone();
        report(off_thread(move || files.orphans(ids.into_iter())?.iter().try_for_each(fs::remove_file)).await);
    }

    pub fn unlock(&self) {
        let _ = self.lock.unlock();
    }
}

fn pop_number(bytes: &mut Vec<u8>) -> Option<u64> {
    let number = u64::from_le_bytes(*bytes.last_chunk()?);
    bytes.truncate(bytes.len() - size_of::<u64>());
    Some(number)
}

fn report(removal: io::Result<()>) {
    if let Err(error) = removal {
        tracing::warn!(%error, "the snapshot of a deleted stream could not be removed");
    }
}
