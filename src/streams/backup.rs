//! Copying all streams out of a running service. Each is whole as of some moment during the copy.

use super::archive::{self, Item};
use super::log::Pages;
use super::state::SnapshotHeader;
use super::{blocking::blocking, error::StreamError, name::StreamName, registry::Streams};
use crate::store::{Cut, FORMAT, StoreError};

/// A backup under way. It wakes no stream and holds up none.
pub struct Backup {
    streams: Streams,
    waiting: std::vec::IntoIter<StreamName>,
    /// With the damage that the stream is known to have.
    copying: Option<(Pages, Option<StreamError>)>,
    stage: Stage,
}

enum Stage {
    New,
    Begun,
    Ended,
}

impl Backup {
    /// Begins a backup of all streams.
    pub async fn of(streams: &Streams) -> Result<Self, StreamError> {
        let waiting = streams.names().await?.into_iter();
        Ok(Self { streams: streams.clone(), waiting, copying: None, stage: Stage::New })
    }

    /// The next bytes of the file; none after the last.
    pub async fn next_chunk(&mut self) -> Result<Option<Vec<u8>>, StreamError> {
        let item = match std::mem::replace(&mut self.stage, Stage::Begun) {
            Stage::New => Item::Format(FORMAT),
            Stage::Begun => self.next_item().await?,
            Stage::Ended => return Ok(None),
        };
        if matches!(item, Item::End) {
            self.stage = Stage::Ended;
        }
        Ok(Some(blocking(true, || archive::pack(&item))))
    }

    /// One stream's damage or deletion must not cost the others their backup.
    async fn next_item(&mut self) -> Result<Item, StreamError> {
        if let Some((mut pages, damage)) = self.copying.take() {
            match pages.next().await {
                Ok(Some(page)) => {
                    self.copying = Some((pages, damage));
                    return Ok(Item::Records(page.iter().map(|payload| payload.to_vec().into()).collect()));
                }
                Ok(None) if let Some(damage) = damage => return Ok(Item::Damage(damage.to_string())),
                Ok(None) => {}
                Err(StoreError::Gone) => return Ok(Item::Withdrawn),
                Err(damage @ StoreError::Damaged(_)) => return Ok(Item::Damage(damage.to_string())),
                Err(error) => return Err(error.into()),
            }
        }
        while let Some(name) = self.waiting.next() {
            match self.begin(&name).await {
                Err(StreamError::NotFound | StreamError::Store(StoreError::Gone)) => {}
                Err(StreamError::Store(damage @ StoreError::Damaged(_))) => {
                    return Ok(Item::Lost { name: name.to_string(), damage: damage.to_string() });
                }
                outcome => return outcome,
            }
        }
        Ok(Item::End)
    }

    async fn begin(&mut self, name: &StreamName) -> Result<Item, StreamError> {
        let (mut log, fault) = self.streams.find(name)?.log().await?;
        // A log that has lost its tail reads without an error.
        let mut damage = fault.filter(|fault| matches!(fault, StreamError::Store(StoreError::Damaged(_))));
        let (mut after, mut cut) = (0, None);
        if let Some(Cut { through, preface }) = log.store.last_cut(log.id).await? {
            let snapshot = log.store.kept_snapshot(log.id).await?.unwrap_or_default();
            match SnapshotHeader::head_of(&snapshot) {
                // It may have been replaced since the head was read.
                Some(seen) => log.head = log.head.max(seen),
                None => {
                    damage = Some(StoreError::Damaged("what it learned from dropped history is lost".into()).into())
                }
            }
            (after, cut) = (through, Some((through, preface.to_vec().into(), snapshot.into())));
        }
        self.copying = Some((log.pages(after), damage));
        Ok(Item::Stream { name: name.to_string(), cut })
    }
}
