//! When a stream's snapshot is taken. Compressing and writing it happen beside the stream's work.

use crate::store::StreamId;
use crate::streams::context::Context;
use crate::streams::state::State;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::task::JoinHandle;

/// This many percepts take about a second to replay after a crash.
const ALWAYS_AFTER: u64 = 250_000;
/// A slow stream is saved sooner, since there may be many of them.
const SOON_AFTER: u64 = 10_000;
const SOON_AFTER_TIME: Duration = Duration::from_secs(60);

pub struct Saver {
    saved_effort: u64,
    saved_at: Instant,
    saving: Option<JoinHandle<()>>,
}

impl Saver {
    pub fn new(saved_effort: u64) -> Self {
        Self { saved_effort, saved_at: Instant::now(), saving: None }
    }

    pub fn is_due(&self, state: &State) -> bool {
        let unsaved = self.unsaved(state);
        unsaved >= ALWAYS_AFTER || unsaved >= SOON_AFTER && self.saved_at.elapsed() >= SOON_AFTER_TIME
    }

    /// What a start would have to replay, in percepts.
    pub fn unsaved(&self, state: &State) -> u64 {
        state.effort.saturating_sub(self.saved_effort)
    }

    /// The one before must have been written. A stream that has stopped has no snapshot.
    pub fn save(&mut self, context: &Arc<Context>, id: StreamId, effort: u64, snapshot: Option<Vec<u8>>) {
        *self = Self::new(effort);
        let Some(snapshot) = snapshot else { return };
        let context = context.clone();
        self.saving = Some(tokio::spawn(async move {
            let outcome = context.store.save_snapshot(id, snapshot).await;
            if let Err(error) = &outcome {
                tracing::warn!(%error, "a snapshot could not be saved; nothing is lost, but a start will be slower");
            }
            context.metrics.snapshots.with_label_values(&[if outcome.is_ok() { "saved" } else { "failed" }]).inc();
        }));
    }

    /// Waits until no snapshot is being written.
    pub async fn wait(&mut self) {
        if let Some(saving) = self.saving.take() {
            let _ = saving.await;
        }
    }
}
