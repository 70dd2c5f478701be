//! The messages of a stream's subject, and the rule by which they are valid. This layout is part of the data format.
//!
//! Each message names the position that it follows. Of those that follow one position, the first is valid and the others
//! are ignored. So all readers agree on the log, even if the server lets two writers through or stores a message twice.

use super::layout;
use crate::store::{FORMAT, Listing, StoreError, StreamId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A subject as of one valid message. The default is before the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Position {
    /// The message's sequence number in JetStream.
    pub sequence: u64,
    /// The message's id.
    pub id: u64,
    /// How many messages are valid, up to here.
    pub depth: u64,
    /// None while there is no such stream.
    pub stream_id: Option<i64>,
    /// The number of the last record.
    pub head: u64,
}

/// One append, or a tombstone.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub before: Position,
    pub id: u64,
    /// None in a tombstone.
    pub stream_id: Option<i64>,
    pub records: u64,
    pub blob: Blob,
}

/// Some bytes, or where they are.
#[derive(Clone, Serialize, Deserialize)]
pub enum Blob {
    Plain(#[serde(with = "serde_bytes")] Vec<u8>),
    Compressed(#[serde(with = "serde_bytes")] Vec<u8>),
    /// The name of an object, which is compressed.
    Object(String),
}

impl Position {
    pub fn stream(&self) -> Option<StreamId> {
        self.stream_id.map(StreamId)
    }

    pub fn listing(&self, name: &str) -> Option<Listing> {
        self.stream().map(|id| Listing { id, name: name.into(), head: self.head })
    }
}

impl Entry {
    /// Whether it is valid, if `position` is the last valid one found before it. It may follow a later position, since
    /// messages get purged, but a purge always stops at a valid one.
    pub fn is_valid_after(&self, position: &Position) -> bool {
        self.before == *position || self.before.sequence > position.sequence
    }

    /// The position after it, if it is valid.
    pub fn position(&self, sequence: u64) -> Position {
        let head = if self.stream_id.is_some() { self.before.head + self.records } else { 0 };
        Position { sequence, id: self.id, depth: self.before.depth + 1, stream_id: self.stream_id, head }
    }
}

/// The format, the content, and a checksum of both and of the subject.
pub fn encode(subject: &str, content: &impl Serialize) -> Vec<u8> {
    let mut message = postcard::to_stdvec(&(FORMAT, content)).expect("numbers and bytes can be encoded");
    message.extend(checksum(subject, &message));
    message
}

pub fn decode<T: DeserializeOwned>(subject: &str, sequence: u64, message: &[u8]) -> Result<T, StoreError> {
    let damaged = || StoreError::Damaged(format!("message {sequence} of {subject} fails its checksum"));
    let (encoded, _) =
        message.split_last_chunk().filter(|(encoded, sum)| checksum(subject, encoded) == **sum).ok_or_else(damaged)?;
    match postcard::take_from_bytes::<u32>(encoded).map_err(|_| damaged())? {
        (format, _) if format > FORMAT => Err(layout::newer_format(format)),
        (_, content) => postcard::from_bytes(content).map_err(|_| damaged()),
    }
}

fn checksum(subject: &str, encoded: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(subject.as_bytes());
    hasher.update(encoded);
    hasher.finalize().to_le_bytes()
}
