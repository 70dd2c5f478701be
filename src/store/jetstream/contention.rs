//! Fairness among nodes that write to one stream. One that loses a race must catch up before it tries again, so it
//! would lose every race after. It asks the others to pause for a moment. Correctness never depends on this.

use crate::metrics;
use crate::store::{StoreError, StreamId};
use async_nats::Client;
use dashmap::DashMap;
use futures_util::StreamExt;
use prometheus::{IntCounter, Registry};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, sleep_until};

/// How long a node pauses at first. It is doubled for each further race that the requester has lost, up to five times.
const FIRST_PAUSE: Duration = Duration::from_millis(25);
/// Losses further apart than this do not count as consecutive.
const STREAK_GAP: Duration = Duration::from_secs(5);

pub struct Contention {
    client: Client,
    subject: String,
    /// Until when this node pauses.
    paused: Arc<DashMap<StreamId, Instant>>,
    losses: DashMap<StreamId, Losses>,
    conflicts: IntCounter,
}

/// The races that this node has lost in a row.
struct Losses {
    count: u8,
    last: Instant,
}

/// Nodes of different versions exchange this, so its layout must stay.
#[derive(Serialize, Deserialize)]
struct PauseRequest {
    stream_id: i64,
    doublings: u8,
}

impl Contention {
    pub async fn new(client: Client, subject: String, registry: &Registry) -> Result<Self, StoreError> {
        let subscribed = client.subscribe(subject.clone()).await;
        let mut requests = subscribed.map_err(|error| StoreError::Unavailable(error.to_string()))?;
        let paused = Arc::<DashMap<_, _>>::default();
        let shared = Arc::downgrade(&paused);
        tokio::spawn(async move {
            while let Some(request) = requests.next().await
                && let Some(paused) = shared.upgrade()
            {
                let now = Instant::now();
                paused.retain(|_, until| *until > now);
                if let Ok(PauseRequest { stream_id, doublings }) = postcard::from_bytes(&request.payload) {
                    paused.insert(StreamId(stream_id), now + FIRST_PAUSE * (1 << doublings.min(5)));
                }
            }
        });
        let help = "Appends that lost to another node's, and had to catch up.";
        let conflicts = metrics::counter(registry, "nats_conflicts_total", help);
        Ok(Self { client, subject, paused, losses: DashMap::new(), conflicts })
    }

    pub async fn wait(&self, id: StreamId) {
        if let Some((_, until)) = self.paused.remove(&id) {
            sleep_until(until).await;
        }
    }

    pub async fn record(&self, id: StreamId, has_lost: bool) {
        let is_recent = |losses: &Losses| losses.last.elapsed() < STREAK_GAP;
        let earlier =
            self.losses.remove(&id).map(|(_, losses)| losses).filter(is_recent).map_or(0, |losses| losses.count);
        if !has_lost {
            return;
        }
        self.conflicts.inc();
        self.losses.retain(|_, losses| is_recent(losses));
        self.losses.insert(id, Losses { count: earlier.saturating_add(1), last: Instant::now() });
        // One loss only means that another node wrote last.
        if let Some(doublings) = earlier.checked_sub(1) {
            let request =
                postcard::to_stdvec(&PauseRequest { stream_id: id.0, doublings }).expect("numbers can be encoded");
            let _ = self.client.publish(self.subject.clone(), request.into()).await;
        }
    }
}
