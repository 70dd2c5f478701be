//! Bytes of any size: compressed, and put in the object store if they are too large for a message.

use super::chain::Parcel;
use super::connection::Patience;
use super::layout::{self, Layout};
use super::shelf::{Shelf, says_full};
use super::{off_thread, unique};
use crate::store::{StoreError, StreamId};
use async_nats::jetstream::object_store::{InfoErrorKind, ObjectInfo, ObjectMetadata, ObjectStore};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use std::time::Duration;

/// Less than this gains nothing from compression.
const PLAIN_BYTES: usize = 512;
/// Compressing or expanding more than this would hold up an async thread.
const INLINE_BYTES: usize = 32 << 10;
/// How long a new leader is given to apply what was agreed, before an object counts as lost.
const LEADER_LAG: Duration = Duration::from_secs(2);

pub struct Objects {
    pub shelf: Shelf,
    pub bucket: ObjectStore,
    pub layout: Layout,
}

/// Whose an object is. Its name spells this out, so that it can be erased without reading the log.
pub struct Label {
    pub name: String,
    pub id: StreamId,
    /// It is needed until the stream is cut through this record.
    pub until: u64,
}

impl Label {
    fn parse(object: &str) -> Option<Self> {
        let (name, id) = layout::parse_owner(object)?;
        Some(Self { name, id, until: object.split('.').nth(2)?.parse().ok()? })
    }
}

impl Objects {
    pub async fn wrap(&self, label: &Label, content: Vec<u8>) -> Result<Parcel, StoreError> {
        if content.len() < PLAIN_BYTES {
            return Ok(Parcel::Plain(content));
        }
        let compressed = compress(content).await?;
        if compressed.len() <= self.shelf.room() {
            return Ok(Parcel::Compressed(compressed));
        }
        self.put(label, &compressed).await
    }

    /// As an object whatever its size, for what is seldom read.
    pub async fn wrap_apart(&self, label: &Label, content: Vec<u8>) -> Result<Parcel, StoreError> {
        self.put(label, &compress(content).await?).await
    }

    pub async fn unwrap(&self, parcel: Parcel) -> Result<Vec<u8>, StoreError> {
        let (compressed, what) = match parcel {
            Parcel::Plain(content) => return Ok(content),
            Parcel::Compressed(compressed) => (compressed, "a message".into()),
            Parcel::Object(object) => (self.get(&object).await?, format!("the object {object}")),
        };
        let is_long = compressed.len() > INLINE_BYTES;
        let expand = move || zstd::decode_all(&compressed[..]);
        let content = if is_long { off_thread(expand).await } else { expand() };
        content.map_err(|error| StoreError::Damaged(format!("{what} cannot be read: {error}")))
    }

    /// Erases an object that nothing points at. If that fails, it goes with the stream's next cut or its deletion.
    pub async fn discard(&self, parcel: &Parcel) {
        if let Parcel::Object(object) = parcel {
            let _ = self.erase(object).await;
        }
    }

    /// The names of all objects, with their labels.
    pub async fn list(&self) -> Result<Vec<(String, Label)>, StoreError> {
        let labelled = |(encoded, _): (String, usize)| {
            let object = String::from_utf8(URL_SAFE.decode(encoded).ok()?).ok()?;
            Label::parse(&object).map(|label| (object, label))
        };
        Ok(self.shelf.subjects(&self.layout.descriptions("")).await?.into_iter().filter_map(labelled).collect())
    }

    /// Erases the objects of a life that are not needed once it is cut through this record.
    pub async fn erase_through(&self, id: StreamId, through: u64) -> Result<(), StoreError> {
        for (object, label) in self.list().await? {
            if label.id == id && label.until <= through {
                self.erase(&object).await?;
            }
        }
        Ok(())
    }

    /// The client's own deletion needs room for a marker, and leaves it for ever.
    pub async fn erase(&self, object: &str) -> Result<(), StoreError> {
        if let Some(info) = self.describe(object).await? {
            self.shelf.purge(&self.layout.chunks(&info.nuid), None).await?;
            self.shelf.purge(&self.layout.descriptions(&URL_SAFE.encode(object)), None).await?;
        }
        Ok(())
    }

    pub async fn describe(&self, object: &str) -> Result<Option<ObjectInfo>, StoreError> {
        let describe = || async {
            match self.bucket.info(object).await {
                Err(error) if error.kind() == InfoErrorKind::NotFound => Ok(None),
                answer => answer.map(Some),
            }
        };
        self.shelf.connection.persist(describe).await
    }

    async fn put(&self, label: &Label, compressed: &[u8]) -> Result<Parcel, StoreError> {
        let put = || async {
            // Each attempt has a name of its own, as the end of an earlier one may yet arrive.
            let name = format!("{}.{}.{:016x}", layout::owner(&label.name, label.id), label.until, unique());
            let metadata = ObjectMetadata { name, chunk_size: Some(self.shelf.room()), ..Default::default() };
            match self.bucket.put(metadata, &mut &*compressed).await {
                Err(error) if says_full(&error.to_string()) => Ok(Err(StoreError::Full)),
                answer => answer.map(|info| Ok(Parcel::Object(info.name))),
            }
        };
        self.shelf.connection.persist(put).await?
    }

    async fn get(&self, object: &str) -> Result<Vec<u8>, StoreError> {
        let mut patience = Patience::new(LEADER_LAG);
        loop {
            if let Some(compressed) = self.get_if_whole(object).await? {
                return Ok(compressed);
            }
            let damaged = |_| StoreError::Damaged(format!("the object {object} is missing, or a part of it is"));
            patience.pause("").await.map_err(damaged)?;
        }
    }

    /// The client would read through a consumer, which cannot tell a chunk that is lost from one that is late.
    async fn get_if_whole(&self, object: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let Some(info) = self.describe(object).await?.filter(|info| !info.deleted) else { return Ok(None) };
        let chunks = self.shelf.all(&self.layout.chunks(&info.nuid)).await?;
        let compressed = Vec::from_iter(chunks.iter().map(|chunk| &chunk.payload[..])).concat();
        Ok((compressed.len() == info.size).then_some(compressed))
    }
}

async fn compress(content: Vec<u8>) -> Result<Vec<u8>, StoreError> {
    let is_long = content.len() > INLINE_BYTES;
    let compress = move || {
        let mut compressor = zstd::bulk::Compressor::new(1)?;
        compressor.include_checksum(true)?;
        compressor.compress(&content)
    };
    let compressed = if is_long { off_thread(compress).await } else { compress() };
    compressed.map_err(|error| StoreError::Failed(error.to_string()))
}
