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
    settings: Arc<Settings>,
    progress: Arc<RebuildProgress>,
    shared: Arc<Shared>,
    task: JoinHandle<Option<Result<Rebuilt, StreamError>>>,
    _stop: DropGuard,
}

/// A state that has nearly caught up with the log.
pub struct Rebuilt {
    pub state: State,
    /// How many observations the log lacked.
    pub dropped: u64,
}

struct Shared {
    /// The stream's.
    head: AtomicU64,
    has_begun: AtomicBool,
}

impl Rebuild {
    /// Unless it `is_urgent`, it waits its turn among the others. While it runs, no history is dropped.
    pub fn start(context: &Arc<Context>, log: Log, settings: Arc<Settings>, parts: Vec<Part>, is_urgent: bool) -> Self {
        let progress = Arc::new(RebuildProgress { parts, seq: 0.into() });
        let shared = Arc::new(Shared { head: log.head.into(), has_begun: is_urgent.into() });
        let stop = context.closing.child_token();
        let task = tokio::spawn(stop.clone().run_until_cancelled_owned({
            let (context, settings, progress) = (context.clone(), settings.clone(), progress.clone());
            let (shared, stop) = (shared.clone(), stop.clone());
            async move {
                let _turn = if is_urgent { None } else { Some(context.rebuilds.acquire().await) };
                shared.has_begun.store(true, Relaxed);
                catch_up(log, &settings, &shared.head, &progress, &stop).await
            }
        }));
        Self { settings, progress, shared, task, _stop: stop.drop_guard() }
    }

    /// Whether it is making what these settings call for.
    pub fn suits(&self, settings: &Settings) -> bool {
        self.settings.learns_like(settings)
    }

    pub fn progress(&self) -> &Arc<RebuildProgress> {
        &self.progress
    }

    pub fn has_begun(&self) -> bool {
        self.shared.has_begun.load(Relaxed)
    }

    pub fn note_head(&self, head: u64) {
        self.shared.head.store(head, Relaxed);
    }

    /// It must not be called again once it has returned.
    pub async fn finished(&mut self) -> Result<Rebuilt, StreamError> {
        (&mut self.task).await.map_err(|_| StreamError::Stopped)?.unwrap_or(Err(StreamError::Closing))
    }
}

async fn catch_up(
    log: Log,
    settings: &Settings,
    head: &AtomicU64,
    progress: &RebuildProgress,
    stop: &CancellationToken,
) -> Result<Rebuilt, StreamError> {
    let mut replay = loop {
        if let Some(replay) = unless_passing(Replay::new(log.clone(), stop).await).await? {
            break replay;
        }
    };
    let mut state = State::new(&replay.start, settings);
    loop {
        let began = Instant::now();
        replay.log.head = head.load(Relaxed);
        let read = replay.read_on(&mut state, Some(settings), |state| progress.seq.store(state.seq, Relaxed)).await;
        if unless_passing(read).await?.is_some() && began.elapsed() < CAUGHT_UP {
            return Ok(Rebuilt { state, dropped: replay.start.seq });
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
