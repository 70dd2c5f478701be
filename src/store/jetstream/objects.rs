//! Bytes of any size: compressed, and put in the object store if they are too large for a message.

use super::connection::Backoff;
use super::entry::Blob;
use super::layout::{self, Layout, random_id};
use super::nats_stream::{NatsStream, SUBJECTS_PAGE, SubjectCount, is_older, is_storage_full};
use super::subjects::Subjects;
use crate::store::blocking::off_thread;
use crate::store::{StoreError, StreamId};
use async_nats::jetstream::object_store::{InfoErrorKind, ObjectInfo, ObjectMetadata, ObjectStore};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use std::collections::HashSet;
use std::time::Duration;

/// Less than this gains nothing from compression.
const PLAIN_BYTES: usize = 512;
/// Compressing or expanding more than this would hold up an async thread.
const INLINE_BYTES: usize = 32 << 10;
/// How long a new leader is given to apply what was agreed, before an object counts as lost.
const LEADER_LAG: Duration = Duration::from_secs(2);

pub struct Objects {
    stream: NatsStream,
    bucket: ObjectStore,
    layout: Layout,
}

struct Object {
    name: String,
    owner: Owner,
}

/// The stream that an object belongs to. Its name contains this, so that it can be erased without reading the log.
pub struct Owner {
    pub name: String,
    pub id: StreamId,
    /// It is needed until the stream is cut through this record.
    pub until: u64,
}

impl Owner {
    fn parse(object: &str) -> Option<Self> {
        let (name, id) = layout::parse_owner(object)?;
        Some(Self { name, id, until: object.split('.').nth(2)?.parse().ok()? })
    }
}

impl Objects {
    pub async fn open(stream: NatsStream, layout: Layout) -> Result<Self, StoreError> {
        let connection = stream.connection();
        let bucket = connection.retry(|| connection.context.get_object_store(&layout.log)).await?;
        Ok(Self { stream, bucket, layout })
    }

    pub async fn store(&self, owner: &Owner, content: Vec<u8>) -> Result<Blob, StoreError> {
        if content.len() < PLAIN_BYTES {
            return Ok(Blob::Plain(content));
        }
        let compressed = compress(content).await?;
        if compressed.len() <= self.stream.max_content_bytes() {
            return Ok(Blob::Compressed(compressed));
        }
        self.put(owner, &compressed).await
    }

    /// As an object whatever its size, for what is seldom read.
    pub async fn store_as_object(&self, owner: &Owner, content: Vec<u8>) -> Result<Blob, StoreError> {
        self.put(owner, &compress(content).await?).await
    }

    pub async fn load(&self, blob: Blob) -> Result<Vec<u8>, StoreError> {
        let (compressed, what) = match blob {
            Blob::Plain(content) => return Ok(content),
            Blob::Compressed(compressed) => (compressed, "a message".into()),
            Blob::Object(object) => (self.get(&object).await?, format!("the object {object}")),
        };
        let is_long = compressed.len() > INLINE_BYTES;
        let expand = move || zstd::decode_all(&compressed[..]);
        let content = if is_long { off_thread(expand).await } else { expand() };
        content.map_err(|error| StoreError::Damaged(format!("{what} cannot be read: {error}")))
    }

    /// Erases an object that nothing points at. If that fails, it goes with the stream's next cut or its deletion.
    pub async fn discard(&self, blob: &Blob) {
        if let Blob::Object(object) = blob {
            let _ = self.erase(object).await;
        }
    }

    /// Erases the objects of a stream that are not needed once it is cut through this record.
    pub async fn erase_through(&self, id: StreamId, through: u64) -> Result<(), StoreError> {
        for Object { name, owner } in self.list().await? {
            if owner.id == id && owner.until <= through {
                self.erase(&name).await?;
            }
        }
        Ok(())
    }

    /// Erases unfinished uploads and the objects of deleted streams, if they are older than `grace`.
    pub async fn collect_garbage(&self, grace: Duration, subjects: &Subjects) -> Result<(), StoreError> {
        let chunked = self.stream.subjects(&self.layout.chunks("")).await?;
        let mut unfinished: HashSet<_> = chunked.into_iter().map(|subject| subject.suffix).collect();
        let objects = self.list().await?;
        for Object { name, owner } in &objects {
            let Some(info) = self.describe(name).await? else { continue };
            unfinished.remove(&info.nuid);
            if info.modified.is_some_and(|written| is_older(written, grace))
                && subjects.is_deleted(&owner.name, owner.id).await
            {
                self.erase(name).await?;
            }
        }
        for nuid in unfinished.iter().filter(|_| objects.len() < SUBJECTS_PAGE) {
            let chunks = self.layout.chunks(nuid);
            if self.stream.last(&chunks).await?.is_some_and(|last| is_older(last.time, grace)) {
                self.stream.purge(&chunks, None).await?;
            }
        }
        Ok(())
    }

    async fn list(&self) -> Result<Vec<Object>, StoreError> {
        let parse = |subject: SubjectCount| {
            let name = String::from_utf8(URL_SAFE.decode(subject.suffix).ok()?).ok()?;
            Owner::parse(&name).map(|owner| Object { name, owner })
        };
        Ok(self.stream.subjects(&self.layout.object_metadata("")).await?.into_iter().filter_map(parse).collect())
    }

    /// The client's own deletion needs room for a marker, and leaves it for ever.
    async fn erase(&self, object: &str) -> Result<(), StoreError> {
        if let Some(info) = self.describe(object).await? {
            self.stream.purge(&self.layout.chunks(&info.nuid), None).await?;
            self.stream.purge(&self.layout.object_metadata(&URL_SAFE.encode(object)), None).await?;
        }
        Ok(())
    }

    async fn describe(&self, object: &str) -> Result<Option<ObjectInfo>, StoreError> {
        let describe = || async {
            match self.bucket.info(object).await {
                Err(error) if error.kind() == InfoErrorKind::NotFound => Ok(None),
                answer => answer.map(Some),
            }
        };
        self.stream.connection().retry(describe).await
    }

    async fn put(&self, owner: &Owner, compressed: &[u8]) -> Result<Blob, StoreError> {
        let put = || async {
            // Each attempt has a name of its own, as the end of an earlier one may yet arrive.
            let name = format!("{}.{}.{:016x}", layout::owner(&owner.name, owner.id), owner.until, random_id());
            let metadata =
                ObjectMetadata { name, chunk_size: Some(self.stream.max_content_bytes()), ..Default::default() };
            match self.bucket.put(metadata, &mut &*compressed).await {
                Err(error) if is_storage_full(&error.to_string()) => Ok(Err(StoreError::Full)),
                answer => answer.map(|info| Ok(Blob::Object(info.name))),
            }
        };
        self.stream.connection().retry(put).await?
    }

    async fn get(&self, object: &str) -> Result<Vec<u8>, StoreError> {
        let mut backoff = Backoff::new(LEADER_LAG);
        loop {
            if let Some(compressed) = self.get_if_complete(object).await? {
                return Ok(compressed);
            }
            let damaged = |_| StoreError::Damaged(format!("the object {object} is missing, or a part of it is"));
            backoff.wait("").await.map_err(damaged)?;
        }
    }

    /// The client would read through a consumer, which cannot tell a chunk that is lost from one that is late.
    async fn get_if_complete(&self, object: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let Some(info) = self.describe(object).await?.filter(|info| !info.deleted) else { return Ok(None) };
        let chunks = self.stream.all(&self.layout.chunks(&info.nuid)).await?;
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
