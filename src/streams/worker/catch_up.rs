//! Keeping up with a log that has moved without this worker: by another process, or by an append of unknown outcome.

use super::replica::Replica;
use crate::model::{Model, Settings};
use crate::store::{Listing, Payload, StoreError, StreamId};
use crate::streams::blocking::blocking;
use crate::streams::error::StreamError;
use crate::streams::log::Log;
use crate::streams::record::{self, Record};
use crate::streams::write::Write;

/// How often a change is tried against a log that others keep moving.
const ATTEMPTS: usize = 10;

/// After a change has failed: catches up if the log may have moved, and gives the error back unless the change is to be
/// tried again.
pub async fn recover(replica: &mut Replica, error: StreamError, attempts: &mut usize) -> Result<(), StreamError> {
    match error {
        StreamError::Store(StoreError::Conflict | StoreError::Gone) if *attempts < ATTEMPTS => {
            *attempts += 1;
            refresh_and_wake(replica).await
        }
        StreamError::Store(StoreError::OutcomeUnknown(_)) => {
            let _ = refresh(replica).await;
            Err(error)
        }
        _ => Err(error),
    }
}

pub async fn refresh_and_wake(replica: &mut Replica) -> Result<(), StreamError> {
    refresh(replica).await?;
    replica.wake().await
}

/// Takes in all that the store has under the stream's name. A stream that is not in memory is left asleep.
pub async fn refresh(replica: &mut Replica) -> Result<(), StreamError> {
    let found = replica.context.store.find(replica.name.as_str()).await?;
    if let Ok(Log { id, .. }) = replica.log()
        && found.as_ref().is_none_or(|found| found.id != id)
    {
        replica.vacate().await;
        let _ = replica.context.store.delete(id).await;
    }
    let Some(Listing { id, head, .. }) = found else { return Ok(()) };
    if replica.log().is_ok_and(|log| log.head >= head) {
        return Ok(());
    }
    if replica.is_vacant() && replica.subscribers.len() > 0 {
        replica.begin(id, &Settings::default());
        replica.begin_idle();
    }
    let has_followed = replica.loaded().is_ok() && {
        let outcome = follow(replica, head).await;
        replica.publish();
        match outcome {
            Err(StreamError::Store(StoreError::Dropped | StoreError::Damaged(_))) => false,
            outcome => outcome.map(|()| true)?,
        }
    };
    if !has_followed {
        reload_later(replica, id, head).await;
    }
    Ok(())
}

/// The subscribers are told that they have lagged.
pub async fn reload_later(replica: &mut Replica, id: StreamId, head: u64) {
    replica.subscribers.cut_off(&replica.context);
    replica.unload(id, head, false).await;
}

/// Learns the records up to `head` one by one, and pushes as if they had been written here.
async fn follow(replica: &mut Replica, head: u64) -> Result<(), StreamError> {
    let log = replica.log()?;
    let mut pages = Log { head, ..log.clone() }.pages(log.head);
    while let Some(page) = pages.next().await? {
        for run in page.chunk_by(|one, next| !record::holds_settings(one) && !record::holds_settings(next)) {
            match record::holds_settings(&run[0]) {
                true => follow_settings(replica, &run[0]).await?,
                false => blocking(true, || run.iter().try_for_each(|payload| follow_write(replica, payload)))?,
            }
        }
    }
    Ok(())
}

fn follow_write(replica: &mut Replica, payload: &Payload) -> Result<(), StreamError> {
    if let Record::Write(batch) = record::decode(payload)? {
        let schema = replica.state()?.schema_after(&batch.observations);
        replica.learn(&Write::stored(batch, payload.clone()), schema);
    }
    Ok(())
}

async fn follow_settings(replica: &mut Replica, payload: &Payload) -> Result<(), StreamError> {
    let loaded = replica.loaded_mut()?;
    let dropped = loaded.dropped().await?;
    loaded.state.apply(record::decode(payload)?, None);
    let model = loaded.state.model();
    // The process that changed them may have had more history. Loading takes what it learned from that.
    if dropped > 0 && model.as_deref().map_or(true, Model::is_outdated) {
        return Err(StoreError::Dropped.into());
    }
    if model.is_err() {
        loaded.rebuild_all();
    }
    replica.rebuild_if_outdated().await;
    Ok(())
}
