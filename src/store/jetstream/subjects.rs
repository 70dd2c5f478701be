//! The subjects that hold the streams' records: listing them, finding positions in them, and purging them.

use super::connection::Connection;
use super::cursor::Cursor;
use super::entry::{self, Entry, Position};
use super::layout::{self, Layout};
use super::nats_stream::{NatsStream, SUBJECTS_PAGE};
use super::positions::PositionCache;
use super::snapshot_cache::{CachedSnapshot, SnapshotCache};
use crate::store::{Listing, StoreError, StreamId};
use futures_util::{StreamExt, stream};
use std::cmp::Ordering;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// How many streams' heads a listing asks for at once.
const LISTING_REQUESTS: usize = 64;
/// NATS 2.10 syncs once for each message that it purges, and meanwhile the whole log waits.
const PURGE_MESSAGES: u64 = 500;

pub struct Subjects {
    stream: NatsStream,
    layout: Layout,
    positions: PositionCache,
    snapshots: Arc<SnapshotCache>,
}

pub struct StreamList {
    pub listings: Vec<Listing>,
    /// The names of the streams whose last message is damaged.
    pub damaged: Vec<String>,
}

impl Subjects {
    pub fn new(stream: NatsStream, layout: Layout, snapshots: Arc<SnapshotCache>) -> Self {
        Self { stream, layout, positions: PositionCache::default(), snapshots }
    }

    pub fn connection(&self) -> &Connection {
        self.stream.connection()
    }

    /// What this node has seen of the subjects so far.
    pub fn known(&self) -> &PositionCache {
        &self.positions
    }

    pub fn cursor(&self, name: &str, position: Position) -> Cursor<'_> {
        Cursor::new(&self.stream, self.subject(name), position)
    }

    /// The last position of a subject, by its leader.
    pub async fn latest(&self, name: &str) -> Result<Position, StoreError> {
        let known = self.positions.latest(name);
        let mut backoff = self.connection().backoff();
        loop {
            if let Some(latest) = self.latest_since(name, known).await? {
                self.advance(name, latest).await;
                return Ok(latest);
            }
            // A new leader may answer before it has applied all that was agreed.
            if backoff.wait("").await.is_err() {
                return Err(StoreError::Damaged(format!(
                    "{} no longer has message {}; if the log was restored or purged on purpose, restart the nodes",
                    self.subject(name),
                    known.sequence
                )));
            }
        }
    }

    /// The last position of a stream, unless it has been deleted.
    pub async fn latest_of(&self, name: &str, id: StreamId) -> Result<Position, StoreError> {
        Some(self.latest(name).await?).filter(|latest| latest.stream() == Some(id)).ok_or(StoreError::Gone)
    }

    /// Whether the leader says for certain that the name no longer has this id.
    pub async fn is_deleted(&self, name: &str, id: StreamId) -> bool {
        self.latest_of(name, id).await == Err(StoreError::Gone)
    }

    /// None if the leader is behind what is known.
    async fn latest_since(&self, name: &str, known: Position) -> Result<Option<Position>, StoreError> {
        let subject = self.subject(name);
        let Some(last) = self.stream.last(&subject).await? else {
            return Ok(Some(known).filter(|known| known.sequence == 0));
        };
        let Entry { before, id, .. } = entry::decode(&subject, last.sequence, &last.payload)?;
        if last.sequence <= known.sequence {
            return Ok(Some(known).filter(|known| (known.sequence, known.id) == (last.sequence, id)));
        }
        // Whether the last message is valid depends on what lies between it and the position that it follows.
        let mut cursor = self.cursor(name, if before.sequence > known.sequence { before } else { known });
        while !cursor.has_seen(last.sequence) && cursor.next().await?.is_some() {}
        Ok(cursor.has_seen(last.sequence).then(|| cursor.position()))
    }

    pub async fn list(&self) -> Result<StreamList, StoreError> {
        let subjects = self.tokens().await?;
        // Among many streams, only those that have moved are worth a request of their own.
        let lasts = &match subjects.len() > LISTING_REQUESTS {
            true => self.stream.last_sequences(&self.layout.records("*"), subjects.len()).await,
            false => HashMap::new(),
        };
        let find = |token: String| async move {
            let name = layout::name_of(&token);
            let found = match self.positions.latest(&name) {
                known if lasts.get(&self.subject(&name)) == Some(&known.sequence) => Ok(known.listing(&name)),
                _ => self.find(&name).await,
            };
            (name, found)
        };
        let mut found = stream::iter(subjects).map(find).buffer_unordered(LISTING_REQUESTS);
        let (mut listings, mut damaged) = (Vec::new(), Vec::new());
        while let Some((name, listing)) = found.next().await {
            match listing {
                Err(error @ StoreError::Damaged(_)) => {
                    tracing::error!(%error, "a stream's head cannot be read");
                    damaged.push(name);
                }
                listing => listings.extend(listing?),
            }
        }
        listings.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(StreamList { listings, damaged })
    }

    /// Of all streams, deleted ones too. None is ever removed, so a long list is asked for until it adds none.
    async fn tokens(&self) -> Result<Vec<String>, StoreError> {
        let mut tokens = HashSet::new();
        loop {
            let before = tokens.len();
            tokens.extend(
                self.stream.subjects(&self.layout.records("")).await?.into_iter().map(|subject| subject.suffix),
            );
            if tokens.len() < SUBJECTS_PAGE || tokens.len() == before {
                return Ok(tokens.into_iter().collect());
            }
        }
    }

    pub async fn find(&self, name: &str) -> Result<Option<Listing>, StoreError> {
        Ok(self.latest(name).await?.listing(name))
    }

    /// A position of this stream, or just before it, that is at most a few messages before the record after `after`.
    pub async fn position_before(&self, name: &str, id: StreamId, after: u64) -> Result<Position, StoreError> {
        let compare = |entry: &Entry| match entry.stream_id {
            other if other != Some(id.0) => Ordering::Less,
            _ if entry.before.head > after => Ordering::Greater,
            _ if entry.before.head + entry.records > after => Ordering::Equal,
            _ => Ordering::Less,
        };
        let found = self.search(name, self.positions.latest(name).sequence, compare).await?;
        found
            .filter(|entry| entry.stream_id == Some(id.0))
            .map(|entry| entry.before)
            .ok_or_else(|| missing_record(after))
    }

    /// Whether the subject still has the message that a snapshot was saved at.
    pub async fn has_message_of(&self, name: &str, snapshot: &CachedSnapshot) -> Result<bool, StoreError> {
        let subject = self.subject(name);
        let message = self.stream.next(&subject, snapshot.sequence.saturating_sub(1)).await?;
        let found =
            message.and_then(|message| entry::decode::<Entry>(&subject, message.sequence, &message.payload).ok());
        Ok(found.is_some_and(|entry| entry.id == snapshot.message_id))
    }

    /// Removes the messages before a position, in steps that each stop at a valid message.
    pub async fn purge_before(&self, name: &str, end: Position) -> Result<(), StoreError> {
        let subject = self.subject(name);
        if self.stream.next(&subject, 0).await?.is_none_or(|first| first.sequence >= end.sequence) {
            return Ok(());
        }
        let first = self.search(name, end.sequence, |_| std::cmp::Ordering::Equal).await?;
        let start = first.map_or(0, |entry| entry.before.depth);
        for depth in (start + PURGE_MESSAGES..end.depth).step_by(PURGE_MESSAGES as usize) {
            if let Some(entry) = self.search(name, end.sequence, |entry| entry.before.depth.cmp(&depth)).await? {
                self.stream.purge(&subject, Some(entry.before.sequence)).await?;
            }
        }
        self.stream.purge(&subject, Some(end.sequence)).await
    }

    /// Removes all but the tombstone, if the stream is deleted.
    pub async fn purge_if_deleted(&self, name: &str) -> Result<(), StoreError> {
        let latest = self.latest(name).await?;
        if latest.stream_id.is_none() { self.purge_before(name, latest).await } else { Ok(()) }
    }

    /// Purges the deleted streams that still have records. `existing` must come from a listing just before.
    pub async fn collect_garbage(&self, existing: &HashSet<String>) -> Result<(), StoreError> {
        for subject in self.stream.subjects(&self.layout.records("")).await? {
            let name = layout::name_of(&subject.suffix);
            if subject.messages > 1 && !existing.contains(&name) && self.positions.latest(&name).sequence > 0 {
                self.purge_if_deleted(&name).await?;
            }
        }
        Ok(())
    }

    /// Bisects the subject, up to `end`, for a message that `compare` finds equal to what is sought, or else the last
    /// that it finds less. That message may be invalid, but the position that it follows is always valid.
    async fn search(
        &self,
        name: &str,
        end: u64,
        compare: impl Fn(&Entry) -> Ordering,
    ) -> Result<Option<Entry>, StoreError> {
        let subject = self.subject(name);
        // What is sought lies after `low`, and not after `high`. It is most often the very first message.
        let (mut low, mut high, mut probe, mut best) = (0, end, 0, None::<Entry>);
        while low < high {
            let message = self.stream.next(&subject, probe).await?;
            // A damaged message is for the reader who comes to it to report.
            let found = message.and_then(|message| {
                let entry = entry::decode(&subject, message.sequence, &message.payload).ok()?;
                Some((compare(&entry), message.sequence, entry))
            });
            match found {
                Some((Ordering::Equal, _, entry)) => return Ok(Some(entry)),
                Some((Ordering::Less, sequence, entry)) => {
                    low = sequence;
                    best = best.into_iter().chain([entry]).max_by_key(|entry| entry.before.sequence);
                }
                _ => high = probe,
            }
            probe = low.midpoint(high);
        }
        Ok(best)
    }

    /// Records a valid position. If that shows that a stream was deleted, this node's snapshot of it goes too.
    pub async fn advance(&self, name: &str, position: Position) {
        if let Some(ended) = self.positions.advance(name, position) {
            self.snapshots.discard(ended).await;
        }
    }

    fn subject(&self, name: &str) -> String {
        self.layout.records(&layout::token(name))
    }
}

pub fn missing_record(after: u64) -> StoreError {
    StoreError::Damaged(format!("record {} is missing", after + 1))
}
