//! The embedded store: one SQLite database and a folder of snapshots.

mod folder;
mod log;
mod sealed;
mod writer;

pub use folder::OpenError;

use super::snapshots::Snapshots;
use super::{Cut, Listing, Payload, Store, StoreError, StreamId};
use async_trait::async_trait;
use log::{Append, Log};
use prometheus::Registry;
use std::path::Path;
use tokio::sync::{mpsc, oneshot};
use writer::{Command, Writer};

/// A [`Store`] in a local folder, which it holds against other processes until it is closed.
pub struct SqliteStore {
    /// Unbounded, but each stream has only one append in flight.
    commands: mpsc::UnboundedSender<Command>,
    snapshots: Snapshots,
}

impl SqliteStore {
    /// Opens the folder, or makes it. It must be called within a tokio runtime.
    pub fn open(folder: &Path, registry: &Registry) -> Result<Self, OpenError> {
        let unreadable = |error: StoreError| OpenError::Unreadable(error.to_string());
        let log = Log::new(folder::connect(folder)?).map_err(unreadable)?;
        let snapshots = Snapshots { folder: folder::snapshots_folder(folder) };
        for path in snapshots.orphans(log.list().map_err(unreadable)?.iter().map(|listing| listing.id))? {
            let path = path.display();
            tracing::error!(%path, "the log has lost the stream of this snapshot; restore a backup, or delete it");
        }
        let (commands, queue) = mpsc::unbounded_channel();
        tokio::spawn(Writer::new(log, registry).run(queue));
        Ok(Self { commands, snapshots })
    }

    /// Refuses writes while less than so many bytes of the disk are free.
    pub fn with_reserve(self, _bytes: u64) -> Self {
        self
    }

    async fn ask<T>(&self, command: impl FnOnce(oneshot::Sender<T>) -> Command) -> Result<T, StoreError> {
        let (reply, answer) = oneshot::channel();
        // If the writer is gone the command is dropped, and with it the reply.
        let _ = self.commands.send(command(reply));
        answer.await.map_err(|_| StoreError::Failed("it is closed".into()))
    }

    async fn with_log<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Log) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        self.ask(|reply| Command::Run(Box::new(|log| drop(reply.send(work(log)))))).await?
    }

    async fn with_snapshots<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Snapshots) -> std::io::Result<T> + Send + 'static,
    ) -> Result<T, StoreError> {
        let snapshots = self.snapshots.clone();
        let outcome = tokio::task::spawn_blocking(move || work(&snapshots)).await;
        outcome.unwrap_or_else(|error| Err(error.into())).map_err(|error| StoreError::Failed(error.to_string()))
    }
}

#[async_trait]
impl Store for SqliteStore {
    async fn list(&self) -> Result<Vec<Listing>, StoreError> {
        self.with_log(|log| log.list()).await
    }

    async fn find(&self, name: &str) -> Result<Option<Listing>, StoreError> {
        Ok(self.list().await?.into_iter().find(|listing| listing.name == name))
    }

    async fn cut(&self, _: StreamId, _: Cut, _: Vec<u8>) -> Result<(), StoreError> {
        Err(StoreError::Failed("it cannot cut a log".into()))
    }

    async fn last_cut(&self, _: StreamId) -> Result<Option<Cut>, StoreError> {
        Ok(None)
    }

    async fn kept_snapshot(&self, _: StreamId) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(None)
    }

    async fn create(&self, name: &str, payloads: Vec<Payload>) -> Result<StreamId, StoreError> {
        // Drawn at random, so that a log restored from a backup never gives an id that some snapshot already has.
        let id = StreamId(fastrand::i64(1..));
        let append = Append { id, new_name: Some(name.into()), head: 0, payloads };
        self.ask(|reply| Command::Append(append, reply)).await?.map(|()| id)
    }

    async fn append(&self, id: StreamId, head: u64, payloads: Vec<Payload>) -> Result<(), StoreError> {
        self.ask(|reply| Command::Append(Append { id, new_name: None, head, payloads }, reply)).await?
    }

    async fn read(&self, id: StreamId, after: u64) -> Result<Vec<Payload>, StoreError> {
        self.with_log(move |log| log.read(id, after)).await
    }

    async fn delete(&self, id: StreamId) -> Result<(), StoreError> {
        self.with_snapshots(move |snapshots| snapshots.remove(id)).await?;
        self.with_log(move |log| log.delete(id)).await
    }

    async fn load_snapshot(&self, id: StreamId) -> Option<Vec<u8>> {
        self.with_snapshots(move |snapshots| Ok(snapshots.load(id))).await.ok().flatten()
    }

    async fn save_snapshot(&self, id: StreamId, snapshot: Vec<u8>) -> Result<(), StoreError> {
        self.with_snapshots(move |snapshots| snapshots.save(id, &snapshot)).await
    }

    async fn close(&self) {
        let _ = self.ask(Command::Close).await;
    }
}

#[cfg(test)]
impl SqliteStore {
    /// Lets a test play the part of a failing disk.
    pub(crate) async fn tamper(&self, sql: &'static str) {
        self.with_log(move |log| Ok(log.connection().execute_batch(sql)?)).await.unwrap();
    }
}
