//! A stream that is in memory: its state, and the snapshots, cuts and rebuilds that follow from it.

use super::rebuild::Rebuild;
use super::retention::Retention;
use super::saver::Saver;
use crate::model::Part;
use crate::store::StreamId;
use crate::streams::blocking::blocking;
use crate::streams::context::Context;
use crate::streams::error::StreamError;
use crate::streams::log::Log;
use crate::streams::name::StreamName;
use crate::streams::replay::{Replay, Resumed};
use crate::streams::state::State;
use crate::streams::summary::Summary;
use std::sync::Arc;
use strum::VariantArray;

pub struct Loaded {
    pub state: State,
    /// Its head is that of the state when it was loaded.
    log: Log,
    name: StreamName,
    context: Arc<Context>,
    saver: Saver,
    retention: Retention,
    rebuild: Option<Rebuild>,
}

impl Loaded {
    pub fn new(context: Arc<Context>, name: StreamName, log: Log, resumed: Resumed, dropped: u64) -> Self {
        let (saver, retention) = (Saver::new(resumed.saved_effort), Retention { dropped, ..Retention::default() });
        Self { state: resumed.state, log, name, context, saver, retention, rebuild: None }
    }

    pub fn id(&self) -> StreamId {
        self.log.id
    }

    pub fn summary(&self) -> Summary {
        let rebuild = self.rebuild.as_ref().map(|rebuild| rebuild.progress().clone());
        Summary { dropped: self.retention.dropped, rebuild, ..self.state.summary() }
    }

    /// How many observations its history lacks. Another process may have dropped some without adding any.
    pub async fn dropped(&mut self) -> Result<u64, StreamError> {
        if self.context.peers.may_have_written() {
            self.retention.dropped = self.log.start().await?.seq;
        }
        Ok(self.retention.dropped)
    }

    /// Starts the rebuild that its settings call for, in place of any other, and says whether there is one.
    pub fn plan_rebuild(&mut self, is_urgent: bool) -> bool {
        if self.rebuild.as_ref().is_none_or(|rebuild| !rebuild.suits(&self.state.settings)) {
            let parts = self.state.plan_rebuild(self.retention.dropped);
            self.rebuild = None;
            self.start_rebuild(parts, is_urgent);
        }
        self.rebuild.is_some()
    }

    /// For a model that has stopped.
    pub fn rebuild_all(&mut self) {
        self.start_rebuild(Part::VARIANTS.into(), true);
    }

    pub fn rebuild(&self) -> Option<&Rebuild> {
        self.rebuild.as_ref()
    }

    /// Waits for the rebuild, which [`Loaded::end_rebuild`] must then end. With none, it waits for ever.
    pub async fn rebuilt(&mut self) -> Result<State, StreamError> {
        let Some(rebuild) = &mut self.rebuild else { return std::future::pending().await };
        rebuild.finished(self.state.head).await
    }

    /// Swaps in what was rebuilt, and has it on disk before anyone is told.
    pub async fn end_rebuild(&mut self, outcome: Result<State, StreamError>) -> Result<(), StreamError> {
        let Some(rebuild) = self.rebuild.take() else { return Ok(()) };
        let mut state = outcome?;
        let (settings, closing) = (self.state.settings.clone(), self.context.closing.clone());
        Replay::new(self.log(), &closing).await?.read_on(&mut state, Some(&settings), |_| ()).await?;
        if self.state.model().is_ok() {
            state.model()?;
        }
        blocking(true, || self.state.take_rebuilt(state, &rebuild.progress().parts, rebuild.dropped()));
        self.replace_kept().await;
        self.saver.wait().await;
        Ok(())
    }

    pub fn is_save_due(&self) -> bool {
        self.saver.is_due(&self.state) || self.retention.is_put_off && !self.must_keep_history()
    }

    pub fn is_cut_due(&self) -> bool {
        self.retention.needless_through(&self.state).is_some()
    }

    /// What a start would have to replay, in percepts.
    pub fn unsaved(&self) -> u64 {
        self.saver.unsaved(&self.state)
    }

    /// Also drops the history that it need not keep.
    pub async fn save(&mut self) {
        self.saver.wait().await;
        let (snapshot, must_wait) = (blocking(true, || self.state.snapshot()), self.must_keep_history());
        if let Some(snapshot) = &snapshot {
            match self.retention.cut(&self.name, self.log(), &self.state, snapshot, must_wait).await {
                Ok(has_cut) => self.context.metrics.cuts.inc_by(has_cut.into()),
                Err(error) => {
                    tracing::warn!(stream = %self.name, %error, "old history could not be dropped, and stays for now")
                }
            }
        }
        self.saver.save(&self.context, self.log.id, self.state.effort, snapshot);
    }

    /// Saves, and also replaces the snapshot that was kept with the last cut.
    pub async fn replace_kept(&mut self) {
        self.retention.is_kept_stale = true;
        self.save().await;
    }

    /// Waits until nothing is unsaved.
    pub async fn save_all(&mut self) {
        let context = self.context.clone();
        let turn = if self.unsaved() > 0 { Some(context.saves.acquire().await) } else { None };
        if turn.is_some() {
            self.save().await;
        }
        self.wait_for_snapshot().await;
    }

    /// Waits until no snapshot is being written.
    pub async fn wait_for_snapshot(&mut self) {
        self.saver.wait().await;
    }

    fn start_rebuild(&mut self, parts: Vec<Part>, is_urgent: bool) {
        if !parts.is_empty() {
            tracing::debug!(stream = %self.name, ?parts, "rebuilding");
            let (context, settings, dropped) =
                (self.context.clone(), self.state.settings.clone(), self.retention.dropped);
            self.rebuild = Some(Rebuild::start(context, self.log(), settings, parts, dropped, is_urgent));
        }
    }

    fn log(&self) -> Log {
        Log { head: self.state.head, ..self.log.clone() }
    }

    /// Someone is reading it, besides this and its owner; or a rebuild needs it, now or after the next start.
    fn must_keep_history(&self) -> bool {
        Arc::strong_count(&self.log.pin) > 2 || self.rebuild.is_some() || self.state.has_conflict()
    }
}
