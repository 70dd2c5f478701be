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
    pub memory_budget: IntGauge,
    pub asleep: IntGauge,
    pub sleeps: IntCounter,
    pub wakes: IntCounter,
    pub cuts: IntCounter,
    pub verifications: IntCounter,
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
            memory_budget: gauge(registry, "memory_budget_bytes", "Memory above which idle streams are put to disk."),
            asleep: gauge(registry, "streams_asleep", "Streams that are only on disk."),
            sleeps: counter(registry, "stream_sleeps_total", "Times that a stream was put to disk to save memory."),
            wakes: counter(registry, "stream_wakes_total", "Times that a stream was loaded for a request."),
            cuts: counter(registry, "history_cuts_total", "Times that a stream's oldest history was dropped."),
            verifications: counter(registry, "log_verifications_total", "Finished checks of all logs for damage."),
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
