//! This node's own snapshots. Each ends with the newest message known when it was saved, and is used only while the log
//! has that very message: a log that was restored from a backup keeps its ids, but may have gone another way since.

use super::chain::{self, Link};
use super::{Log, off_thread};
use crate::store::snapshots::Snapshots;
use crate::store::{StoreError, StreamId};
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::path::Path;

/// The folder for the snapshots of one log, and a lock that holds it against other processes.
pub fn hold_folder(data_dir: &Path, log: &str) -> Result<(Snapshots, File), StoreError> {
    let folder = data_dir.join("nats-snapshots").join(log);
    let failed = |error: io::Error| StoreError::Failed(format!("{}: {error}", folder.display()));
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    let lock =
        builder.recursive(true).create(&folder).and_then(|()| File::create(folder.join("lock"))).map_err(failed)?;
    match lock.try_lock() {
        Ok(()) => Ok((Snapshots { folder }, lock)),
        Err(TryLockError::Error(error)) => Err(failed(error)),
        Err(TryLockError::WouldBlock) => {
            Err(failed(io::Error::other("another process is using it; give each node a --data-dir of its own")))
        }
    }
}

impl Log {
    pub async fn load_snapshot(&self, id: StreamId) -> Option<Vec<u8>> {
        let (name, snapshots) = (self.places.name(id).ok()?, self.snapshots.clone());
        let mut snapshot = off_thread(move || Ok(snapshots.load(id))).await.ok()??;
        let sequence = pop_number(&mut snapshot)?;
        let (message_id, subject) = (pop_number(&mut snapshot)?, self.subject(&name));
        let witness = self.records.next(&subject, sequence.checked_sub(1)?).await.ok()?;
        let link = witness.and_then(|message| chain::unseal::<Link>(&subject, sequence, &message.payload).ok());
        if link.is_some_and(|link| link.id == message_id) {
            return Some(snapshot);
        }
        if self.cut_through(&name, id).await == Ok(0) {
            tracing::error!(stream = &*name, sequence, "the log has lost a message that this node had learned");
        }
        None
    }

    pub async fn save_snapshot(&self, id: StreamId, mut snapshot: Vec<u8>) -> Result<(), StoreError> {
        let Ok(name) = self.places.name(id) else { return Ok(()) };
        let (tip, snapshots) = (self.places.tip(&name), self.snapshots.clone());
        snapshot.extend([tip.id, tip.sequence].map(u64::to_le_bytes).as_flattened());
        let saved = off_thread(move || snapshots.save(id, &snapshot)).await;
        if self.places.name(id).is_err() {
            self.discard_snapshot(id).await;
        }
        saved.map_err(|error| StoreError::Failed(error.to_string()))
    }

    pub async fn discard_snapshot(&self, id: StreamId) {
        let snapshots = self.snapshots.clone();
        report(off_thread(move || snapshots.remove(id)).await);
    }

    /// Those of streams that were deleted while this node was away.
    pub async fn discard_orphan_snapshots(&self) {
        let (snapshots, lives) = (self.snapshots.clone(), self.places.lives());
        report(off_thread(move || snapshots.orphans(lives.into_iter())?.iter().try_for_each(fs::remove_file)).await);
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
