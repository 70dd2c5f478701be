//! Adding to a subject, and learning for certain whether that worked.

use super::chain::{self, Link, Parcel, Place};
use super::connection::Patience;
use super::objects::Label;
use super::shelf::Sent;
use super::{Log, unique};
use crate::store::{Payload, StoreError, StreamId};
use serde_bytes::Bytes;

impl Log {
    pub async fn create(&self, name: &str, payloads: &[Payload]) -> Result<StreamId, StoreError> {
        let before = self.tip(name).await?;
        if before.life.is_some() {
            return Err(StoreError::Conflict);
        }
        // Drawn at random, so that no other life, in this log or another, has a snapshot under the same id.
        let id = StreamId((unique() >> 1) as i64);
        if before.sequence > 0 {
            // The deletion of the last life may have been interrupted.
            self.purge_before(name, before).await?;
        }
        match self.add(name, id, before, payloads).await {
            // Another node has made the stream, and has already deleted it.
            Err(StoreError::Gone) => Err(StoreError::Conflict),
            outcome => outcome.map(|()| id),
        }
    }

    pub async fn append(&self, id: StreamId, head: u64, payloads: &[Payload]) -> Result<(), StoreError> {
        let name = self.places.name(id)?;
        self.turns.wait(id).await;
        let mut before = self.places.tip(&name);
        if before.head < head || before.stream() != Some(id) {
            before = self.tip_of(&name, id).await?;
        }
        let outcome =
            if before.head == head { self.add(&name, id, before, payloads).await } else { Err(StoreError::Conflict) };
        self.turns.record(id, outcome == Err(StoreError::Conflict)).await;
        outcome
    }

    /// Ends a life with a tombstone, whatever others are adding to it.
    pub async fn end(&self, name: &str, id: StreamId) -> Result<(), StoreError> {
        let mut patience = Patience::new(self.records.connection.patience);
        loop {
            self.turns.wait(id).await;
            let bury = async {
                let before = self.tip_of(name, id).await?;
                let parcel = Parcel::Plain(Vec::new());
                self.commit(name, &Link { before, id: unique(), life: None, records: 0, parcel }).await
            };
            let outcome = bury.await;
            self.turns.record(id, outcome == Err(StoreError::Conflict)).await;
            match outcome {
                Err(StoreError::Conflict) => patience.pause("other nodes keep writing to the stream").await?,
                Err(StoreError::Gone) => return Ok(()),
                outcome => return outcome,
            }
        }
    }

    /// All the payloads go in one message, so they are kept whole or not at all.
    async fn add(&self, name: &str, id: StreamId, before: Place, payloads: &[Payload]) -> Result<(), StoreError> {
        let _timer = self.commit_seconds.start_timer();
        let records = Vec::from_iter(payloads.iter().map(|payload| Bytes::new(payload)));
        let content = postcard::to_stdvec(&records).expect("bytes can be encoded");
        let label = Label { name: name.into(), id, until: before.head + records.len() as u64 };
        let parcel = self.objects.wrap(&label, content).await?;
        let link = Link { before, id: unique(), life: Some(id.0), records: records.len() as u64, parcel };
        let outcome = self.commit(name, &link).await;
        if matches!(outcome, Err(StoreError::Conflict | StoreError::Gone | StoreError::Full)) {
            self.objects.discard(&link.parcel).await;
        }
        outcome
    }

    async fn commit(&self, name: &str, link: &Link) -> Result<(), StoreError> {
        let mut may_be_stored = false;
        let contest = self.contest(name, link, &mut may_be_stored);
        let outcome = tokio::time::timeout(self.records.connection.patience, contest).await;
        let (winner, place) = match outcome.unwrap_or(Err(StoreError::Unavailable("NATS gave no answer".into()))) {
            Ok(decided) => decided,
            Err(error) if may_be_stored => return Err(StoreError::OutcomeUnknown(error.to_string())),
            Err(error) => return Err(error),
        };
        self.advance(name, place).await;
        if winner.id == link.id {
            Ok(())
        } else if link.before.life.is_some() && winner.life != link.before.life {
            Err(StoreError::Gone)
        } else if winner.before != link.before && may_be_stored {
            Err(StoreError::OutcomeUnknown("that part of the log was dropped before it could be read back".into()))
        } else {
            Err(StoreError::Conflict)
        }
    }

    /// Sends the message until some message is read back as following its place. A second copy would be void, so
    /// sending again is safe, and no answer of the server's has to be trusted.
    async fn contest(&self, name: &str, link: &Link, may_be_stored: &mut bool) -> Result<(Link, Place), StoreError> {
        let mut walk = self.walk(name, link.before);
        let mut patience = Patience::new(self.records.connection.patience);
        loop {
            let round = async {
                self.records.connection.reach().await?;
                // Set beforehand, as time may run out while the message is on its way.
                let was_in_doubt = std::mem::replace(may_be_stored, true);
                match self.records.send(&walk.subject, walk.seen, chain::seal(&walk.subject, link)).await {
                    Sent::Perhaps => {}
                    Sent::Refused(error) if !was_in_doubt => {
                        *may_be_stored = false;
                        return Err(error);
                    }
                    Sent::NotNow | Sent::Refused(_) => *may_be_stored = was_in_doubt,
                }
                self.step(&mut walk).await
            };
            match round.await {
                Ok(Some(winner)) => return Ok((winner, walk.place)),
                Ok(None) => patience.pause("the log takes no writes").await?,
                Err(StoreError::Unavailable(reason)) if *may_be_stored => patience.pause(reason).await?,
                Err(error) => return Err(error),
            }
        }
    }
}
