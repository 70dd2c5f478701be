//! Reading a stream's records back.

use super::cuts::Cuts;
use super::entry::{Entry, Position};
use super::nats_stream::Fetched;
use super::objects::Objects;
use super::subjects::{Subjects, missing_record};
use crate::store::{Payload, StoreError, StreamId};
use serde_bytes::Bytes;
use std::sync::Arc;

/// Up to so many messages are asked for one by one, which is quicker than setting up a batch.
const FEW_MESSAGES: u64 = 16;
/// A page takes no more messages once its records are this large.
const PAGE_BYTES: usize = 8 << 20;

pub struct Reader {
    subjects: Arc<Subjects>,
    cuts: Arc<Cuts>,
    objects: Arc<Objects>,
}

/// The records after `after`, as far as they have been read.
struct Page {
    id: StreamId,
    after: u64,
    /// Where the messages that have been taken end.
    position: Position,
    records: Vec<Payload>,
    bytes: usize,
}

impl Reader {
    pub fn new(subjects: Arc<Subjects>, cuts: Arc<Cuts>, objects: Arc<Objects>) -> Self {
        Self { subjects, cuts, objects }
    }

    pub async fn read(&self, id: StreamId, after: u64) -> Result<Vec<Payload>, StoreError> {
        let name = self.subjects.known().name(id)?;
        let mut latest = self.subjects.known().latest(&name);
        if after >= latest.head {
            latest = self.subjects.latest_of(&name, id).await?;
        }
        if after >= latest.head {
            return Ok(Vec::new());
        }
        let outcome = async {
            let position = match self.subjects.known().take_bookmark(&name, id, after) {
                Some(position) => position,
                None => {
                    self.check_not_dropped(&name, id, after).await?;
                    self.subjects.position_before(&name, id, after).await?
                }
            };
            let mut page = Page { id, after, position, records: Vec::new(), bytes: 0 };
            let filled = self.fill(&name, &mut page, latest).await;
            // The records before an error are returned, and the next call gets the error.
            if page.records.is_empty() {
                return filled.and(Err(missing_record(after)));
            }
            self.subjects.known().bookmark(&name, page.position);
            Ok(page.records)
        };
        let outcome = outcome.await;
        if matches!(outcome, Err(StoreError::Damaged(_))) {
            // Another node may have removed on purpose what is missing.
            self.subjects.latest_of(&name, id).await?;
            self.check_not_dropped(&name, id, after).await?;
        }
        outcome
    }

    async fn check_not_dropped(&self, name: &str, id: StreamId, after: u64) -> Result<(), StoreError> {
        if after < self.cuts.through(name, id).await? { Err(StoreError::Dropped) } else { Ok(()) }
    }

    async fn fill(&self, name: &str, page: &mut Page, latest: Position) -> Result<(), StoreError> {
        let behind = latest.depth.saturating_sub(page.position.depth);
        if behind > FEW_MESSAGES {
            self.fill_from_batch(name, page, behind as usize).await?;
            if !page.records.is_empty() {
                return Ok(());
            }
        }
        let mut cursor = self.subjects.cursor(name, page.position);
        let mut steps = 0;
        while (page.records.is_empty() || steps < FEW_MESSAGES && page.bytes < PAGE_BYTES)
            && cursor.position().sequence < latest.sequence
        {
            let entry = match cursor.next().await? {
                Some(entry) => entry,
                // The leader that answered was behind, or else the log has lost its end.
                None => {
                    self.subjects.latest(name).await?;
                    cursor.next().await?.ok_or_else(|| missing_record(page.position.head))?
                }
            };
            self.add_to_page(page, entry, cursor.position()).await?;
            steps += 1;
        }
        Ok(())
    }

    async fn fill_from_batch(&self, name: &str, page: &mut Page, most: usize) -> Result<(), StoreError> {
        let mut cursor = self.subjects.cursor(name, page.position);
        for Fetched { sequence, message } in cursor.fetch(most).await {
            match cursor.accept(sequence, &message.payload) {
                Ok(None) => {}
                Ok(Some(entry)) if entry.before == page.position && page.bytes < PAGE_BYTES => {
                    self.add_to_page(page, entry, cursor.position()).await?
                }
                // Only the leader is trusted about damage, so it is asked from here on.
                _ => break,
            }
        }
        Ok(())
    }

    /// Adds the records of a valid message, which leads to `position`.
    async fn add_to_page(&self, page: &mut Page, entry: Entry, position: Position) -> Result<(), StoreError> {
        let gap = missing_record(page.position.head.max(page.after));
        if entry.before != page.position || entry.stream_id != Some(page.id.0) {
            return Err(gap);
        }
        if position.head > page.after {
            let content = self.objects.load(entry.blob).await?;
            let records = postcard::from_bytes::<Vec<&Bytes>>(&content).ok();
            let records = records.filter(|records| records.len() as u64 == entry.records).ok_or(gap)?;
            let known = page.after.saturating_sub(entry.before.head) as usize;
            page.records.extend(records[known..].iter().map(|record| Payload::from(&record[..])));
            page.bytes += content.len();
        }
        page.position = position;
        Ok(())
    }
}
