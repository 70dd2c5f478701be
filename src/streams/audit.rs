//! Looking, in the background, for what no request would come upon.

use super::{Stream, StreamError, StreamName, Streams};
use crate::store::StoreError;
use std::collections::HashSet;
use std::time::{Duration, Instant};
use tokio::time::sleep;

const MINUTE: Duration = Duration::from_secs(60);
/// The check for damage rests this many times as long as it reads, to leave the store to the writers.
const REST: u32 = 9;

/// Reads all logs again and again. Nothing else reads the records that a snapshot covers, until they are needed.
pub async fn verify_logs(streams: Streams) {
    let every = streams.0.shared.options.verify_every;
    streams.loaded().await;
    sleep(every.min(MINUTE)).await;
    loop {
        let names: Vec<StreamName> = streams.0.entries.iter().map(|entry| entry.name.clone()).collect();
        for stream in names.iter().filter_map(|name| streams.held(name)) {
            // Any other error means that the stream has gone or is busy, and it is read next time.
            let _ = verify(&stream).await;
        }
        streams.0.shared.metrics.verifications.inc();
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
            stream.keep_anew().await
        }
        Ok(()) => Ok(()),
    }
}

/// Lets go of the streams that another process has deleted.
pub async fn sweep_deleted(streams: Streams) {
    loop {
        sleep(MINUTE).await;
        let Ok(listings) = streams.0.shared.store.list().await else { continue };
        let stored: HashSet<_> = listings.iter().map(|listing| listing.id).collect();
        for (name, summary) in streams.summaries() {
            if let Some(stream) = streams.held(&name).filter(|_| summary.id.is_some_and(|id| !stored.contains(&id))) {
                let _ = stream.log().await;
            }
        }
    }
}
