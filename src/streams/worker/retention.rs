//! Dropping the history that a stream need not keep.

use crate::store::StoreError;
use crate::streams::log::Log;
use crate::streams::name::StreamName;
use crate::streams::state::State;

/// A cut costs a synced snapshot, so it waits until there is this part of `history.keep` to drop.
const SLACK: u64 = 8;

#[derive(Default)]
pub struct Retention {
    /// How many observations the log no longer has.
    pub dropped: u64,
    /// Whether a cut waits for readers of the log to finish.
    pub is_put_off: bool,
    /// Whether the snapshot that was kept with the last cut is not what the state came from.
    pub is_kept_stale: bool,
}

impl Retention {
    /// The last observation that need not be kept, if there are enough such.
    pub fn needless_through(&self, state: &State) -> Option<u64> {
        let keep = state.settings.history.keep?.get();
        state.seq.checked_sub(keep).filter(|&seq| seq > self.dropped + keep / SLACK)
    }

    /// Drops what need not be kept, or else replaces a kept snapshot that is stale. Says whether it dropped anything.
    pub async fn cut(
        &mut self,
        name: &StreamName,
        log: Log,
        state: &State,
        snapshot: &[u8],
        must_wait: bool,
    ) -> Result<bool, StoreError> {
        let needless = self.needless_through(state);
        self.is_put_off = needless.is_some() && must_wait;
        let (needless, is_stale) = (needless.filter(|_| !must_wait), self.is_kept_stale && self.dropped > 0);
        if needless.is_none() && !is_stale {
            return Ok(false);
        }
        // Another process may have lifted the limit, or kept a later snapshot.
        if log.store.find(name.as_str()).await?.is_none_or(|found| (found.id, found.head) != (log.id, log.head)) {
            return Ok(false);
        }
        let stored = log.start().await?;
        let dropped_before = stored.seq;
        let start = log.advance(stored, needless.unwrap_or(0), &state.settings).await?;
        if start.seq > dropped_before || is_stale {
            log.store.cut(log.id, start.to_cut(), snapshot.into()).await?;
        }
        (self.dropped, self.is_kept_stale) = (start.seq, false);
        Ok(start.seq > dropped_before)
    }
}
