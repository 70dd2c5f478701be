//! Keeping up with a log that has moved without this worker: by another process, or by an append of unknown outcome.

use super::life::Life;
use super::{Task, Worker};
use crate::model::Settings;
use crate::store::{Listing, Payload, StoreError};
use crate::streams::log::Log;
use crate::streams::record::{self, Record};
use crate::streams::replay::Replay;
use crate::streams::saver::Saver;
use crate::streams::{StreamError, Write, blocking};
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use std::sync::Mutex;
use std::time::Duration;
use tokio::time::{Instant, timeout_at};

/// How often a change is tried against a log that others keep moving.
const ATTEMPTS: usize = 10;
/// With no word of a change, a stream with subscribers looks anyway after this long, or sooner after a failure.
const LOOK_AGAIN: (Duration, Duration) = (Duration::from_secs(10), Duration::from_secs(1));

/// Hears of other processes' changes, for the sake of subscribers.
pub struct Lookout {
    /// Never locked: it only lets the worker be borrowed across threads.
    changes: Mutex<BoxStream<'static, ()>>,
    next_look: Instant,
}

impl Lookout {
    pub async fn next(&mut self) {
        let changes = self.changes.get_mut().expect("it is never locked");
        let _ = timeout_at(self.next_look, changes.next()).await;
    }
}

impl Worker {
    /// There is one while the store is shared and the stream has subscribers.
    pub(super) fn lookout(&mut self) -> Option<&mut Lookout> {
        if self.subscribers.len() == 0 || !self.shared.store.is_shared() {
            self.lookout = None;
            return None;
        }
        Some(self.lookout.get_or_insert_with(|| {
            let changes = self.shared.store.changes(self.name.as_str()).into();
            Box::new(Lookout { changes, next_look: Instant::now() + LOOK_AGAIN.0 })
        }))
    }

    pub(super) async fn look_for_changes(&mut self) {
        self.subscribers.forget_those_gone();
        let outcome = self.come_up_to_date().await;
        if let Some(lookout) = &mut self.lookout {
            lookout.next_look = Instant::now() + if outcome.is_ok() { LOOK_AGAIN.0 } else { LOOK_AGAIN.1 };
        }
        if self.is_save_due() {
            self.save().await;
        }
    }

    /// A write finds out by itself that the log has moved, unless it is taken for a repeat or a misfit, and so is never
    /// stored.
    pub(super) fn needs_the_present(&self, task: &Task) -> bool {
        match (task, self.state()) {
            (Task::Write(write, _), Ok(state)) => {
                write.batch.key.as_ref().is_some_and(|key| state.keys.recall(key).is_some())
                    || state.schema.after(&write.batch.observations, &state.settings).is_err()
            }
            _ => !task.is_upkeep(),
        }
    }

    /// After a change has failed: catches up if the log may have moved, and gives the error back unless the change is to
    /// be tried again.
    pub(super) async fn recover(&mut self, error: StreamError, attempts: &mut usize) -> Result<(), StreamError> {
        match error {
            StreamError::Store(StoreError::Conflict | StoreError::Gone) if *attempts < ATTEMPTS => {
                *attempts += 1;
                self.come_up_to_date().await
            }
            StreamError::Store(StoreError::OutcomeUnknown(_)) => {
                let _ = self.refresh().await;
                Err(error)
            }
            _ => Err(error),
        }
    }

    async fn come_up_to_date(&mut self) -> Result<(), StreamError> {
        self.refresh().await?;
        self.wake().await
    }

    /// Takes in all that the store has under the stream's name. A stream that is not in memory is left asleep.
    pub(super) async fn refresh(&mut self) -> Result<(), StreamError> {
        let found = self.shared.store.find(self.name.as_str()).await?;
        if let Ok(Log { id, .. }) = self.log()
            && found.as_ref().is_none_or(|found| found.id != id)
        {
            self.vacate().await;
            let _ = self.shared.store.delete(id).await;
        }
        let Some(Listing { id, head, .. }) = found else { return Ok(()) };
        if self.log().is_ok_and(|log| log.head >= head) {
            return Ok(());
        }
        if matches!(self.life, Life::Vacant) && self.subscribers.len() > 0 {
            self.begin(id, Settings::default());
            self.rest();
        }
        let has_followed = matches!(self.life, Life::Live(_)) && {
            let outcome = self.follow(head).await;
            self.publish();
            match outcome {
                Err(StreamError::Store(StoreError::Dropped | StoreError::Damaged(_))) => false,
                outcome => outcome.map(|()| true)?,
            }
        };
        if !has_followed {
            self.subscribers.cut_off(&self.shared);
            self.lie_down(id, head, false).await;
        }
        Ok(())
    }

    /// Another process may have dropped history without adding to it.
    pub(super) async fn recall_start(&mut self) -> Result<(), StreamError> {
        if self.shared.store.is_shared() && self.state().is_ok() {
            let dropped = self.log()?.start().await?.seq;
            self.live()?.dropped = dropped;
        }
        Ok(())
    }

    /// Learns the records up to `head` one by one, and pushes as if they had been written here.
    async fn follow(&mut self, head: u64) -> Result<(), StreamError> {
        let log = self.log()?;
        let mut pages = Log { head, ..log.clone() }.pages(log.head);
        while let Some(page) = pages.next().await? {
            for run in page.chunk_by(|one, next| !record::holds_settings(one) && !record::holds_settings(next)) {
                match record::holds_settings(&run[0]) {
                    true => self.follow_settings(&run[0]).await?,
                    false => blocking(true, || run.iter().try_for_each(|payload| self.follow_write(payload)))?,
                }
            }
        }
        Ok(())
    }

    fn follow_write(&mut self, payload: &Payload) -> Result<(), StreamError> {
        if let Record::Write(batch) = record::decode(payload)? {
            let schema = self.state()?.schema_after(&batch.observations);
            self.teach(&Write::stored(batch, payload.clone()), schema);
        }
        Ok(())
    }

    async fn follow_settings(&mut self, payload: &Payload) -> Result<(), StreamError> {
        let Record::Settings(settings) = record::decode(payload)? else { return Ok(()) };
        if !self.state()?.suits(&settings) {
            let closing = self.shared.closing.clone();
            let replay = Replay::new(self.log()?, &closing).await?;
            // The process that changed them may have had more history. Loading takes what it learned from that.
            if replay.start.head > 0 {
                return Err(StoreError::Dropped.into());
            }
            let relearned = replay.relearn(Settings::clone(&settings)).await?;
            self.settle().await;
            let live = self.live()?;
            live.state.give_way_to(relearned);
            live.saver = Saver::new(0);
        }
        self.live()?.state.apply(Record::Settings(settings));
        Ok(())
    }
}
