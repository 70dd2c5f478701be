//! Work that would hold up an async thread, limited to as many jobs at once as there are cores.

use super::extract::INLINE_BYTES;
use crate::streams::blocking;
use tokio::sync::Semaphore;

/// Small jobs have permits of their own, and so do not wait behind large ones.
pub struct BlockingWork {
    small: Semaphore,
    large: Semaphore,
}

impl BlockingWork {
    pub fn new() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { small: Semaphore::new(cores), large: Semaphore::new(cores) }
    }

    /// Does work on so many bytes: at once if they are few and it is not slow by its nature, and else with a permit.
    pub async fn run<T>(&self, bytes: usize, is_slow: bool, work: impl FnOnce() -> T) -> T {
        let permits = match (bytes > INLINE_BYTES, is_slow) {
            (true, _) => &self.large,
            (false, true) => &self.small,
            (false, false) => return work(),
        };
        let _permit = permits.acquire().await;
        blocking(true, work)
    }
}
