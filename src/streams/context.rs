//! What all the streams of a process share.

use super::metrics::Metrics;
use super::options::Options;
use super::peers::Peers;
use crate::store::Store;
use prometheus::Registry;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub struct Context {
    pub store: Arc<dyn Store>,
    pub peers: Peers,
    pub options: Options,
    pub metrics: Metrics,
    pub seats: Arc<Semaphore>,
    /// Each has a permit for each core, so that loading or saving many streams takes no more memory than it must.
    pub loads: Semaphore,
    pub saves: Semaphore,
    /// Rebuilds that nobody waits for, as after an upgrade, leave half the cores to requests.
    pub rebuilds: Semaphore,
    pub is_over_budget: AtomicBool,
    pub closing: CancellationToken,
    pub opened: Instant,
}

impl Context {
    pub fn new(store: Arc<dyn Store>, options: Options, registry: &Registry) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            peers: Peers::of(&store),
            store,
            metrics: Metrics::new(registry),
            seats: Arc::new(Semaphore::new(options.max_subscribers)),
            loads: Semaphore::new(cores),
            saves: Semaphore::new(cores),
            rebuilds: Semaphore::new(cores.div_ceil(2)),
            is_over_budget: false.into(),
            closing: CancellationToken::new(),
            opened: Instant::now(),
            options,
        }
    }
}
