//! Getting a stream's state from its snapshots and its log.

use super::blocking::blocking;
use super::error::StreamError;
use super::log::{Log, Start};
use super::peers::Peers;
use super::record;
use super::state::{SnapshotHeader, State};
use crate::model::{Model, Settings};
use crate::snapshot::SnapshotError;
use crate::store::StoreError;
use tokio_util::sync::CancellationToken;

pub struct Replay<'a> {
    pub log: Log,
    pub start: Start,
    stop: &'a CancellationToken,
}

/// A state at the log's head or later.
pub struct Resumed {
    pub state: State,
    /// The part of its effort that needed no replay.
    pub saved_effort: u64,
}

impl<'a> Replay<'a> {
    pub async fn new(log: Log, stop: &'a CancellationToken) -> Result<Self, StreamError> {
        Ok(Self { start: log.start().await?, log, stop })
    }

    /// Parts of what it gives may be outdated.
    pub async fn load(&self, peers: &Peers) -> Result<Resumed, StreamError> {
        let Log { store, id, head, .. } = &self.log;
        let own = store.load_snapshot(*id).await;
        let own_head = own.as_deref().and_then(SnapshotHeader::head_of);
        self.check_tail(own_head, *head, "snapshots")?;
        let resumed = self.resume(own.and_then(|own| blocking(true, || State::restore(&own)).ok())).await?;
        // The kept snapshot may have been rebuilt since, from history that is now gone.
        let is_final = |resumed: &Resumed| !resumed.state.model().is_ok_and(Model::is_outdated);
        if self.start.head > 0 && !resumed.as_ref().is_some_and(is_final) {
            let kept = store.kept_snapshot(*id).await?.unwrap_or_default();
            let kept_head = SnapshotHeader::head_of(&kept);
            self.check_tail(kept_head, peers.head(*head, kept_head.unwrap_or(0)), "kept")?;
            let is_own_unfit = resumed.as_ref().is_none_or(|resumed| resumed.state.has_conflict());
            if kept_head.is_some() && (is_own_unfit || kept_head >= own_head) {
                drop(resumed);
                return self.load_kept(Some(&kept)).await;
            } else if resumed.is_none() {
                return self.load_kept(None).await;
            }
        }
        if let Some(resumed) = resumed { Ok(resumed) } else { self.relearn().await }
    }

    /// Applies the log's records after the state's. See [`State::apply`] for `last`. `note` is called after each.
    pub async fn read_on(
        &self,
        state: &mut State,
        last: Option<&Settings>,
        note: impl Fn(&State),
    ) -> Result<(), StreamError> {
        let mut pages = self.log.pages(state.head);
        while let Some(page) = pages.next().await? {
            let apply = |payload: &_| {
                if self.stop.is_cancelled() {
                    return Err(StreamError::Closing);
                }
                state.apply(record::decode(payload)?, last);
                note(state);
                Ok(())
            };
            blocking(true, || page.iter().map(AsRef::as_ref).try_for_each(apply))?;
        }
        Ok(())
    }

    /// Nothing else has what a kept snapshot has, so one that cannot be read is not passed over.
    async fn load_kept(&self, kept: Option<&[u8]>) -> Result<Resumed, StreamError> {
        let state = match kept.map(|kept| blocking(true, || State::restore(kept))).transpose() {
            Err(SnapshotError::Obsolete) => None,
            state => state.map_err(|error| {
                StoreError::Damaged(format!("what was learned from dropped history cannot be read: {error}"))
            })?,
        };
        if let Some(resumed) = self.resume(state).await? {
            return Ok(resumed);
        }
        tracing::warn!(from = self.start.seq + 1, "a stream with a limit on history relearns from what is left");
        self.relearn().await
    }

    /// None if there is no state, or it is older than the log.
    async fn resume(&self, state: Option<State>) -> Result<Option<Resumed>, StreamError> {
        let Some(mut state) = state.filter(|state| state.head >= self.start.head) else { return Ok(None) };
        let saved_effort = state.effort;
        self.read_on(&mut state, None, |_| ()).await?;
        Ok(Some(Resumed { state, saved_effort }))
    }

    async fn relearn(&self) -> Result<Resumed, StreamError> {
        let last = self.log.last_settings(&self.start).await?;
        let mut state = State::new(&self.start, &last);
        self.read_on(&mut state, Some(&last), |_| ()).await?;
        Ok(Resumed { state, saved_effort: 0 })
    }

    /// SQLite drops a damaged tail of its write-ahead log without a word. This is how that shows.
    fn check_tail(&self, seen: Option<u64>, head: u64, folder: &str) -> Result<(), StoreError> {
        let Some(seen) = seen.filter(|&seen| seen > head) else { return Ok(()) };
        Err(StoreError::Damaged(format!(
            "it ends at record {head}, but the snapshot has seen record {seen}; restore a backup, or accept the loss by \
             deleting {folder}/{:016x}.snapshot",
            self.log.id.0
        )))
    }
}
