//! The messages of a stream's subject, and the rule by which they count. This layout is part of the data format.
//!
//! Each message names the place that it follows. Of those that follow one place, the first counts and the others are
//! void. So all readers agree on the log, even if the server lets two writers through or stores a message twice.

use super::layout;
use crate::store::{FORMAT, Listing, StoreError, StreamId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// A subject as of one message that counts. The default is before the first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// The message's sequence number in JetStream.
    pub sequence: u64,
    /// The message's id.
    pub id: u64,
    /// How many messages count, up to here.
    pub depth: u64,
    /// None while there is no such stream.
    pub life: Option<i64>,
    /// The number of the last record.
    pub head: u64,
}

/// One append, or a tombstone.
#[derive(Serialize, Deserialize)]
pub struct Link {
    pub before: Place,
    pub id: u64,
    /// None in a tombstone.
    pub life: Option<i64>,
    pub records: u64,
    pub parcel: Parcel,
}

/// Some bytes, or where they are.
#[derive(Clone, Serialize, Deserialize)]
pub enum Parcel {
    Plain(#[serde(with = "serde_bytes")] Vec<u8>),
    Compressed(#[serde(with = "serde_bytes")] Vec<u8>),
    /// The name of an object, which is compressed.
    Object(String),
}

impl Place {
    pub fn stream(&self) -> Option<StreamId> {
        self.life.map(StreamId)
    }

    pub fn listing(&self, name: &str) -> Option<Listing> {
        self.stream().map(|id| Listing { id, name: name.into(), head: self.head })
    }
}

impl Link {
    /// Whether it counts, if `place` is the last found to count before it. It may follow a later place, since
    /// messages get purged, but a purge always stops at one that counts.
    pub fn counts_after(&self, place: &Place) -> bool {
        self.before == *place || self.before.sequence > place.sequence
    }

    /// Where it leads, if it counts.
    pub fn place(&self, sequence: u64) -> Place {
        let head = if self.life.is_some() { self.before.head + self.records } else { 0 };
        Place { sequence, id: self.id, depth: self.before.depth + 1, life: self.life, head }
    }
}

/// The format, the content, and a checksum of both and of the subject.
pub fn seal(subject: &str, content: &impl Serialize) -> Vec<u8> {
    let mut message = postcard::to_stdvec(&(FORMAT, content)).expect("numbers and bytes can be encoded");
    message.extend(checksum(subject, &message));
    message
}

pub fn unseal<T: DeserializeOwned>(subject: &str, sequence: u64, message: &[u8]) -> Result<T, StoreError> {
    let damaged = || StoreError::Damaged(format!("message {sequence} of {subject} fails its checksum"));
    let (sealed, _) =
        message.split_last_chunk().filter(|(sealed, sum)| checksum(subject, sealed) == **sum).ok_or_else(damaged)?;
    match postcard::take_from_bytes::<u32>(sealed).map_err(|_| damaged())? {
        (format, _) if format > FORMAT => Err(layout::newer(format)),
        (_, content) => postcard::from_bytes(content).map_err(|_| damaged()),
    }
}

fn checksum(subject: &str, sealed: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(subject.as_bytes());
    hasher.update(sealed);
    hasher.finalize().to_le_bytes()
}
