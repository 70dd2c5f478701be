//! Iterating over the valid messages of a subject.

use super::entry::{self, Entry, Position};
use super::nats_stream::{Fetched, NatsStream, Published};
use crate::store::StoreError;

pub struct Cursor<'a> {
    stream: &'a NatsStream,
    subject: String,
    position: Position,
    /// The sequence number of the last message read, valid or not.
    seen: u64,
}

impl<'a> Cursor<'a> {
    pub fn new(stream: &'a NatsStream, subject: String, position: Position) -> Self {
        Self { stream, subject, position, seen: position.sequence }
    }

    pub fn position(&self) -> Position {
        self.position
    }

    pub fn has_seen(&self, sequence: u64) -> bool {
        self.seen >= sequence
    }

    /// The next valid message, if the leader has one.
    pub async fn next(&mut self) -> Result<Option<Entry>, StoreError> {
        while let Some(message) = self.stream.next(&self.subject, self.seen).await? {
            if let Some(entry) = self.accept(message.sequence, &message.payload)? {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    /// Up to `most` of the next messages from any replica, to be passed to [`Self::accept`].
    pub async fn fetch(&self, most: usize) -> Vec<Fetched> {
        self.stream.batch(&self.subject, self.seen, most).await
    }

    /// Takes the subject's next message, and returns it if it is valid.
    pub fn accept(&mut self, sequence: u64, message: &[u8]) -> Result<Option<Entry>, StoreError> {
        let entry: Entry = entry::decode(&self.subject, sequence, message)?;
        self.seen = sequence;
        if !entry.is_valid_after(&self.position) {
            return Ok(None);
        }
        self.position = entry.position(sequence);
        Ok(Some(entry))
    }

    /// Sends a message once, to be stored only if the cursor is at the subject's end.
    pub async fn publish(&self, entry: &Entry) -> Published {
        self.stream.publish(&self.subject, self.seen, entry::encode(&self.subject, entry)).await
    }
}
