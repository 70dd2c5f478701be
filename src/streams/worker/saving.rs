//! Saving a stream's snapshot, and dropping the history that it need not keep.

use super::Worker;
use super::life::{Life, Live};
use crate::streams::{StreamError, blocking};
use std::sync::Arc;

/// A cut costs a synced snapshot, so it waits until there is this part of `history.keep` to drop.
const SLACK: u64 = 8;

impl Worker {
    pub(super) fn is_save_due(&self) -> bool {
        matches!(&self.life, Life::Live(live) if live.saver.is_due(&live.state))
    }

    /// Waits until nothing is unsaved.
    pub(super) async fn save_all(&mut self) {
        if self.live().is_ok_and(|live| live.saver.unsaved(&live.state) > 0) {
            self.save().await;
        }
        self.settle().await;
    }

    /// Waits until no snapshot is being written.
    pub(super) async fn settle(&mut self) {
        if let Ok(live) = self.live() {
            live.saver.settle().await;
        }
    }

    pub(super) async fn save(&mut self) {
        self.settle().await;
        let Ok(state) = self.state() else { return };
        let snapshot = blocking(true, || state.snapshot());
        if let Some(snapshot) = &snapshot
            && let Err(error) = self.cut(snapshot).await
        {
            tracing::warn!(stream = %self.name, %error, "old history could not be dropped, and stays for now");
        }
        if let Life::Live(live) = &mut self.life {
            live.saver.save(&self.shared, live.id, live.state.effort, snapshot);
        }
    }

    async fn cut(&mut self, snapshot: &[u8]) -> Result<(), StreamError> {
        let is_being_read = Arc::strong_count(&self.pin) > 1;
        let Some(seq) = self.live()?.needless_through().filter(|_| !is_being_read) else { return Ok(()) };
        let log = self.log()?;
        let start = log.start_by(seq).await?;
        if start.seq > self.live()?.dropped {
            log.store.cut(log.id, (&start).into(), snapshot.into()).await?;
            self.live()?.dropped = start.seq;
            self.shared.metrics.cuts.inc();
            self.publish();
        }
        Ok(())
    }
}

impl Live {
    /// The last observation that need not be kept, if there are enough such.
    pub fn needless_through(&self) -> Option<u64> {
        let keep = self.state.settings.history.keep?.get();
        self.state.seq.checked_sub(keep).filter(|&seq| seq > self.dropped + keep / SLACK)
    }
}
