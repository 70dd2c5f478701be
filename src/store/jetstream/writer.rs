//! Adding to a subject, and learning for certain whether that worked.

use super::contention::Contention;
use super::entry::{Blob, Entry, Position};
use super::layout::random_id;
use super::nats_stream::Published;
use super::objects::{Objects, Owner};
use super::subjects::Subjects;
use crate::metrics::{self, LATENCY_BUCKETS};
use crate::store::{Payload, StoreError, StreamId};
use prometheus::{Histogram, Registry};
use serde_bytes::Bytes;
use std::sync::Arc;

pub struct Writer {
    subjects: Arc<Subjects>,
    objects: Arc<Objects>,
    contention: Contention,
    commit_seconds: Histogram,
}

/// The first valid message after some position, whoever wrote it.
struct Successor {
    entry: Entry,
    position: Position,
}

impl Writer {
    pub fn new(subjects: Arc<Subjects>, objects: Arc<Objects>, contention: Contention, registry: &Registry) -> Self {
        let help = "Time to append to JetStream, and to read that back.";
        let commit_seconds = metrics::histogram(registry, "commit_duration_seconds", help, LATENCY_BUCKETS);
        Self { subjects, objects, contention, commit_seconds }
    }

    pub async fn create(&self, name: &str, payloads: &[Payload]) -> Result<StreamId, StoreError> {
        let before = self.subjects.latest(name).await?;
        if before.stream_id.is_some() {
            return Err(StoreError::Conflict);
        }
        // Drawn at random, so that no other stream, in this log or another, has a snapshot under the same id.
        let id = StreamId((random_id() >> 1) as i64);
        if before.sequence > 0 {
            // The last deletion under this name may have been interrupted.
            self.subjects.purge_before(name, before).await?;
        }
        match self.add(name, id, before, payloads).await {
            // Another node has made the stream, and has already deleted it.
            Err(StoreError::Gone) => Err(StoreError::Conflict),
            outcome => outcome.map(|()| id),
        }
    }

    pub async fn append(&self, id: StreamId, head: u64, payloads: &[Payload]) -> Result<(), StoreError> {
        let name = self.subjects.known().name(id)?;
        self.contention.wait(id).await;
        let mut before = self.subjects.known().latest(&name);
        if before.head < head || before.stream() != Some(id) {
            before = self.subjects.latest_of(&name, id).await?;
        }
        let outcome =
            if before.head == head { self.add(&name, id, before, payloads).await } else { Err(StoreError::Conflict) };
        self.contention.record(id, outcome == Err(StoreError::Conflict)).await;
        outcome
    }

    /// Ends a stream with a tombstone, whatever others are adding to it.
    pub async fn write_tombstone(&self, name: &str, id: StreamId) -> Result<(), StoreError> {
        let mut backoff = self.subjects.connection().backoff();
        loop {
            self.contention.wait(id).await;
            let attempt = async {
                let before = self.subjects.latest_of(name, id).await?;
                let blob = Blob::Plain(Vec::new());
                self.commit(name, &Entry { before, id: random_id(), stream_id: None, records: 0, blob }).await
            };
            let outcome = attempt.await;
            self.contention.record(id, outcome == Err(StoreError::Conflict)).await;
            match outcome {
                Err(StoreError::Conflict) => backoff.wait("other nodes keep writing to the stream").await?,
                Err(StoreError::Gone) => return Ok(()),
                outcome => return outcome,
            }
        }
    }

    /// All the payloads go in one message, so they are kept whole or not at all.
    async fn add(&self, name: &str, id: StreamId, before: Position, payloads: &[Payload]) -> Result<(), StoreError> {
        let _timer = self.commit_seconds.start_timer();
        let records = Vec::from_iter(payloads.iter().map(|payload| Bytes::new(payload)));
        let content = postcard::to_stdvec(&records).expect("bytes can be encoded");
        let owner = Owner { name: name.into(), id, until: before.head + records.len() as u64 };
        let blob = self.objects.store(&owner, content).await?;
        let entry = Entry { before, id: random_id(), stream_id: Some(id.0), records: records.len() as u64, blob };
        let outcome = self.commit(name, &entry).await;
        if matches!(outcome, Err(StoreError::Conflict | StoreError::Gone | StoreError::Full)) {
            self.objects.discard(&entry.blob).await;
        }
        outcome
    }

    async fn commit(&self, name: &str, entry: &Entry) -> Result<(), StoreError> {
        let mut may_be_stored = false;
        let decided = self.publish_until_decided(name, entry, &mut may_be_stored);
        let outcome = tokio::time::timeout(self.subjects.connection().retry_for, decided).await;
        let Successor { entry: winner, position } =
            match outcome.unwrap_or(Err(StoreError::Unavailable("NATS gave no answer".into()))) {
                Ok(decided) => decided,
                Err(error) if may_be_stored => return Err(StoreError::OutcomeUnknown(error.to_string())),
                Err(error) => return Err(error),
            };
        self.subjects.advance(name, position).await;
        if winner.id == entry.id {
            Ok(())
        } else if entry.before.stream_id.is_some() && winner.stream_id != entry.before.stream_id {
            Err(StoreError::Gone)
        } else if winner.before != entry.before && may_be_stored {
            Err(StoreError::OutcomeUnknown("that part of the log was dropped before it could be read back".into()))
        } else {
            Err(StoreError::Conflict)
        }
    }

    /// Sends the message until some message is read back as following its position. A second copy would be ignored, so
    /// sending again is safe, and no answer of the server's has to be trusted.
    async fn publish_until_decided(
        &self,
        name: &str,
        entry: &Entry,
        may_be_stored: &mut bool,
    ) -> Result<Successor, StoreError> {
        let mut cursor = self.subjects.cursor(name, entry.before);
        let mut backoff = self.subjects.connection().backoff();
        loop {
            let round = async {
                self.subjects.connection().wait_connected().await?;
                // Set beforehand, as time may run out while the message is on its way.
                let was_in_doubt = std::mem::replace(may_be_stored, true);
                match cursor.publish(entry).await {
                    Published::MaybeStored => {}
                    Published::Refused(error) if !was_in_doubt => {
                        *may_be_stored = false;
                        return Err(error);
                    }
                    Published::RetryLater | Published::Refused(_) => *may_be_stored = was_in_doubt,
                }
                cursor.next().await
            };
            match round.await {
                Ok(Some(entry)) => return Ok(Successor { entry, position: cursor.position() }),
                Ok(None) => backoff.wait("the log takes no writes").await?,
                Err(StoreError::Unavailable(reason)) if *may_be_stored => backoff.wait(reason).await?,
                Err(error) => return Err(error),
            }
        }
    }
}
