//! Sharing a stream that several nodes are busy with. One that loses a race must catch up before it tries again, so it
//! would lose every race after. It asks the others to hold back for a moment. Correctness never depends on this.

use crate::metrics;
use crate::store::{StoreError, StreamId};
use async_nats::Client;
use dashmap::DashMap;
use futures_util::StreamExt;
use prometheus::{IntCounter, Registry};
use std::sync::Arc;
use std::time::Duration;
use tokio::time::{Instant, sleep_until};

/// How long a node holds back at first. It is doubled for each further race that the asker has lost, up to five times.
const TURN: Duration = Duration::from_millis(25);
/// Losses further apart than this are not a run.
const RUN: Duration = Duration::from_secs(5);

pub struct Turns {
    client: Client,
    subject: String,
    /// Until when this node holds back.
    yielded: Arc<DashMap<StreamId, Instant>>,
    /// How many races this node has lost in a row, and when the last was.
    losses: DashMap<StreamId, (u8, Instant)>,
    conflicts: IntCounter,
}

impl Turns {
    pub async fn new(client: Client, subject: String, registry: &Registry) -> Result<Self, StoreError> {
        let subscribed = client.subscribe(subject.clone()).await;
        let mut requests = subscribed.map_err(|error| StoreError::Unavailable(error.to_string()))?;
        let yielded = Arc::<DashMap<_, _>>::default();
        let shared = Arc::downgrade(&yielded);
        tokio::spawn(async move {
            while let Some(request) = requests.next().await
                && let Some(yielded) = shared.upgrade()
            {
                let now = Instant::now();
                yielded.retain(|_, until| *until > now);
                if let Ok((id, doublings)) = postcard::from_bytes::<(i64, u8)>(&request.payload) {
                    yielded.insert(StreamId(id), now + TURN * (1 << doublings.min(5)));
                }
            }
        });
        let help = "Appends that lost to another node's, and had to catch up.";
        let conflicts = metrics::counter(registry, "nats_conflicts_total", help);
        Ok(Self { client, subject, yielded, losses: DashMap::new(), conflicts })
    }

    pub async fn wait(&self, id: StreamId) {
        if let Some((_, until)) = self.yielded.remove(&id) {
            sleep_until(until).await;
        }
    }

    pub async fn record(&self, id: StreamId, has_lost: bool) {
        let earlier = self.losses.remove(&id).filter(|(_, (_, at))| at.elapsed() < RUN).map_or(0, |(_, run)| run.0);
        if !has_lost {
            return;
        }
        self.conflicts.inc();
        self.losses.retain(|_, (_, at)| at.elapsed() < RUN);
        self.losses.insert(id, (earlier.saturating_add(1), Instant::now()));
        // One loss only means that another node wrote last.
        if let Some(doublings) = earlier.checked_sub(1) {
            let request = postcard::to_stdvec(&(id.0, doublings)).expect("numbers can be encoded");
            let _ = self.client.publish(self.subject.clone(), request.into()).await;
        }
    }
}
