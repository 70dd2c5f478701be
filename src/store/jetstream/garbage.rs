//! Collecting what interrupted deletions and uploads have left, here and in NATS. Any node may do so at any time.

use super::cuts::Cuts;
use super::objects::Objects;
use super::snapshot_cache::SnapshotCache;
use super::subjects::{StreamList, Subjects};
use crate::store::StoreError;
use std::sync::Arc;
use std::time::Duration;

/// A node that has just started has streams to load first.
const FIRST_DELAY: Duration = Duration::from_secs(60);

pub struct GarbageCollector {
    pub subjects: Arc<Subjects>,
    pub cuts: Arc<Cuts>,
    pub objects: Arc<Objects>,
    pub snapshots: Arc<SnapshotCache>,
    /// The time between passes. Anything younger is kept, as it may be part of a write under way.
    pub period: Duration,
}

impl GarbageCollector {
    pub async fn run(self) {
        tokio::time::sleep(self.period.min(FIRST_DELAY)).await;
        loop {
            if let Err(error) = self.collect().await {
                tracing::warn!(%error, "the remaining data of deleted streams could not be erased this time");
            }
            tokio::time::sleep(self.period).await;
        }
    }

    async fn collect(&self) -> Result<(), StoreError> {
        // Listing also updates the known ids, and so tells which of this node's snapshots belong to no stream.
        let StreamList { listings, damaged } = self.subjects.list().await?;
        if damaged.is_empty() {
            self.snapshots.retain(self.subjects.known().ids()).await;
        }
        self.subjects.collect_garbage(&listings.into_iter().map(|listing| listing.name).collect()).await?;
        self.cuts.collect_garbage(self.period).await?;
        self.objects.collect_garbage(self.period, &self.subjects).await
    }
}
