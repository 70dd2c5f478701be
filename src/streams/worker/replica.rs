//! This process's copy of one stream: how it is made, loaded, put to disk and deleted, and who is told.

use super::loaded::Loaded;
use crate::metrics::GaugeGuard;
use crate::model::Settings;
use crate::store::{Listing, Payload, StoreError, StreamId};
use crate::streams::blocking::blocking;
use crate::streams::context::Context;
use crate::streams::error::StreamError;
use crate::streams::learning;
use crate::streams::log::{Log, Start};
use crate::streams::name::StreamName;
use crate::streams::record::{self, Record};
use crate::streams::replay::{Replay, Resumed};
use crate::streams::schema::Schema;
use crate::streams::state::State;
use crate::streams::status::Status;
use crate::streams::subscribers::{Notice, Subscribers};
use crate::streams::summary::Summary;
use crate::streams::terms::Terms;
use crate::streams::write::{Receipt, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// So few percepts are learned again about as quickly as a snapshot is written and read.
const NOT_WORTH_SAVING: u64 = 500;
/// A stream of so few percepts waits for its rebuild, though no longer than this, so that its old answers are not seen.
const SMALL: u64 = 2_000;
const SMALL_REBUILD: Duration = Duration::from_millis(500);

pub struct Replica {
    pub name: StreamName,
    pub context: Arc<Context>,
    pub subscribers: Subscribers,
    status: Arc<Status>,
    phase: Phase,
    /// What the last check of its log found.
    damage: Option<StoreError>,
    /// Each `Log` that is handed out has a copy.
    pin: Arc<()>,
}

enum Phase {
    /// Nothing is stored under the name, but someone is waiting for that.
    Vacant,
    Loaded(Box<Loaded>),
    /// Only on disk.
    Asleep {
        id: StreamId,
        head: u64,
        /// Whether the published summary is of this head.
        is_summarized: bool,
        _gauge: GaugeGuard,
    },
    /// The log could not be replayed. It can still be read as far as it is whole, and deleted.
    Broken {
        id: StreamId,
        head: u64,
        fault: StreamError,
    },
}

impl Replica {
    pub fn new(name: StreamName, context: Arc<Context>, status: Arc<Status>) -> Self {
        let (subscribers, damage, pin) = Default::default();
        Self { name, context, subscribers, status, phase: Phase::Vacant, damage, pin }
    }

    pub fn is_vacant(&self) -> bool {
        matches!(self.phase, Phase::Vacant)
    }

    pub fn is_asleep(&self) -> bool {
        matches!(self.phase, Phase::Asleep { .. })
    }

    pub fn loaded(&self) -> Result<&Loaded, StreamError> {
        match &self.phase {
            Phase::Loaded(loaded) => Ok(loaded),
            phase => Err(phase.not_loaded_error()),
        }
    }

    pub fn loaded_mut(&mut self) -> Result<&mut Loaded, StreamError> {
        match &mut self.phase {
            Phase::Loaded(loaded) => Ok(loaded),
            phase => Err(phase.not_loaded_error()),
        }
    }

    pub fn state(&self) -> Result<&State, StreamError> {
        self.loaded().map(|loaded| &loaded.state)
    }

    pub fn is_rebuilding(&self) -> bool {
        self.loaded().is_ok_and(|loaded| loaded.rebuild().is_some())
    }

    pub fn log(&self) -> Result<Log, StreamError> {
        match &self.phase {
            Phase::Vacant => Err(StreamError::NotFound),
            Phase::Loaded(loaded) => Ok(self.log_of(loaded.id(), loaded.state.head)),
            Phase::Asleep { id, head, .. } | Phase::Broken { id, head, .. } => Ok(self.log_of(*id, *head)),
        }
    }

    /// What a write is checked against, also before the stream exists.
    pub fn terms(&self) -> Terms {
        self.state().map_or_else(|_| Terms::new(self.first_settings()), State::terms)
    }

    /// Those that the stream would be made with.
    pub fn first_settings(&self) -> Settings {
        self.context.options.settings_for(&self.name)
    }

    pub fn summary(&self) -> Result<Summary, StreamError> {
        let (id, summary) = match &self.phase {
            Phase::Loaded(loaded) => (loaded.id(), loaded.summary()),
            Phase::Broken { id, fault, .. } => (*id, Summary { fault: Some(fault.clone()), ..Summary::default() }),
            Phase::Asleep { id, is_summarized: true, .. } => (*id, self.status.summary().unwrap_or_default()),
            phase => return Err(phase.not_loaded_error()),
        };
        Ok(Summary { id: Some(id), damage: self.damage.clone(), ..summary })
    }

    /// It wakes the stream only if another process has added to it.
    pub async fn present_summary(&mut self) -> Result<Summary, StreamError> {
        if self.summary().is_err() {
            self.wake().await?;
        }
        if let Ok(loaded) = self.loaded_mut() {
            loaded.dropped().await?;
        }
        self.summary()
    }

    pub fn publish(&self) {
        match self.summary() {
            Ok(summary) => self.status.publish(Some(summary)),
            Err(StreamError::NotFound) => self.status.publish(None),
            Err(_) => {}
        }
    }

    /// Stores the settings and `payloads` as a new stream, whose state has yet to apply the payloads.
    pub async fn create(&mut self, settings: Settings, mut payloads: Vec<Payload>) -> Result<(), StreamError> {
        payloads.insert(0, record::encode_settings(&settings));
        let id = self.context.store.create(self.name.as_str(), payloads).await?;
        self.begin(id, &settings);
        self.loaded_mut()?.state.apply(Record::Settings(settings.into()), None);
        tracing::debug!(stream = %self.name, "created");
        Ok(())
    }

    /// Is loaded as it was before its first record.
    pub fn begin(&mut self, id: StreamId, settings: &Settings) {
        self.enter(self.log_of(id, 0), Resumed { state: State::new(&Start::default(), settings), saved_effort: 0 }, 0);
    }

    /// Stores `payloads`, which the state has yet to apply.
    pub async fn append(&self, payloads: Vec<Payload>) -> Result<(), StreamError> {
        let (id, head) = self.loaded().map(|loaded| (loaded.id(), loaded.state.head))?;
        Ok(self.context.store.append(id, head, payloads).await?)
    }

    /// Learns a write that is on disk, and tells the subscribers.
    pub fn learn(&mut self, write: &Write, schema_after: Schema) -> Receipt {
        let Self { phase: Phase::Loaded(loaded), subscribers, context, .. } = self else { return Receipt::default() };
        let (seq, state) = (loaded.state.seq, &mut loaded.state);
        let learn = |model: &mut _, recent: &mut _| learning::learn(model, recent, write, subscribers);
        match state.apply_write(&write.batch, schema_after, learn) {
            Some((receipt, notices)) => {
                subscribers.notify(&notices, context);
                receipt
            }
            // The learner has failed, but the write is on disk all the same, and its sender must hear so.
            None => Receipt { seq: state.seq, accepted: (state.seq - seq) as usize, ..Receipt::default() },
        }
    }

    pub async fn load_at_start(&mut self, Listing { id, head, .. }: Listing) {
        self.unload(id, head, false).await;
        if let Err(fault) = self.load().await {
            self.break_down(fault);
        }
        if self.context.is_over_budget.load(Relaxed) {
            self.sleep().await;
        } else {
            self.save_if_due().await;
        }
    }

    /// If it fails for a reason that may pass, the stream sleeps on.
    pub async fn wake(&mut self) -> Result<(), StreamError> {
        if !self.is_asleep() {
            return Ok(());
        }
        match self.load().await {
            Err(fault @ StreamError::Store(StoreError::Damaged(_))) => self.break_down(fault),
            outcome => outcome?,
        }
        self.context.metrics.wakes.inc();
        self.begin_idle();
        Ok(())
    }

    pub async fn load(&mut self) -> Result<(), StreamError> {
        let context = self.context.clone();
        if context.closing.is_cancelled() {
            return Err(StreamError::Closing);
        }
        let replay = Replay::new(self.log()?, &context.closing).await?;
        let resumed = replay.load(&context.peers).await?;
        if let Err(fault) = resumed.state.model() {
            tracing::error!(stream = %self.name, %fault, "the stream could not be replayed");
        }
        self.enter(replay.log, resumed, replay.start.seq);
        self.rebuild_if_outdated().await;
        self.publish();
        Ok(())
    }

    /// For a rebuild that nobody has asked this process for.
    pub async fn rebuild_if_outdated(&mut self) {
        let Ok(loaded) = self.loaded_mut() else { return };
        let is_small = loaded.state.effort <= SMALL;
        if loaded.plan_rebuild(is_small)
            && is_small
            && let Ok(outcome) = tokio::time::timeout(SMALL_REBUILD, loaded.rebuilt()).await
        {
            let _ = self.end_rebuild(outcome).await;
        }
    }

    /// See [`Loaded::rebuilt`].
    pub async fn rebuilt(&mut self) -> Result<State, StreamError> {
        if let Ok(loaded) = self.loaded_mut() { loaded.rebuilt().await } else { std::future::pending().await }
    }

    /// If it has failed, the old model goes on, and the next load tries again.
    pub async fn end_rebuild(&mut self, outcome: Result<State, StreamError>) -> Result<(), StreamError> {
        let outcome = self.loaded_mut()?.end_rebuild(outcome).await;
        if let Err(StreamError::Store(error)) = &outcome {
            tracing::warn!(stream = %self.name, %error, "a rebuild broke off");
        }
        self.publish();
        outcome
    }

    /// The stream is in use, until [`Replica::begin_idle`].
    pub fn clear_idle(&self) {
        self.status.clear_idle();
    }

    pub fn begin_idle(&self) {
        if let Ok(state) = self.state() {
            self.status.begin_idle(state.effort);
        }
    }

    pub async fn sleep_if_idle(&mut self) {
        if self.status.idle_since().is_some() {
            self.sleep().await;
        }
    }

    pub fn is_save_due(&self) -> bool {
        self.loaded().is_ok_and(Loaded::is_save_due)
    }

    pub async fn save_if_due(&mut self) {
        if let Some(loaded) = self.loaded_mut().ok().filter(|loaded| loaded.is_save_due()) {
            loaded.save().await;
            self.publish();
        }
    }

    /// Lets go of all that is in memory.
    pub async fn unload(&mut self, id: StreamId, head: u64, is_summarized: bool) {
        let _gauge = GaugeGuard::new(&self.context.metrics.asleep);
        self.leave_for(Phase::Asleep { id, head, is_summarized, _gauge }).await;
    }

    pub async fn delete(&mut self) -> Result<(), StreamError> {
        let id = self.log()?.id;
        // A snapshot that landed afterwards would keep what is being erased.
        if let Ok(loaded) = self.loaded_mut() {
            loaded.wait_for_snapshot().await;
        }
        self.context.store.delete(id).await?;
        self.vacate().await;
        tracing::info!(stream = %self.name, "deleted");
        Ok(())
    }

    pub async fn vacate(&mut self) {
        self.leave_for(Phase::Vacant).await;
        self.damage = None;
        self.publish();
        self.subscribers.notify(&[Notice::Deleted], &self.context);
    }

    pub fn report(&mut self, id: StreamId, damage: StoreError) {
        if self.log().is_ok_and(|log| log.id == id) {
            tracing::error!(stream = %self.name, %damage, "part of the history is lost; restore a backup");
            self.damage = Some(damage);
            self.publish();
        }
    }

    /// A rebuild that has begun keeps it awake, or it might never end. One that has not starts again on waking.
    async fn sleep(&mut self) {
        let Ok(loaded) = self.loaded_mut() else { return };
        if loaded.rebuild().is_some_and(|rebuild| rebuild.has_begun()) {
            return;
        }
        if loaded.unsaved() > NOT_WORTH_SAVING {
            loaded.save_all().await;
        }
        let (id, head) = (loaded.id(), loaded.state.head);
        self.status.publish(self.summary().ok().map(|summary| Summary { rebuild: None, ..summary }));
        self.unload(id, head, true).await;
        self.context.metrics.sleeps.inc();
    }

    fn enter(&mut self, log: Log, resumed: Resumed, dropped: u64) {
        self.phase = Phase::Loaded(Loaded::new(self.context.clone(), self.name.clone(), log, resumed, dropped).into());
    }

    async fn leave_for(&mut self, next: Phase) {
        self.status.clear_idle();
        if let Phase::Loaded(mut loaded) = std::mem::replace(&mut self.phase, next) {
            loaded.wait_for_snapshot().await;
            blocking(loaded.state.effort > NOT_WORTH_SAVING, || drop(loaded));
        }
    }

    fn break_down(&mut self, fault: StreamError) {
        let Ok(Log { id, head, .. }) = self.log() else { return };
        if !matches!(fault, StreamError::Closing) {
            tracing::error!(stream = %self.name, %fault, "the stream could not be replayed");
        }
        self.phase = Phase::Broken { id, head, fault };
        self.publish();
    }

    fn log_of(&self, id: StreamId, head: u64) -> Log {
        Log { store: self.context.store.clone(), id, head, pin: self.pin.clone() }
    }
}

impl Phase {
    fn not_loaded_error(&self) -> StreamError {
        match self {
            Self::Vacant => StreamError::NotFound,
            Self::Broken { fault, .. } => fault.clone(),
            Self::Loaded(_) | Self::Asleep { .. } => StreamError::Busy,
        }
    }
}
