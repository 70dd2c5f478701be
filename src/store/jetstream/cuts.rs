//! Dropping a stream's oldest records. Each cut is a message on a subject for the stream's name and id. The one that
//! drops the most is in force, and of equals the last, so nodes that cut at once need not agree on anything.

use super::entry::{self, Blob};
use super::layout::{self, Layout, random_id};
use super::nats_stream::{NatsStream, Published, is_older};
use super::objects::{Objects, Owner};
use super::subjects::Subjects;
use crate::store::{Cut, StoreError, StreamId};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;

pub struct Cuts {
    stream: NatsStream,
    layout: Layout,
    subjects: Arc<Subjects>,
    objects: Arc<Objects>,
}

/// This layout is part of the data format.
#[derive(Serialize, Deserialize)]
struct CutMessage {
    id: u64,
    through: u64,
    preface: Blob,
    snapshot: Blob,
}

struct StoredCut {
    sequence: u64,
    message: CutMessage,
}

/// The preface or the snapshot of a cut.
struct CutPart {
    through: u64,
    content: Vec<u8>,
}

impl Cuts {
    pub fn new(stream: NatsStream, layout: Layout, subjects: Arc<Subjects>, objects: Arc<Objects>) -> Self {
        Self { stream, layout, subjects, objects }
    }

    pub async fn add(&self, id: StreamId, cut: Cut, snapshot: Vec<u8>) -> Result<(), StoreError> {
        let (name, through) = (self.subjects.known().name(id)?, cut.through);
        if through >= self.subjects.latest_of(&name, id).await?.head {
            return Err(StoreError::Failed("a cut must come before the head".into()));
        }
        if through < self.through(&name, id).await? {
            return Ok(());
        }
        let owner = Owner { name: name.to_string(), id, until: through + 1 };
        let snapshot = self.objects.store_as_object(&owner, snapshot).await?;
        let preface = self.objects.store(&owner, cut.preface.to_vec()).await?;
        let subject = self.subject(&name, id);
        let mut stored = self.publish(&subject, &CutMessage { id: random_id(), through, preface, snapshot }).await?;
        self.subjects.known().forget_bookmarks(&name);
        if self.subjects.latest(&name).await?.stream() != Some(id) {
            // Whoever deleted the stream meanwhile did not see these.
            return self.erase_with_objects(&name, id).await.and(Err(StoreError::Gone));
        }

        let Some(StoredCut { sequence, message: current }) = stored.pop() else { return Ok(()) };
        for superseded in stored.iter().filter(|cut| cut.message.id != current.id) {
            self.discard_objects(&superseded.message).await;
        }
        self.stream.purge(&subject, Some(sequence)).await?;
        match self.drop_records(&name, id, current.through).await {
            // Another node has cut further meanwhile.
            Err(StoreError::Damaged(_)) if self.through(&name, id).await? > current.through => Ok(()),
            outcome => outcome,
        }
    }

    pub async fn last(&self, id: StreamId) -> Result<Option<Cut>, StoreError> {
        let preface = self.load_part(id, |message| message.preface).await?;
        Ok(preface.map(|CutPart { through, content }| Cut { through, preface: content.into() }))
    }

    pub async fn kept_snapshot(&self, id: StreamId) -> Result<Option<Vec<u8>>, StoreError> {
        match self.load_part(id, |message| message.snapshot).await {
            Err(error @ StoreError::Damaged(_)) => {
                tracing::error!(%error, "the snapshot that was kept with a cut is damaged");
                Ok(None)
            }
            outcome => Ok(outcome?.map(|snapshot| snapshot.content)),
        }
    }

    /// The number of the last record dropped, or 0.
    pub async fn through(&self, name: &str, id: StreamId) -> Result<u64, StoreError> {
        Ok(self.all(&self.subject(name, id)).await?.pop().map_or(0, |cut| cut.message.through))
    }

    /// Erases a stream's cuts and all its objects.
    pub async fn erase_with_objects(&self, name: &str, id: StreamId) -> Result<(), StoreError> {
        self.objects.erase_through(id, u64::MAX).await?;
        let subject = self.subject(name, id);
        if self.stream.last(&subject).await?.is_some() { self.stream.purge(&subject, None).await } else { Ok(()) }
    }

    /// Erases the cuts of deleted streams, if they are older than `grace`.
    pub async fn collect_garbage(&self, grace: Duration) -> Result<(), StoreError> {
        for subject in self.stream.subjects(&self.layout.cuts("")).await? {
            if let Some((name, id)) = layout::parse_owner(&subject.suffix)
                && self.subjects.is_deleted(&name, id).await
                && let Some(last) = self.stream.last(&self.layout.cuts(&subject.suffix)).await?
                && is_older(last.time, grace)
            {
                self.erase_with_objects(&name, id).await?;
            }
        }
        Ok(())
    }

    fn subject(&self, name: &str, id: StreamId) -> String {
        self.layout.cuts(&layout::owner(name, id))
    }

    /// A part of the cut in force. One that fails to read may have been replaced meanwhile.
    async fn load_part(&self, id: StreamId, part: fn(CutMessage) -> Blob) -> Result<Option<CutPart>, StoreError> {
        let subject = self.subject(&self.subjects.known().name(id)?, id);
        let mut failed = None;
        while let Some(StoredCut { sequence, message }) = self.all(&subject).await?.pop() {
            let through = message.through;
            match self.objects.load(part(message)).await {
                Err(StoreError::Damaged(_)) if failed != Some(sequence) => failed = Some(sequence),
                content => return Ok(Some(CutPart { through, content: content? })),
            }
        }
        Ok(None)
    }

    /// The one in force comes last.
    async fn all(&self, subject: &str) -> Result<Vec<StoredCut>, StoreError> {
        let mut cuts = Vec::new();
        for raw in self.stream.all(subject).await? {
            cuts.push(StoredCut {
                sequence: raw.sequence,
                message: entry::decode(subject, raw.sequence, &raw.payload)?,
            });
        }
        cuts.sort_by_key(|cut| cut.message.through);
        Ok(cuts)
    }

    /// Sends a cut until it is read back, or one that drops more is.
    async fn publish(&self, subject: &str, message: &CutMessage) -> Result<Vec<StoredCut>, StoreError> {
        let mut backoff = self.stream.connection().backoff();
        loop {
            let stored = self.all(subject).await?;
            if stored.iter().any(|other| other.message.id == message.id || other.message.through > message.through) {
                return Ok(stored);
            }
            // It expects the last one seen, so that a late copy cannot take effect after its objects are gone.
            let last = stored.iter().map(|cut| cut.sequence).max().unwrap_or(0);
            if let Published::Refused(error) = self.stream.publish(subject, last, entry::encode(subject, message)).await
            {
                self.discard_objects(message).await;
                return Err(error);
            }
            backoff.wait("the log takes no writes").await?;
        }
    }

    async fn discard_objects(&self, message: &CutMessage) {
        self.objects.discard(&message.preface).await;
        self.objects.discard(&message.snapshot).await;
    }

    /// The message that holds the first record to keep stays whole.
    async fn drop_records(&self, name: &str, id: StreamId, through: u64) -> Result<(), StoreError> {
        let mut cursor = self.subjects.cursor(name, self.subjects.position_before(name, id, through).await?);
        while cursor.position().head <= through {
            if cursor.next().await?.is_none_or(|entry| entry.stream_id != Some(id.0)) {
                return Err(StoreError::Gone);
            }
        }
        self.subjects.purge_before(name, cursor.position()).await?;
        self.objects.erase_through(id, through).await
    }
}
