//! Keeping the process within its memory, by putting the streams that have been idle longest to disk.

use super::Streams;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

const CHECK_EVERY: Duration = Duration::from_millis(50);
/// The default budget, in percent of what the process may use. The rest is for bodies, snapshots and busy streams.
const USUAL_SHARE: u64 = 60;
/// Once over the budget, it makes room down to this percentage of it, so that it need not again at once.
const LOW_MARK: u64 = 90;
/// Memory is measured again after each such part of the idle streams.
const STEPS: usize = 32;
/// A stream is idle after this long, and so many times the percepts that it has learned, up to a limit: waking a large
/// stream costs more, and must not take up most of its time.
const IDLE_AFTER: (Duration, Duration, u64) = (Duration::from_millis(20), Duration::from_micros(2), 1_000_000);

/// From when a stream may be put to disk.
pub struct Idleness {
    /// In milliseconds after `epoch`.
    from: AtomicU64,
    epoch: Instant,
}

struct Meter {
    system: System,
    process: Pid,
}

impl Idleness {
    pub fn new(epoch: Instant) -> Self {
        Self { from: u64::MAX.into(), epoch }
    }

    /// The stream is at work, or has nothing in memory.
    pub fn clear(&self) {
        self.from.store(u64::MAX, Relaxed);
    }

    pub fn begin(&self, effort: u64) {
        let (least, per_percept, most_percepts) = IDLE_AFTER;
        let from = self.epoch.elapsed() + least + per_percept * effort.min(most_percepts) as u32;
        self.from.store(from.as_millis() as u64, Relaxed);
    }

    /// None unless it is idle.
    pub fn since(&self) -> Option<u64> {
        Some(self.from.load(Relaxed))
            .filter(|&from| from != u64::MAX && from <= self.epoch.elapsed().as_millis() as u64)
    }
}

impl Meter {
    fn new() -> Result<Self, sysinfo::Error> {
        Ok(Self { system: System::new()?, process: Pid::from_u32(std::process::id()) })
    }

    fn resident(&mut self) -> u64 {
        let memory = ProcessRefreshKind::nothing().with_memory().without_tasks();
        self.system.refresh_processes_specifics(ProcessesToUpdate::Some(&[self.process]), false, memory);
        self.system.process(self.process).map_or(0, |process| process.memory())
    }

    /// The allocator holds on to freed memory for a while, unless it is asked.
    fn resident_after_release(&mut self) -> u64 {
        mimalloc::collect(true);
        self.resident()
    }

    /// The least of the machine's memory and the limits of the container and of the process's control group.
    fn allowance(&mut self) -> u64 {
        self.system.refresh_memory();
        self.resident();
        let groups = [self.system.cgroup_limits(), self.system.process(self.process).and_then(|it| it.cgroup_limits())];
        groups.into_iter().flatten().map(|limits| limits.total_memory).fold(self.system.total_memory(), u64::min)
    }
}

/// Runs for as long as the service does.
pub async fn keep_to_budget(streams: Streams) {
    let shared = &streams.0.shared;
    let mut meter = match Meter::new() {
        Ok(meter) => meter,
        Err(error) => return tracing::warn!(%error, "memory cannot be measured here, so all streams stay loaded"),
    };
    let budget = shared.options.memory_budget.unwrap_or_else(|| meter.allowance() / 100 * USUAL_SHARE);
    shared.metrics.memory_budget.set(budget.try_into().unwrap_or(i64::MAX));
    loop {
        tokio::time::sleep(CHECK_EVERY).await;
        let is_over = meter.resident() > budget;
        shared.is_over_budget.store(is_over, Relaxed);
        let is_any_awake = || shared.metrics.asleep.get() < streams.0.entries.len() as i64 || !streams.is_ready();
        if is_over && is_any_awake() && meter.resident_after_release() > budget {
            make_room(&streams, || meter.resident_after_release() <= budget / 100 * LOW_MARK).await;
        }
    }
}

async fn make_room(streams: &Streams, mut is_enough: impl FnMut() -> bool) {
    let idle = streams.0.entries.iter().filter_map(|entry| Some((entry.notes.idleness.since()?, entry.name.clone())));
    let mut idle: Vec<_> = idle.collect();
    idle.sort_unstable();
    for step in idle.chunks(idle.len().div_ceil(STEPS).max(1)) {
        let held = step.iter().filter_map(|(_, name)| streams.held(name));
        futures_util::future::join_all(held.map(async |stream| stream.sleep().await)).await;
        if is_enough() {
            return;
        }
    }
}
