//! Erasing a deleted stream, and sweeping up after nodes that stopped halfway.

use super::chain::Place;
use super::{Log, layout};
use crate::store::{StoreError, StreamId};
use std::collections::HashSet;
use std::time::{Duration, SystemTime};

/// NATS 2.10 syncs once for each message that it purges, and meanwhile the whole log waits.
const PURGE_MESSAGES: u64 = 500;
/// The server lists so many subjects at once. Between such pages, it may pass over some.
const SUBJECTS_PAGE: usize = 100_000;

impl Log {
    pub async fn delete(&self, id: StreamId) -> Result<(), StoreError> {
        let Ok(name) = self.places.name(id) else { return Ok(()) };
        if let Err(error) = self.end(&name, id).await {
            if error != StoreError::Full {
                return Err(error);
            }
            // Deleting is how a full log is mended, so the room for the tombstone has to come from the stream itself.
            self.purge_before(&name, self.tip_of(&name, id).await?).await?;
            self.erase_belongings(&name, id).await?;
            self.end(&name, id).await?;
        }
        let erase = async {
            self.purge_if_deleted(&name).await?;
            self.erase_belongings(&name, id).await
        };
        if let Err(error) = erase.await {
            tracing::warn!(stream = &*name, %error, "the stream is deleted, but the next sweep must erase its data");
        }
        Ok(())
    }

    /// Erases the cuts and the objects of a life.
    pub async fn erase_belongings(&self, name: &str, id: StreamId) -> Result<(), StoreError> {
        self.objects.erase_through(id, u64::MAX).await?;
        let cuts = self.cut_subject(name, id);
        if self.records.last(&cuts).await?.is_some() { self.records.purge(&cuts, None).await } else { Ok(()) }
    }

    /// Removes the messages before a place, in steps that each stop at a message that counts.
    pub async fn purge_before(&self, name: &str, end: Place) -> Result<(), StoreError> {
        let subject = self.subject(name);
        if self.records.next(&subject, 0).await?.is_none_or(|first| first.sequence >= end.sequence) {
            return Ok(());
        }
        let first = self.search(name, end.sequence, |_| std::cmp::Ordering::Equal).await?;
        let start = first.map_or(0, |link| link.before.depth);
        for depth in (start + PURGE_MESSAGES..end.depth).step_by(PURGE_MESSAGES as usize) {
            if let Some(link) = self.search(name, end.sequence, |link| link.before.depth.cmp(&depth)).await? {
                self.records.purge(&subject, Some(link.before.sequence)).await?;
            }
        }
        self.records.purge(&subject, Some(end.sequence)).await
    }

    /// Finishes deletions that were interrupted, here and in NATS. Any node may do so at any time. It spares what
    /// is younger than `grace`, which may be part of a write under way.
    pub async fn sweep(&self, grace: Duration) -> Result<(), StoreError> {
        // Listing brings news of every life, and so tells which of this node's snapshots are of none.
        let living: HashSet<_> = self.list().await?.into_iter().map(|listing| listing.name).collect();
        self.discard_orphan_snapshots().await;
        for (token, messages) in self.records.subjects(&self.layout.records("")).await? {
            let name = layout::name_of(&token);
            if messages > 1 && !living.contains(&name) && self.places.tip(&name).sequence > 0 {
                self.purge_if_deleted(&name).await?;
            }
        }
        for (owner, _) in self.records.subjects(&self.layout.cuts("")).await? {
            if let Some((name, id)) = layout::parse_owner(&owner)
                && self.is_absent(&name, id).await
                && self.records.last(&self.layout.cuts(&owner)).await?.is_some_and(|last| is_older(last.time, grace))
            {
                self.erase_belongings(&name, id).await?;
            }
        }
        self.sweep_objects(grace).await
    }

    async fn sweep_objects(&self, grace: Duration) -> Result<(), StoreError> {
        let chunked = self.objects.shelf.subjects(&self.layout.chunks("")).await?;
        let mut unfinished: HashSet<_> = chunked.into_iter().map(|(nuid, _)| nuid).collect();
        let objects = self.objects.list().await?;
        for (object, label) in &objects {
            let Some(info) = self.objects.describe(object).await? else { continue };
            unfinished.remove(&info.nuid);
            if info.modified.is_some_and(|written| is_older(written, grace))
                && self.is_absent(&label.name, label.id).await
            {
                self.objects.erase(object).await?;
            }
        }
        for nuid in unfinished.iter().filter(|_| objects.len() < SUBJECTS_PAGE) {
            let chunks = self.layout.chunks(nuid);
            if self.objects.shelf.last(&chunks).await?.is_some_and(|last| is_older(last.time, grace)) {
                self.objects.shelf.purge(&chunks, None).await?;
            }
        }
        Ok(())
    }

    async fn purge_if_deleted(&self, name: &str) -> Result<(), StoreError> {
        let tip = self.tip(name).await?;
        if tip.life.is_none() { self.purge_before(name, tip).await } else { Ok(()) }
    }

    /// Whether the leader says for certain that a life is not the stream's present one.
    async fn is_absent(&self, name: &str, id: StreamId) -> bool {
        self.tip_of(name, id).await == Err(StoreError::Gone)
    }
}

fn is_older(written: impl Into<SystemTime>, than: Duration) -> bool {
    written.into().elapsed().is_ok_and(|age| age > than)
}
