//! Saving a stream's snapshot, and dropping the history that it need not keep.

use super::Worker;
use super::life::{Life, Live};
use crate::streams::{StreamError, blocking, record};
use std::sync::Arc;

/// A cut costs a synced snapshot, so it waits until there is this part of `history.keep` to drop.
const SLACK: u64 = 8;

impl Worker {
    pub(super) fn is_save_due(&self) -> bool {
        let Life::Live(live) = &self.life else { return false };
        live.saver.is_due(&live.state) || live.is_cut_put_off && !self.is_being_read()
    }

    /// Waits until nothing is unsaved.
    pub(super) async fn save_all(&mut self) {
        if self.live().is_ok_and(|live| live.saver.unsaved(&live.state) > 0) {
            let shared = self.shared.clone();
            let _turn = shared.saves.acquire().await;
            self.save().await;
            return self.settle().await;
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

    /// Drops what need not be kept, or else replaces a kept snapshot that is stale.
    async fn cut(&mut self, snapshot: &[u8]) -> Result<(), StreamError> {
        let (is_being_read, live) = (self.is_being_read(), self.live()?);
        let needless = live.needless_through();
        live.is_cut_put_off = needless.is_some() && is_being_read;
        let (needless, is_stale) = (needless.filter(|_| !is_being_read), live.is_kept_stale && live.dropped > 0);
        if needless.is_none() && !is_stale {
            return Ok(());
        }
        let log = self.log()?;
        // Another process may have lifted the limit, or kept a later snapshot.
        if log.store.find(self.name.as_str()).await?.is_none_or(|found| (found.id, found.head) != (log.id, log.head)) {
            return Ok(());
        }
        let stored = log.start().await?;
        let dropped_before = stored.seq;
        let start = log.advance(stored, needless.unwrap_or(0), &self.state()?.settings).await?;
        if start.seq > dropped_before || is_stale {
            log.store.cut(log.id, record::encode_cut(&start), snapshot.into()).await?;
        }
        self.shared.metrics.cuts.inc_by((start.seq > dropped_before).into());
        let live = self.live()?;
        (live.dropped, live.is_kept_stale) = (start.seq, false);
        self.publish();
        Ok(())
    }

    /// For when the kept snapshot is damaged. The stream's own still has what was learned.
    pub(super) async fn keep_anew(&mut self) -> Result<(), StreamError> {
        self.live()?.is_kept_stale = true;
        self.save().await;
        Ok(())
    }

    fn is_being_read(&self) -> bool {
        Arc::strong_count(&self.pin) > 1
    }
}

impl Live {
    /// The last observation that need not be kept, if there are enough such.
    pub fn needless_through(&self) -> Option<u64> {
        let keep = self.state.settings.history.keep?.get();
        self.state.seq.checked_sub(keep).filter(|&seq| seq > self.dropped + keep / SLACK)
    }
}
