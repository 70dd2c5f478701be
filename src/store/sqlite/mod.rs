//! The embedded store: one SQLite database and a folder of snapshots.

mod disk;
mod folder;
mod log;
mod segment;
#[cfg(test)]
mod tests;
mod writer;

pub use folder::OpenError;

use super::blocking::off_thread;
use super::snapshots::Snapshots;
use super::{Cut, Listing, Payload, Store, StoreError, StreamId};
use async_trait::async_trait;
use disk::Disk;
use log::{Append, Log};
use prometheus::Registry;
use std::io;
use std::path::Path;
use std::sync::Arc;
use tokio::sync::{mpsc, oneshot};
use writer::{Command, Writer};

/// A [`Store`] in a local folder, which it locks against other processes until it is closed.
pub struct SqliteStore {
    /// Unbounded, but each stream has only one append in flight.
    commands: mpsc::UnboundedSender<Command>,
    files: Arc<Files>,
    disk: Disk,
}

struct Files {
    snapshots: Snapshots,
    /// The snapshots that replace dropped records.
    kept: Snapshots,
}

impl SqliteStore {
    /// Opens the folder, or makes it. It must be called within a tokio runtime.
    pub fn open(folder: &Path, registry: &Registry) -> Result<Self, OpenError> {
        let unreadable = |error: StoreError| OpenError::Unreadable(error.to_string());
        let mut log = Log::new(folder::connect(folder)?).map_err(unreadable)?;
        let snapshots = Snapshots { folder: folder::snapshots_folder(folder) };
        let kept = Snapshots { folder: folder::kept_folder(folder) };
        for id in log.unfinished_deletions().map_err(unreadable)? {
            kept.remove(id)?;
            if let Err(error) = log.finish_deletion(id) {
                tracing::warn!(%error, "what is left of a deleted stream could not be erased");
            }
        }
        for path in snapshots.orphans(log.list().map_err(unreadable)?.iter().map(|listing| listing.id))? {
            let path = path.display();
            tracing::error!(%path, "the log has lost the stream of this snapshot; restore a backup, or delete it");
        }
        let (commands, queue) = mpsc::unbounded_channel();
        let disk = Disk::new(folder, registry);
        tokio::spawn(Writer::new(log, disk.clone(), registry).run(queue));
        Ok(Self { commands, files: Arc::new(Files { snapshots, kept }), disk })
    }

    /// Refuses writes while less than so many bytes of the disk are free. By default that is a twentieth of it, from 16
    /// to 256 MiB.
    pub fn with_reserve(self, bytes: Option<u64>) -> Self {
        self.disk.set_reserve(bytes);
        self
    }

    /// In steps, between which the other streams can write.
    async fn erase(&self, id: StreamId, through: u64) -> Result<(), StoreError> {
        while self.with_log(move |log| log.erase_some(id, through)).await? {}
        Ok(())
    }

    async fn request<T>(&self, command: impl FnOnce(oneshot::Sender<T>) -> Command) -> Result<T, StoreError> {
        let (reply, answer) = oneshot::channel();
        // If the writer is gone the command is dropped, and with it the reply.
        let _ = self.commands.send(command(reply));
        answer.await.map_err(|_| StoreError::Failed("it is closed".into()))
    }

    async fn with_log<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Log) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.request(|reply| Command::Run(Box::new(|log| drop(reply.send(work(log)))))).await?
    }

    async fn with_files<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Files) -> io::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let files = self.files.clone();
        off_thread(move || work(&files)).await.map_err(|error| match error.kind() {
            io::ErrorKind::StorageFull => StoreError::Full,
            _ => StoreError::Failed(error.to_string()),
        })
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn list(&self) -> Result<Vec<Listing>, StoreError> {
        self.with_log(|log| log.list()).await
    }

    async fn find(&self, name: &str) -> Result<Option<Listing>, StoreError> {
        let name = name.to_owned();
        self.with_log(move |log| log.find(&name)).await
    }

    async fn create(&self, name: &str, payloads: Vec<Payload>) -> Result<StreamId, StoreError> {
        // Drawn at random, so that a log restored from a backup never gives an id that some snapshot already has.
        let id = StreamId(fastrand::i64(1..));
        let append = Append { id, new_name: Some(name.into()), head: 0, payloads };
        self.request(|reply| Command::Append(append, reply)).await?.map(|()| id)
    }

    async fn append(&self, id: StreamId, head: u64, payloads: Vec<Payload>) -> Result<(), StoreError> {
        self.request(|reply| Command::Append(Append { id, new_name: None, head, payloads }, reply)).await?
    }

    async fn read(&self, id: StreamId, after: u64) -> Result<Vec<Payload>, StoreError> {
        self.with_log(move |log| log.read(id, after)).await
    }

    async fn cut(&self, id: StreamId, cut: Cut, snapshot: Vec<u8>) -> Result<(), StoreError> {
        let through = cut.through;
        if self.last_cut(id).await?.is_some_and(|last| last.through > through) {
            return Ok(());
        }
        self.with_files(move |files| files.kept.save_synced(id, &snapshot)).await?;
        self.with_log(move |log| log.cut(id, &cut)).await?;
        self.erase(id, through).await
    }

    async fn last_cut(&self, id: StreamId) -> Result<Option<Cut>, StoreError> {
        self.with_log(move |log| log.last_cut(id)).await
    }

    async fn kept_snapshot(&self, id: StreamId) -> Result<Option<Vec<u8>>, StoreError> {
        self.with_files(move |files| Ok(files.kept.load(id))).await
    }

    async fn delete(&self, id: StreamId) -> Result<(), StoreError> {
        self.with_files(move |files| files.snapshots.remove(id)).await?;
        self.with_log(move |log| log.delete(id)).await?;
        let erased = async {
            self.with_files(move |files| files.kept.remove(id)).await?;
            self.erase(id, log::ALL_RECORDS).await?;
            self.with_log(move |log| log.finish_deletion(id)).await
        };
        if let Err(error) = erased.await {
            tracing::warn!(%error, "what is left of a deleted stream will be erased at the next start");
        }
        Ok(())
    }

    async fn load_snapshot(&self, id: StreamId) -> Option<Vec<u8>> {
        self.with_files(move |files| Ok(files.snapshots.load(id))).await.ok().flatten()
    }

    async fn save_snapshot(&self, id: StreamId, snapshot: Vec<u8>) -> Result<(), StoreError> {
        let disk = self.disk.clone();
        let save = move |files: &Files| match disk.has_space_for_snapshots() {
            true => files.snapshots.save(id, &snapshot),
            false => Err(io::ErrorKind::StorageFull.into()),
        };
        self.with_files(save).await
    }

    async fn close(&self) {
        let _ = self.request(Command::Close).await;
    }
}

#[cfg(test)]
impl SqliteStore {
    /// Lets a test simulate a failing disk.
    pub(crate) async fn tamper(&self, sql: &'static str) {
        self.with_log(move |log| log.execute(sql)).await.unwrap();
    }
}
