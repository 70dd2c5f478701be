//! Getting a stream's state from its snapshot and its log.

use super::record::{self, Record};
use super::state::State;
use super::{Shared, StreamError, blocking};
use crate::model::Settings;
use crate::store::{Payload, StoreError, StreamId};

pub struct Replay<'a> {
    pub shared: &'a Shared,
    pub id: StreamId,
}

impl Replay<'_> {
    /// The present state of a stream whose log ends at `head`, and the `seq` that its snapshot covers.
    pub async fn load(&self, head: u64) -> Result<(State, u64), StreamError> {
        let snapshot = self.shared.store.load_snapshot(self.id).await;
        match snapshot.and_then(|snapshot| blocking(true, || State::restore(&snapshot))) {
            // SQLite drops a damaged tail of its write-ahead log without a word. This is how that shows.
            Some((stamp, _)) if stamp.head > head => Err(StoreError::Damaged(format!(
                "it ends at record {head}, but the snapshot has seen record {}; restore a backup, or accept the loss by \
                 deleting snapshots/{:016x}.snapshot",
                stamp.head, self.id.0
            ))
            .into()),
            Some((_, Some(mut state))) => {
                let saved_seq = state.seq;
                self.read_on(&mut state).await?;
                if state.must_relearn() { Ok((self.relearn().await?, 0)) } else { Ok((state, saved_seq)) }
            }
            _ => Ok((self.relearn().await?, 0)),
        }
    }

    /// Applies the records that the state has not seen.
    pub async fn read_on(&self, state: &mut State) -> Result<(), StreamError> {
        self.each_page(state.head, |page| {
            page.iter().try_for_each(|payload| record::decode(payload).map(|record| state.apply(record)))
        })
        .await
    }

    /// Learns the whole log under its last settings.
    pub async fn relearn(&self) -> Result<State, StreamError> {
        let mut settings = Settings::default();
        self.each_page(0, |page| {
            if let Some(payload) = page.iter().rfind(|payload| record::holds_settings(payload))
                && let Record::Settings(last) = record::decode(payload)?
            {
                settings = last;
            }
            Ok(())
        })
        .await?;
        let mut state = State::new(settings);
        self.read_on(&mut state).await?;
        Ok(state)
    }

    async fn each_page(
        &self,
        mut after: u64,
        mut visit: impl FnMut(&[Payload]) -> Result<(), StoreError>,
    ) -> Result<(), StreamError> {
        while !self.shared.closing.is_cancelled() {
            let page = self.shared.store.read(self.id, after).await?;
            if page.is_empty() {
                return Ok(());
            }
            after += page.len() as u64;
            blocking(true, || visit(&page))?;
        }
        Err(StreamError::Closing)
    }
}
