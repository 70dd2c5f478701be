//! What is counted over all streams.

use crate::metrics::{counter, counters, gauge};
use prometheus::{IntCounter, IntCounterVec, IntGauge, Registry};

pub struct Metrics {
    pub observations: IntCounter,
    pub snapshots: IntCounterVec,
    pub subscribers: IntGauge,
    pub backlog: IntGauge,
    pub pushes: IntCounter,
    pub lags: IntCounter,
}

impl Metrics {
    pub fn new(registry: &Registry) -> Self {
        let snapshots = counters(registry, "snapshots_total", "Snapshots written, by outcome.", &["outcome"]);
        for outcome in ["saved", "failed"] {
            snapshots.with_label_values(&[outcome]);
        }
        Self {
            observations: counter(registry, "observations_total", "Observations stored and learned."),
            snapshots,
            subscribers: gauge(registry, "subscribers", "Open subscriptions."),
            backlog: gauge(registry, "subscriber_backlog_messages", "Messages waiting to be sent to subscribers."),
            pushes: counter(registry, "pushes_total", "Messages queued for subscribers."),
            lags: counter(
                registry,
                "subscriber_lags_total",
                "Times that a subscriber fell behind and missed messages.",
            ),
        }
    }
}
