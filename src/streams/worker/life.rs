//! How a stream is made, put to disk, woken and deleted.

use super::Worker;
use crate::metrics::Counted;
use crate::model::Settings;
use crate::store::{Listing, Payload, StoreError, StreamId};
use crate::streams::log::{Log, Start};
use crate::streams::record::{self, Record};
use crate::streams::replay::Replay;
use crate::streams::saver::Saver;
use crate::streams::state::{State, Summary};
use crate::streams::{Notice, StreamError, blocking};
use std::sync::atomic::Ordering::Relaxed;

/// So few percepts are learned again about as quickly as a snapshot is written and read.
const NOT_WORTH_SAVING: u64 = 500;

pub enum Life {
    /// Nothing is stored under the name, but someone is waiting for that.
    Vacant,
    Live(Box<Live>),
    Asleep(Asleep),
    /// The log could not be replayed. It can still be read as far as it is whole, and deleted.
    Broken {
        id: StreamId,
        head: u64,
        fault: StreamError,
    },
}

pub struct Live {
    pub id: StreamId,
    pub state: State,
    pub saver: Saver,
    /// How many observations the log no longer has.
    pub dropped: u64,
    /// Whether a cut waits for readers of the log to finish.
    pub is_cut_put_off: bool,
    /// Whether the snapshot that was kept with the last cut is not what the state came from.
    pub is_kept_stale: bool,
}

/// Only on disk.
pub struct Asleep {
    id: StreamId,
    head: u64,
    /// Whether the summary in the stream's notes is of this head.
    is_summarized: bool,
    _counted: Counted,
}

impl Worker {
    pub(super) fn state(&self) -> Result<&State, StreamError> {
        match &self.life {
            Life::Live(live) => Ok(&live.state),
            life => Err(life.hindrance()),
        }
    }

    pub(super) fn live(&mut self) -> Result<&mut Live, StreamError> {
        match &mut self.life {
            Life::Live(live) => Ok(live),
            life => Err(life.hindrance()),
        }
    }

    pub(super) fn log(&self) -> Result<Log, StreamError> {
        let (id, head) = match &self.life {
            Life::Vacant => return Err(StreamError::NotFound),
            Life::Live(live) => (live.id, live.state.head),
            Life::Asleep(Asleep { id, head, .. }) | Life::Broken { id, head, .. } => (*id, *head),
        };
        Ok(Log { store: self.shared.store.clone(), id, head, _pin: self.pin.clone() })
    }

    pub(super) fn summary(&self) -> Result<Summary, StreamError> {
        let (id, summary) = match &self.life {
            Life::Live(live) => (live.id, Summary { dropped: live.dropped, ..live.state.summary() }),
            Life::Broken { id, fault, .. } => (*id, Summary { fault: Some(fault.clone()), ..Summary::default() }),
            Life::Asleep(Asleep { id, is_summarized: true, .. }) => (*id, self.notes.summary().unwrap_or_default()),
            life => return Err(life.hindrance()),
        };
        Ok(Summary { id: Some(id), damage: self.damage.clone(), ..summary })
    }

    pub(super) fn publish(&self) {
        match self.summary() {
            Ok(summary) => self.notes.publish(Some(summary)),
            Err(StreamError::NotFound) => self.notes.publish(None),
            Err(_) => {}
        }
    }

    /// Stores the settings and `payloads` as a new stream, whose state has yet to apply the payloads.
    pub(super) async fn create(&mut self, settings: Settings, mut payloads: Vec<Payload>) -> Result<(), StreamError> {
        payloads.insert(0, record::encode_settings(&settings));
        let id = self.shared.store.create(self.name.as_str(), payloads).await?;
        self.begin(id, settings.clone());
        self.live()?.state.apply(Record::Settings(settings.into()));
        tracing::debug!(stream = %self.name, "created");
        Ok(())
    }

    /// Comes alive before the first record.
    pub(super) fn begin(&mut self, id: StreamId, settings: Settings) {
        let state = State::new(&Start::default(), settings);
        self.life = Life::of(id, state, 0, 0);
    }

    pub(super) async fn load_at_start(&mut self, Listing { id, head, .. }: Listing) {
        self.lie_down(id, head, false).await;
        if let Err(fault) = self.load().await {
            self.break_down(fault);
        }
        if self.shared.is_over_budget.load(Relaxed) {
            self.sleep().await;
        } else if self.is_save_due() {
            self.save().await;
        }
    }

    /// If it fails for a reason that may pass, the stream sleeps on.
    pub(super) async fn wake(&mut self) -> Result<(), StreamError> {
        if !matches!(self.life, Life::Asleep(_)) {
            return Ok(());
        }
        match self.load().await {
            Err(fault @ StreamError::Store(StoreError::Damaged(_))) => self.break_down(fault),
            outcome => outcome?,
        }
        self.shared.metrics.wakes.inc();
        self.rest();
        Ok(())
    }

    pub(super) async fn load(&mut self) -> Result<(), StreamError> {
        let closing = self.shared.closing.clone();
        if closing.is_cancelled() {
            return Err(StreamError::Closing);
        }
        let replay = Replay::new(self.log()?, &closing).await?;
        let (state, saved_effort) = replay.load().await?;
        if let Err(fault) = state.model() {
            tracing::error!(stream = %self.name, %fault, "the stream could not be replayed");
        }
        self.life = Life::of(replay.log.id, state, saved_effort, replay.start.seq);
        self.publish();
        Ok(())
    }

    fn break_down(&mut self, fault: StreamError) {
        let Ok(Log { id, head, .. }) = self.log() else { return };
        if !matches!(fault, StreamError::Closing) {
            tracing::error!(stream = %self.name, %fault, "the stream could not be replayed");
        }
        self.life = Life::Broken { id, head, fault };
        self.publish();
    }

    /// From now on the stream counts as unused.
    pub(super) fn rest(&self) {
        if let Ok(state) = self.state() {
            self.notes.idleness.begin(state.effort);
        }
    }

    pub(super) async fn sleep_if_idle(&mut self) {
        // Its subscribers must hear of each write by another process.
        if self.notes.idleness.since().is_some() && self.lookout.is_none() {
            self.sleep().await;
        }
    }

    async fn sleep(&mut self) {
        let Life::Live(live) = &self.life else { return };
        let (id, head, shared) = (live.id, live.state.head, self.shared.clone());
        if live.saver.unsaved(&live.state) > NOT_WORTH_SAVING {
            self.save_all().await;
        }
        self.lie_down(id, head, true).await;
        shared.metrics.sleeps.inc();
    }

    /// Lets go of all that is in memory.
    pub(super) async fn lie_down(&mut self, id: StreamId, head: u64, is_summarized: bool) {
        let _counted = Counted::among(&self.shared.metrics.asleep);
        self.pass_on(Life::Asleep(Asleep { id, head, is_summarized, _counted })).await;
    }

    pub(super) async fn delete(&mut self) -> Result<(), StreamError> {
        let id = self.log()?.id;
        // A snapshot that landed afterwards would keep what is being erased.
        self.settle().await;
        self.shared.store.delete(id).await?;
        self.vacate().await;
        tracing::info!(stream = %self.name, "deleted");
        Ok(())
    }

    pub(super) async fn vacate(&mut self) {
        self.pass_on(Life::Vacant).await;
        self.damage = None;
        self.publish();
        self.subscribers.notify(&[Notice::Deleted], &self.shared);
    }

    async fn pass_on(&mut self, next: Life) {
        self.settle().await;
        self.notes.idleness.clear();
        if let Life::Live(live) = std::mem::replace(&mut self.life, next) {
            blocking(live.state.effort > NOT_WORTH_SAVING, || drop(live));
        }
    }

    pub(super) fn report(&mut self, id: StreamId, damage: StoreError) {
        if self.log().is_ok_and(|log| log.id == id) {
            tracing::error!(stream = %self.name, %damage, "part of the history is lost; restore a backup");
            self.damage = Some(damage);
            self.publish();
        }
    }
}

impl Life {
    fn of(id: StreamId, state: State, saved_effort: u64, dropped: u64) -> Self {
        let saver = Saver::new(saved_effort);
        Self::Live(Box::new(Live { id, state, saver, dropped, is_cut_put_off: false, is_kept_stale: false }))
    }

    /// Why a stream that is not live has no state.
    fn hindrance(&self) -> StreamError {
        match self {
            Self::Vacant => StreamError::NotFound,
            Self::Broken { fault, .. } => fault.clone(),
            Self::Live(_) | Self::Asleep(_) => StreamError::Busy,
        }
    }
}
