//! Putting the streams of a backup into a store, of either kind.

use super::archive::{ArchiveError, Item, Items};
use super::log::Start;
use super::record;
use super::state::SnapshotHeader;
use crate::store::{Cut, Payload, Store, StoreError, StreamId};
use serde_bytes::ByteBuf;
use std::collections::HashSet;
use std::io::Read;

/// While a restore is under way, the store has a stream of this name, which no user's can have. It lists the others.
pub const MARKER: &str = "~restoring";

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

/// Restores the streams of these names, having first deleted those of a restore that was broken off. It blocks to read
/// the file.
pub async fn restore(file: impl Read, names: &[String], store: &dyn Store) -> Result<(), RestoreError> {
    undo_unfinished(store).await?;
    let wanted: HashSet<_> = names.iter().collect();
    if let Some(taken) = store.list().await?.into_iter().find(|listing| wanted.contains(&listing.name)) {
        return Err(RestoreError::Taken(taken.name));
    }
    let marker = store.create(MARKER, vec![names.join(" ").as_bytes().into()]).await?;
    let (mut items, mut underway) = (Items::open(file)?, None::<Underway>);
    while let Some(item) = items.next()? {
        match (item, &mut underway) {
            (Item::Stream { name, cut }, _) => {
                finish(underway.take(), store).await?;
                if wanted.contains(&name) {
                    underway = Some(begin(&name, cut, store).await?);
                }
            }
            (Item::Records(records), Some(Underway { id, head, .. })) => {
                store.append(*id, *head, records.iter().map(|record| Payload::from(&record[..])).collect()).await?;
                *head += records.len() as u64;
            }
            _ => {}
        }
    }
    finish(underway, store).await?;
    Ok(store.delete(marker).await?)
}

async fn undo_unfinished(store: &dyn Store) -> Result<(), StoreError> {
    let Some(marker) = store.find(MARKER).await? else { return Ok(()) };
    let names = store.read(marker.id, 0).await?.concat();
    for name in String::from_utf8_lossy(&names).split_whitespace() {
        if let Some(partial) = store.find(name).await? {
            store.delete(partial.id).await?;
        }
    }
    store.delete(marker.id).await
}

/// Records are numbered from 1 again, so those that were dropped become two: one to cut off, and one so that the
/// log is never empty.
async fn begin(name: &str, cut: Option<(u64, ByteBuf, ByteBuf)>, store: &dyn Store) -> Result<Underway, StoreError> {
    let Some((through, preface, snapshot)) = cut else {
        return Ok(Underway { id: store.create(name, Vec::new()).await?, head: 0, cut: None });
    };
    let start = Start::of(&Cut { through, preface: preface[..].into() })?;
    let id = store.create(name, vec![record::encode_settings(&start.settings); 2]).await?;
    let snapshot = SnapshotHeader::renumbered(&snapshot, through, 2).unwrap_or_default();
    Ok(Underway { id, head: 2, cut: Some((Start { head: 1, ..start }.to_cut(), snapshot)) })
}

async fn finish(underway: Option<Underway>, store: &dyn Store) -> Result<(), StoreError> {
    let Some(Underway { id, head, cut: Some((cut, mut snapshot)) }) = underway else { return Ok(()) };
    // It has seen records that damage kept out of the backup.
    if SnapshotHeader::head_of(&snapshot).is_some_and(|seen| seen > head) {
        snapshot.clear();
    }
    store.cut(id, cut, snapshot).await
}
