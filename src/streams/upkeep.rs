//! Looking, in the background, for what no request would come upon.

use super::entries::Entries;
use super::error::StreamError;
use super::stream::Stream;
use crate::store::StoreError;
use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::time::sleep;

const MINUTE: Duration = Duration::from_secs(60);
/// The check for damage rests this many times as long as it reads, to leave the store to the writers.
const REST: u32 = 9;

/// Runs for as long as the service does. A cluster's servers look after their own data.
pub async fn run(entries: Arc<Entries>) {
    if entries.context.peers.may_have_written() { sweep_deleted(entries).await } else { verify_logs(entries).await }
}

/// Reads all logs again and again. Nothing else reads the records that a snapshot covers, until they are needed.
async fn verify_logs(entries: Arc<Entries>) {
    let every = entries.context.options.verify_every;
    sleep(every.min(MINUTE)).await;
    loop {
        for stream in entries.names().iter().filter_map(|name| entries.hold(name).map(Stream)) {
            // Any other error means that the stream has gone or is busy, and it is read next time.
            let _ = verify(&stream).await;
        }
        entries.context.metrics.verifications.inc();
        sleep(every).await;
    }
}

async fn verify(stream: &Stream) -> Result<(), StreamError> {
    let (log, _) = stream.log().await?;
    let read_all = async {
        let (mut pages, mut began) = (log.pages(log.start().await?.head), Instant::now());
        while pages.next().await?.is_some() {
            sleep(began.elapsed() * REST).await;
            began = Instant::now();
        }
        Ok(())
    };
    match read_all.await {
        Err(damage @ StoreError::Damaged(_)) => stream.report(log.id, damage).await,
        Err(error) => Err(error.into()),
        Ok(()) if log.start().await?.head > 0 && log.store.kept_snapshot(log.id).await?.is_none() => {
            stream.replace_kept().await
        }
        Ok(()) => Ok(()),
    }
}

/// Lets go of the streams that another process has deleted.
async fn sweep_deleted(entries: Arc<Entries>) {
    loop {
        sleep(MINUTE).await;
        let Ok(listings) = entries.context.store.list().await else { continue };
        let stored: HashSet<_> = listings.iter().map(|listing| listing.id).collect();
        for (name, id) in entries.collect(|entry| Some((entry.name.clone(), entry.status.published(|it| it.id)??))) {
            if let Some(stream) = entries.hold(&name).filter(|_| !stored.contains(&id)).map(Stream) {
                let _ = stream.log().await;
            }
        }
    }
}
