//! Learning a stream anew from its log, in the background, while its old model goes on.

use crate::model::{Part, Settings};
use crate::store::StoreError;
use crate::streams::context::Context;
use crate::streams::error::StreamError;
use crate::streams::log::Log;
use crate::streams::replay::Replay;
use crate::streams::state::State;
use crate::streams::summary::RebuildProgress;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use tokio::task::JoinHandle;
use tokio_util::sync::{CancellationToken, DropGuard};

/// Once the newest records take less than this to learn, the stream waits while the rest are learned.
const CAUGHT_UP: Duration = Duration::from_millis(50);
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// Dropping it stops the work.
pub struct Rebuild {
    plan: Arc<Plan>,
    /// None once it has finished.
    task: Option<JoinHandle<Option<Result<State, StreamError>>>>,
    _stop: DropGuard,
}

struct Plan {
    settings: Arc<Settings>,
    /// How many observations the log lacked when the parts were chosen.
    dropped: u64,
    progress: Arc<RebuildProgress>,
    /// The stream's, which moves on.
    head: AtomicU64,
    has_begun: AtomicBool,
}

impl Rebuild {
    /// Unless it `is_urgent`, it waits its turn among the others.
    pub fn start(
        context: Arc<Context>,
        log: Log,
        settings: Arc<Settings>,
        parts: Vec<Part>,
        dropped: u64,
        is_urgent: bool,
    ) -> Self {
        let progress = Arc::new(RebuildProgress { parts, seq: 0.into() });
        let plan = Arc::new(Plan { settings, dropped, progress, head: log.head.into(), has_begun: is_urgent.into() });
        let stop = context.closing.child_token();
        let task = tokio::spawn(stop.clone().run_until_cancelled_owned({
            let (plan, stop) = (plan.clone(), stop.clone());
            async move {
                let _turn = if is_urgent { None } else { Some(context.rebuilds.acquire().await) };
                plan.has_begun.store(true, Relaxed);
                plan.catch_up(log, &stop).await
            }
        }));
        Self { plan, task: Some(task), _stop: stop.drop_guard() }
    }

    /// Whether it is making what these settings call for.
    pub fn suits(&self, settings: &Settings) -> bool {
        self.plan.settings.learns_like(settings)
    }

    pub fn progress(&self) -> &Arc<RebuildProgress> {
        &self.plan.progress
    }

    pub fn has_begun(&self) -> bool {
        self.plan.has_begun.load(Relaxed)
    }

    pub fn dropped(&self) -> u64 {
        self.plan.dropped
    }

    /// Waits for a state that has nearly caught up with this head. It gives its outcome once.
    pub async fn finished(&mut self, head: u64) -> Result<State, StreamError> {
        let Some(task) = &mut self.task else { return std::future::pending().await };
        self.plan.head.store(head, Relaxed);
        let outcome = task.await;
        self.task = None;
        outcome.map_err(|_| StreamError::Stopped)?.unwrap_or(Err(StreamError::Closing))
    }
}

impl Plan {
    async fn catch_up(&self, log: Log, stop: &CancellationToken) -> Result<State, StreamError> {
        let mut replay = loop {
            if let Some(replay) = unless_passing(Replay::new(log.clone(), stop).await).await? {
                break replay;
            }
        };
        if replay.start.seq != self.dropped {
            return Err(StoreError::Dropped.into());
        }
        let (mut state, mut last_pass) = (State::new(&replay.start, &self.settings), Duration::MAX);
        let note = |state: &State| self.progress.seq.store(state.seq, Relaxed);
        loop {
            let began = Instant::now();
            replay.log.head = self.head.load(Relaxed);
            if unless_passing(replay.read_on(&mut state, Some(&self.settings), note).await).await?.is_none() {
                continue;
            }
            // If writes come faster than it learns, it can catch up only while they wait.
            let pass = began.elapsed();
            if pass < CAUGHT_UP || pass > std::mem::replace(&mut last_pass, pass).saturating_add(CAUGHT_UP) {
                return Ok(state);
            }
        }
    }
}

/// None, after a pause, if the store failed for a reason that may pass.
async fn unless_passing<T>(outcome: Result<T, StreamError>) -> Result<Option<T>, StreamError> {
    if let Err(StreamError::Store(StoreError::Unavailable(_))) = outcome {
        tokio::time::sleep(RETRY_AFTER).await;
        return Ok(None);
    }
    outcome.map(Some)
}
