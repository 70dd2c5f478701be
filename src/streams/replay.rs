//! Getting a stream's state from its snapshot and its log.

use super::record::{self, Record};
use super::state::State;
use super::{Shared, StreamError, blocking};
use crate::model::Settings;
use crate::store::{Payload, Store, StoreError, StreamId};

pub struct Replay<'a> {
    pub shared: &'a Shared,
    pub id: StreamId,
}

impl Replay<'_> {
    /// The present state of a stream whose log ends at `head`, and the `effort` that its snapshot covers.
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
                let saved_effort = state.effort;
                self.catch_up(&mut state).await?;
                Ok((state, saved_effort))
            }
            _ => Ok((self.relearn(last_settings(&*self.shared.store, self.id, head).await).await?, 0)),
        }
    }

    /// Applies the records that the state has not seen, and relearns if they change the settings so.
    pub async fn catch_up(&self, state: &mut State) -> Result<(), StreamError> {
        self.read_on(state).await?;
        if state.model().is_ok() && !state.suits(&state.settings) {
            *state = self.relearn(Settings::clone(&state.settings)).await?;
        }
        Ok(())
    }

    /// Learns the whole log with these settings, where they are of the kind that applies to all history.
    pub async fn relearn(&self, settings: Settings) -> Result<State, StreamError> {
        let mut state = State::new(settings);
        self.read_on(&mut state).await?;
        Ok(state)
    }

    async fn read_on(&self, state: &mut State) -> Result<(), StreamError> {
        self.each_page(state.head, |page| {
            page.iter().try_for_each(|payload| record::decode(payload).map(|record| state.apply(record)))
        })
        .await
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

/// Of a damaged log, the last that can be reached, so that what comes before the damage can still be saved.
pub async fn last_settings(store: &dyn Store, id: StreamId, head: u64) -> Settings {
    let (mut settings, mut read) = (Settings::default(), 0);
    while read < head
        && let Ok(mut page) = store.read(id, read).await
        && !page.is_empty()
    {
        page.truncate((head - read) as usize);
        read += page.len() as u64;
        let last = page.iter().rfind(|payload| record::holds_settings(payload));
        if let Some(Ok(Record::Settings(last))) = last.map(|payload| record::decode(payload)) {
            settings = *last;
        }
    }
    settings
}
