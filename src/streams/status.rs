//! What a stream's worker tells those who must not wait in its queue.

use super::summary::Summary;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A stream is idle after this long, and longer for each percept that it has learned, up to a limit: waking a large
/// stream costs more, and must not take up most of its time.
const IDLE_AFTER: Duration = Duration::from_millis(20);
const IDLE_AFTER_EACH_PERCEPT: Duration = Duration::from_micros(2);
const MOST_PERCEPTS: u64 = 1_000_000;

pub struct Status {
    /// None while the stream does not exist.
    summary: Mutex<Option<Summary>>,
    /// From when it may be put to disk, in milliseconds after `epoch`.
    idle_from: AtomicU64,
    epoch: Instant,
}

impl Status {
    pub fn new(epoch: Instant) -> Self {
        Self { summary: Mutex::default(), idle_from: u64::MAX.into(), epoch }
    }

    pub fn summary(&self) -> Option<Summary> {
        self.published(Summary::clone)
    }

    pub fn publish(&self, summary: Option<Summary>) {
        *self.summary.lock().expect("only a copy is made under this lock") = summary;
    }

    pub fn published<T>(&self, copy: impl FnOnce(&Summary) -> T) -> Option<T> {
        self.summary.lock().expect("only a copy is made under this lock").as_ref().map(copy)
    }

    /// The stream is at work, or has nothing in memory.
    pub fn clear_idle(&self) {
        self.idle_from.store(u64::MAX, Relaxed);
    }

    pub fn begin_idle(&self, effort: u64) {
        let from = self.epoch.elapsed() + IDLE_AFTER + IDLE_AFTER_EACH_PERCEPT * effort.min(MOST_PERCEPTS) as u32;
        self.idle_from.store(from.as_millis() as u64, Relaxed);
    }

    /// None unless it is idle.
    pub fn idle_since(&self) -> Option<u64> {
        Some(self.idle_from.load(Relaxed))
            .filter(|&from| from != u64::MAX && from <= self.epoch.elapsed().as_millis() as u64)
    }
}
