//! What each connection is doing. One periodic check covers them all, so a request sets no timer.
//!
//! hyper's own header timeout also runs between requests, so it cannot tell an idle connection from a slow one.

use crate::server::limits::{Bound, Limits};
use futures_util::task::AtomicWaker;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll};
use std::time::Duration;

pub const TICK: Duration = Duration::from_millis(250);
/// So many connections are taken beyond the limit, to answer probes and to tell the others why they are refused.
pub const OVERFLOW_CONNECTIONS: usize = 64;
/// A connection that has been idle for fewer ticks is likely to be about to send a request, and is kept.
const MIN_TICKS_TO_EVICT: u32 = 4;

/// All open connections.
#[derive(Default)]
pub struct Connections {
    open: Mutex<BTreeMap<u64, Arc<Connection>>>,
    next_id: AtomicU64,
}

/// The state of one connection.
#[derive(Default)]
pub struct Connection {
    /// Whether it is beyond the limit.
    pub is_overflow: bool,
    /// How many [`BusyGuard`]s exist.
    guards: AtomicU32,
    /// Whether a request has been answered, and no byte has come since.
    is_idle: AtomicBool,
    /// For how long it has been idle, or else has been sending its headers.
    waiting_ticks: AtomicU32,
    /// For how long the client has taken no bytes, from 1; 0 while none are waiting.
    blocked_ticks: AtomicU32,
    received: AtomicU64,
    resumed_writes: AtomicU64,
    is_closing: AtomicBool,
    is_draining: AtomicBool,
    task: AtomicWaker,
}

/// A connection's slot among the limited number.
pub struct Slot {
    pub connection: Arc<Connection>,
    connections: Arc<Connections>,
    id: u64,
}

/// While there is one, the connection is not waiting for a request.
pub struct BusyGuard(Arc<Connection>);

impl Connections {
    pub fn len(&self) -> usize {
        self.open().len()
    }

    pub fn admit(self: &Arc<Self>, is_overflow: bool) -> Slot {
        let (id, connection) =
            (self.next_id.fetch_add(1, Relaxed), Arc::new(Connection { is_overflow, ..Connection::default() }));
        self.open().insert(id, connection.clone());
        Slot { connection, connections: self.clone(), id }
    }

    /// Closes the connection that has waited longest for a request, and says whether there was one.
    pub fn evict(&self) -> bool {
        let mut open = self.open();
        let waiting = open.iter().filter(|(_, connection)| connection.is_waiting());
        let longest = waiting.map(|(&id, connection)| (connection.waiting_ticks.load(Relaxed), id)).max();
        let evicted = longest.filter(|&(ticks, _)| ticks >= MIN_TICKS_TO_EVICT).and_then(|(_, id)| open.remove(&id));
        evicted.inspect(|connection| connection.signal(&connection.is_closing)).is_some()
    }

    /// Lets a [`TICK`] pass, and closes the connections that have then timed out.
    pub fn tick(&self, limits: &Limits, count: impl Fn(Bound)) {
        self.open().retain(|_, connection| {
            let Some(bound) = connection.tick(limits) else { return true };
            count(bound);
            connection.signal(&connection.is_closing);
            false
        });
    }

    /// Has each connection close once its request is answered.
    pub fn drain(&self) {
        self.open().values().for_each(|connection| connection.signal(&connection.is_draining));
    }

    fn open(&self) -> MutexGuard<'_, BTreeMap<u64, Arc<Connection>>> {
        self.open.lock().expect("nothing panics under this lock")
    }
}

impl Connection {
    pub fn busy(self: &Arc<Self>) -> BusyGuard {
        self.guards.fetch_add(1, Relaxed);
        BusyGuard(self.clone())
    }

    /// How many bytes have come.
    pub fn received(&self) -> u64 {
        self.received.load(Relaxed)
    }

    /// How often a blocked write has resumed, which shows that the client is alive.
    pub fn resumed_writes(&self) -> u64 {
        self.resumed_writes.load(Relaxed)
    }

    /// Ready once the connection is to be dropped. The task is also woken when it is to drain.
    pub fn poll_close(&self, context: &mut Context) -> Poll<()> {
        self.task.register(context.waker());
        if self.is_closing.load(Relaxed) { Poll::Ready(()) } else { Poll::Pending }
    }

    pub fn is_draining(&self) -> bool {
        self.is_draining.load(Relaxed)
    }

    pub(super) fn record_read(&self, bytes: usize) {
        self.received.fetch_add(bytes as u64, Relaxed);
        if bytes > 0 && self.is_idle.load(Relaxed) {
            self.start_waiting(false);
        }
    }

    pub(super) fn record_write<T>(&self, outcome: Poll<T>) -> Poll<T> {
        let was_blocked = self.blocked_ticks.load(Relaxed) > 0;
        if outcome.is_pending() != was_blocked {
            self.blocked_ticks.store(outcome.is_pending().into(), Relaxed);
            self.resumed_writes.fetch_add(was_blocked.into(), Relaxed);
        }
        outcome
    }

    fn is_waiting(&self) -> bool {
        self.guards.load(Relaxed) == 0 && self.blocked_ticks.load(Relaxed) == 0
    }

    fn start_waiting(&self, is_idle: bool) {
        self.waiting_ticks.store(0, Relaxed);
        self.is_idle.store(is_idle, Relaxed);
    }

    /// The timeout that has run out, if one has.
    fn tick(&self, limits: &Limits) -> Option<Bound> {
        if let Ok(ticks) = self.blocked_ticks.fetch_update(Relaxed, Relaxed, |ticks| (ticks > 0).then_some(ticks + 1)) {
            return (TICK * (ticks - 1) >= limits.reply_timeout).then_some(Bound::ReplyTimeoutSeconds);
        }
        let (timeout, bound) = match self.is_idle.load(Relaxed) {
            _ if !self.is_waiting() => return None,
            true => (limits.idle_timeout, Bound::IdleTimeoutSeconds),
            false => (limits.header_timeout, Bound::HeaderTimeoutSeconds),
        };
        (TICK * self.waiting_ticks.fetch_add(1, Relaxed) >= timeout).then_some(bound)
    }

    fn signal(&self, flag: &AtomicBool) {
        flag.store(true, Relaxed);
        self.task.wake();
    }
}

impl std::ops::Deref for BusyGuard {
    type Target = Arc<Connection>;

    fn deref(&self) -> &Arc<Connection> {
        &self.0
    }
}

impl Drop for BusyGuard {
    fn drop(&mut self) {
        self.start_waiting(true);
        self.guards.fetch_sub(1, Relaxed);
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.connections.open().remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    #[test]
    fn a_request_may_take_any_time_and_idleness_counts_from_its_end() {
        let (connections, limits, hit) = (Arc::new(Connections::default()), Limits::default(), Cell::new(None));
        let pass =
            |seconds: u32| (0..seconds * 4).for_each(|_| connections.tick(&limits, |bound| hit.set(Some(bound))));
        let slot = connections.admit(false);
        let busy = slot.connection.busy();
        pass(86_400);
        assert!(!connections.evict());
        drop(busy);
        pass(899);
        assert_eq!(hit.get(), None);
        pass(2);
        assert_eq!((hit.get(), connections.len()), (Some(Bound::IdleTimeoutSeconds), 0));
    }
}
