//! The state that all handlers share.

use super::blocking_work::BlockingWork;
use super::budget::Budget;
use super::connection::Connections;
use super::metrics::Metrics;
use super::options::Options;
use crate::streams::Streams;
use axum::body::Bytes;
use prometheus::Registry;
use std::sync::Arc;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub struct App {
    pub streams: Streams,
    pub options: Options,
    pub metrics: Metrics,
    pub openapi: Bytes,
    pub budget: Arc<Budget>,
    pub blocking_work: BlockingWork,
    pub connections: Arc<Connections>,
    /// The tasks of connections and WebSockets.
    pub tasks: TaskTracker,
    pub stopping: CancellationToken,
}

impl App {
    pub fn new(streams: Streams, options: Options, registry: Registry, openapi: Bytes) -> Self {
        Self {
            streams,
            budget: Arc::new(Budget::new(options.limits.bytes_in_flight)),
            options,
            metrics: Metrics::new(registry),
            openapi,
            blocking_work: BlockingWork::new(),
            connections: Arc::default(),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
        }
    }
}
