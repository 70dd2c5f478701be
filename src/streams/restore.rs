//! Putting the streams of a backup into a store, of either kind.

use super::archive::{ArchiveError, Item, Items};
use super::log::Start;
use super::record;
use super::state::Stamp;
use crate::store::{Cut, Payload, Store, StoreError, StreamId};
use serde_bytes::ByteBuf;
use std::io::Read;

/// Why a backup was not restored.
#[derive(Debug, thiserror::Error)]
pub enum RestoreError {
    /// The file is at fault.
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    /// The store has a stream that the backup has too.
    #[error("there is a stream {0} already; delete it, restore into an empty folder, or choose others with --stream")]
    Taken(String),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// A stream that is being put back.
struct Underway {
    id: StreamId,
    head: u64,
    cut: Option<(Cut, Vec<u8>)>,
}

/// Restores the streams of these names. If it fails, it deletes those that it has made. It blocks to read the file.
pub async fn restore(file: impl Read, names: &[String], store: &dyn Store) -> Result<(), RestoreError> {
    let names: std::collections::HashSet<_> = names.iter().collect();
    if let Some(taken) = store.list().await?.into_iter().find(|listing| names.contains(&listing.name)) {
        return Err(RestoreError::Taken(taken.name));
    }
    let mut made = Vec::new();
    let copy = async {
        let (mut items, mut underway) = (Items::open(file)?, None::<Underway>);
        while let Some(item) = items.next()? {
            match (item, &mut underway) {
                (Item::Stream { name, cut }, _) => {
                    finish(underway.take(), store).await?;
                    if names.contains(&name) {
                        made.push(underway.insert(begin(&name, cut, store).await?).id);
                    }
                }
                (Item::Records(records), Some(Underway { id, head, .. })) => {
                    let payloads: Vec<_> = records.iter().map(|record| Payload::from(&record[..])).collect();
                    store.append(*id, *head, payloads).await?;
                    *head += records.len() as u64;
                }
                _ => {}
            }
        }
        Ok(finish(underway, store).await?)
    };
    let outcome = copy.await;
    for id in made.into_iter().filter(|_| outcome.is_err()) {
        let _ = store.delete(id).await;
    }
    outcome
}

/// Records are numbered from 1 again, so all that were dropped become one.
async fn begin(name: &str, cut: Option<(u64, ByteBuf, ByteBuf)>, store: &dyn Store) -> Result<Underway, StoreError> {
    let Some((through, preface, snapshot)) = cut else {
        return Ok(Underway { id: store.create(name, Vec::new()).await?, head: 0, cut: None });
    };
    let start = Start::try_from(&Cut { through, preface: preface[..].into() })?;
    let id = store.create(name, vec![record::encode_settings(&start.settings)]).await?;
    let snapshot = Stamp::moved_back(&snapshot, through.saturating_sub(1)).unwrap_or_default();
    Ok(Underway { id, head: 1, cut: Some(((&Start { head: 1, ..start }).into(), snapshot)) })
}

async fn finish(underway: Option<Underway>, store: &dyn Store) -> Result<(), StoreError> {
    let Some(Underway { id, head, cut: Some((cut, mut snapshot)) }) = underway else { return Ok(()) };
    // It has seen records that damage kept out of the backup.
    if Stamp::head_of(&snapshot).is_some_and(|seen| seen > head) {
        snapshot.clear();
    }
    store.cut(id, cut, snapshot).await
}
