//! Getting a stream's state from its snapshots and its log.

use super::log::{Log, Start};
use super::record;
use super::state::{Stamp, State};
use super::{StreamError, blocking};
use crate::model::Settings;
use crate::store::StoreError;
use tokio_util::sync::CancellationToken;

pub struct Replay<'a> {
    pub log: Log,
    pub start: Start,
    closing: &'a CancellationToken,
}

impl<'a> Replay<'a> {
    pub async fn new(log: Log, closing: &'a CancellationToken) -> Result<Self, StreamError> {
        Ok(Self { start: log.start().await?, log, closing })
    }

    /// The state at the log's head or later, and the `effort` that needed no replay.
    pub async fn load(&self) -> Result<(State, u64), StreamError> {
        let Log { store, id, .. } = &self.log;
        let own = store.load_snapshot(*id).await;
        self.check_tail(own.as_deref(), "snapshots")?;
        if let Some(resumed) = self.resume(own).await? {
            return Ok(resumed);
        }
        if self.start.head > 0 {
            let kept = store.kept_snapshot(*id).await?;
            // Another process may have kept it since the head was read.
            self.check_tail(kept.as_deref().filter(|_| !store.is_shared()), "kept")?;
            if let Some(resumed) = self.resume(kept).await? {
                return Ok(resumed);
            }
            tracing::warn!(from = self.start.seq + 1, "a stream with a limit on history relearns from what is left");
        }
        Ok((self.relearn(self.log.last_settings(&self.start).await?).await?, 0))
    }

    /// Learns the whole log with these settings, where they are of the kind that applies to all history.
    pub async fn relearn(&self, settings: Settings) -> Result<State, StreamError> {
        let mut state = State::new(&self.start, settings);
        self.read_on(&mut state).await?;
        Ok(state)
    }

    /// SQLite drops a damaged tail of its write-ahead log without a word. This is how that shows.
    fn check_tail(&self, snapshot: Option<&[u8]>, folder: &str) -> Result<(), StoreError> {
        let Log { id, head, .. } = self.log;
        let Some(seen) = snapshot.and_then(Stamp::head_of).filter(|&seen| seen > head) else { return Ok(()) };
        Err(StoreError::Damaged(format!(
            "it ends at record {head}, but the snapshot has seen record {seen}; restore a backup, or accept the loss by \
             deleting {folder}/{:016x}.snapshot",
            id.0
        )))
    }

    /// None if the snapshot is of no use: it is of another revision, or of other settings, or older than the log.
    async fn resume(&self, snapshot: Option<Vec<u8>>) -> Result<Option<(State, u64)>, StreamError> {
        let restored = snapshot.and_then(|snapshot| blocking(true, || State::restore(&snapshot)));
        let Some(mut state) = restored.filter(|state| state.head >= self.start.head) else { return Ok(None) };
        let saved_effort = state.effort;
        self.read_on(&mut state).await?;
        Ok((state.model().is_err() || state.suits(&state.settings)).then_some((state, saved_effort)))
    }

    async fn read_on(&self, state: &mut State) -> Result<(), StreamError> {
        let mut pages = self.log.pages(state.head);
        while let Some(page) = pages.next().await? {
            if self.closing.is_cancelled() {
                return Err(StreamError::Closing);
            }
            blocking(true, || page.iter().try_for_each(|payload| record::decode(payload).map(|it| state.apply(it))))?;
        }
        Ok(())
    }
}
