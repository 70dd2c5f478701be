//! Keeping the process within its memory, by putting the streams that have been idle longest to disk.

use super::entries::Entries;
use super::stream::Stream;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

const CHECK_EVERY: Duration = Duration::from_millis(50);
/// The default budget, in percent of what the process may use. The rest is for bodies, snapshots and busy streams.
const USUAL_SHARE: u64 = 60;
/// Once over the budget, it makes room down to this percentage of it, so that it need not again at once.
const LOW_MARK: u64 = 90;
/// Memory is measured again after each such part of the idle streams.
const STEPS: usize = 32;

struct Meter {
    system: System,
    process: Pid,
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
pub async fn keep_to_budget(entries: Arc<Entries>, is_loading: impl Fn() -> bool) {
    let context = &entries.context;
    let mut meter = match Meter::new() {
        Ok(meter) => meter,
        Err(error) => return tracing::warn!(%error, "memory cannot be measured here, so all streams stay loaded"),
    };
    let budget = context.options.memory_budget.unwrap_or_else(|| meter.allowance() / 100 * USUAL_SHARE);
    context.metrics.memory_budget.set(budget.try_into().unwrap_or(i64::MAX));
    loop {
        tokio::time::sleep(CHECK_EVERY).await;
        let is_over = meter.resident() > budget;
        context.is_over_budget.store(is_over, Relaxed);
        let is_any_awake = || context.metrics.asleep.get() < entries.len() as i64 || is_loading();
        if is_over && is_any_awake() && meter.resident_after_release() > budget {
            make_room(&entries, || meter.resident_after_release() <= budget / 100 * LOW_MARK).await;
        }
    }
}

async fn make_room(entries: &Arc<Entries>, mut is_enough: impl FnMut() -> bool) {
    let mut idle = entries.collect(|entry| Some((entry.status.idle_since()?, entry.name.clone())));
    idle.sort_unstable();
    for step in idle.chunks(idle.len().div_ceil(STEPS).max(1)) {
        let held = step.iter().filter_map(|(_, name)| entries.hold(name).map(Stream));
        futures_util::future::join_all(held.map(async |stream| stream.sleep().await)).await;
        if is_enough() {
            return;
        }
    }
}
