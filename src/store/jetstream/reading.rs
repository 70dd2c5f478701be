//! Reading a stream's records back.

use super::Log;
use super::chain::{Link, Place};
use super::walking::Walk;
use crate::store::{Payload, StoreError, StreamId};
use serde_bytes::Bytes;
use std::cmp::Ordering;

/// Up to so many messages are asked for one by one, which is quicker than setting up a batch.
const FEW_MESSAGES: u64 = 16;
/// A page takes no more messages once its records are this large.
const PAGE_BYTES: usize = 8 << 20;

/// The records after `after`, as far as they have been read.
struct Page {
    id: StreamId,
    after: u64,
    /// Where the messages that have been taken end.
    place: Place,
    records: Vec<Payload>,
    bytes: usize,
}

impl Log {
    pub async fn read(&self, id: StreamId, after: u64) -> Result<Vec<Payload>, StoreError> {
        let name = self.places.name(id)?;
        let mut tip = self.places.tip(&name);
        if after >= tip.head {
            tip = self.tip_of(&name, id).await?;
        }
        if after >= tip.head {
            return Ok(Vec::new());
        }
        let outcome = async {
            let place = match self.places.take_bookmark(&name, id, after) {
                Some(place) => place,
                None => {
                    self.check_not_dropped(&name, id, after).await?;
                    self.place_before(&name, id, after).await?
                }
            };
            let mut page = Page { id, after, place, records: Vec::new(), bytes: 0 };
            let filled = self.fill(&name, &mut page, tip).await;
            // What comes before a fault is served, and the next call meets the fault.
            if page.records.is_empty() {
                return filled.and(Err(missing(after)));
            }
            self.places.mark(&name, page.place);
            Ok(page.records)
        };
        let outcome = outcome.await;
        if matches!(outcome, Err(StoreError::Damaged(_))) {
            // Another node may have removed on purpose what is missing.
            self.tip_of(&name, id).await?;
            self.check_not_dropped(&name, id, after).await?;
        }
        outcome
    }

    /// A place of this life, or just before it, that is at most a few messages before the record after `after`.
    pub async fn place_before(&self, name: &str, id: StreamId, after: u64) -> Result<Place, StoreError> {
        let compare = |link: &Link| match link.life {
            life if life != Some(id.0) => Ordering::Less,
            _ if link.before.head > after => Ordering::Greater,
            _ if link.before.head + link.records > after => Ordering::Equal,
            _ => Ordering::Less,
        };
        let found = self.search(name, self.places.tip(name).sequence, compare).await?;
        found.filter(|link| link.life == Some(id.0)).map(|link| link.before).ok_or_else(|| missing(after))
    }

    async fn check_not_dropped(&self, name: &str, id: StreamId, after: u64) -> Result<(), StoreError> {
        if after < self.cut_through(name, id).await? { Err(StoreError::Dropped) } else { Ok(()) }
    }

    async fn fill(&self, name: &str, page: &mut Page, tip: Place) -> Result<(), StoreError> {
        let mut walk = self.walk(name, page.place);
        let behind = tip.depth.saturating_sub(walk.place.depth);
        if behind > FEW_MESSAGES {
            self.fill_from_batch(&mut walk, page, behind as usize).await?;
            if !page.records.is_empty() {
                return Ok(());
            }
        }
        let mut steps = 0;
        while (page.records.is_empty() || steps < FEW_MESSAGES && page.bytes < PAGE_BYTES)
            && walk.place.sequence < tip.sequence
        {
            let link = match self.step(&mut walk).await? {
                Some(link) => link,
                // The leader that answered was behind, or else the log has lost its end.
                None => {
                    self.tip(name).await?;
                    self.step(&mut walk).await?.ok_or_else(|| missing(page.place.head))?
                }
            };
            self.take(page, link, walk.place).await?;
            steps += 1;
        }
        Ok(())
    }

    async fn fill_from_batch(&self, walk: &mut Walk, page: &mut Page, most: usize) -> Result<(), StoreError> {
        for (sequence, message) in self.records.batch(&walk.subject, walk.seen, most).await {
            match walk.meet(sequence, &message.payload) {
                Ok(None) => {}
                Ok(Some(link)) if link.before == page.place && page.bytes < PAGE_BYTES => {
                    self.take(page, link, walk.place).await?
                }
                // Only the leader is believed about damage, so it is asked from here on.
                _ => break,
            }
        }
        (walk.place, walk.seen) = (page.place, page.place.sequence);
        Ok(())
    }

    /// Adds the records of a message that counts, and that leads to `place`.
    async fn take(&self, page: &mut Page, link: Link, place: Place) -> Result<(), StoreError> {
        let gap = missing(page.place.head.max(page.after));
        if link.before != page.place || link.life != Some(page.id.0) {
            return Err(gap);
        }
        if place.head > page.after {
            let content = self.objects.unwrap(link.parcel).await?;
            let records = postcard::from_bytes::<Vec<&Bytes>>(&content).ok();
            let records = records.filter(|records| records.len() as u64 == link.records).ok_or(gap)?;
            let known = page.after.saturating_sub(link.before.head) as usize;
            page.records.extend(records[known..].iter().map(|record| Payload::from(&record[..])));
            page.bytes += content.len();
        }
        page.place = place;
        Ok(())
    }
}

fn missing(after: u64) -> StoreError {
    StoreError::Damaged(format!("record {} is missing", after + 1))
}
