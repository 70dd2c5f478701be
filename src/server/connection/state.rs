//! What each connection is doing. One clock looks over them all, so a request sets no timer.

use crate::server::limits::{Bound, Limits};
use futures_util::task::AtomicWaker;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::task::{Context, Poll};
use std::time::Duration;

pub const TICK: Duration = Duration::from_millis(250);
/// So many connections are taken beyond the limit, to answer probes and to tell the others why they are refused.
pub const SPARE_CONNECTIONS: usize = 64;
/// A connection that has been quiet for fewer ticks is likely to be about to ask, and does not give way.
const FRESH_TICKS: u32 = 4;

/// All open connections.
#[derive(Default)]
pub struct Links {
    open: Mutex<BTreeMap<u64, Arc<Link>>>,
    admitted: AtomicU64,
}

/// The state of one connection.
#[derive(Default)]
pub struct Link {
    /// Whether it is beyond the limit.
    pub is_spare: bool,
    /// How many [`Busy`] there are.
    users: AtomicU32,
    /// Whether a request has been answered, and no byte has come since.
    is_idle: AtomicBool,
    /// For how long it has been idle, or else has been sending its headers.
    waiting_ticks: AtomicU32,
    /// For how long the client has taken no bytes, from 1; 0 while none are waiting.
    blocked_ticks: AtomicU32,
    received: AtomicU64,
    unblockings: AtomicU64,
    is_cut: AtomicBool,
    is_finishing: AtomicBool,
    task: AtomicWaker,
}

/// A connection's place among the limited number.
pub struct Place {
    pub link: Arc<Link>,
    links: Arc<Links>,
    id: u64,
}

/// While there is one, the connection is not waiting for a request.
pub struct Busy(Arc<Link>);

impl Links {
    pub fn len(&self) -> usize {
        self.open().len()
    }

    pub fn admit(self: &Arc<Self>, is_spare: bool) -> Place {
        let (id, link) = (self.admitted.fetch_add(1, Relaxed), Arc::new(Link { is_spare, ..Link::default() }));
        self.open().insert(id, link.clone());
        Place { link, links: self.clone(), id }
    }

    /// Closes the connection that has waited longest for a request, and says whether there was one.
    pub fn evict(&self) -> bool {
        let mut open = self.open();
        let waiting = open.iter().filter(|(_, link)| link.is_waiting());
        let longest = waiting.map(|(&id, link)| (link.waiting_ticks.load(Relaxed), id)).max();
        let evicted = longest.filter(|&(ticks, _)| ticks >= FRESH_TICKS).and_then(|(_, id)| open.remove(&id));
        evicted.inspect(|link| link.order(&link.is_cut)).is_some()
    }

    /// Lets a [`TICK`] pass, and closes the connections that are then overdue.
    pub fn tick(&self, limits: &Limits, count: impl Fn(Bound)) {
        self.open().retain(|_, link| {
            let Some(bound) = link.tick(limits) else { return true };
            count(bound);
            link.order(&link.is_cut);
            false
        });
    }

    /// Has each connection close once its request is answered.
    pub fn finish(&self) {
        self.open().values().for_each(|link| link.order(&link.is_finishing));
    }

    fn open(&self) -> MutexGuard<'_, BTreeMap<u64, Arc<Link>>> {
        self.open.lock().expect("nothing panics under this lock")
    }
}

impl Link {
    pub fn busy(self: &Arc<Self>) -> Busy {
        self.users.fetch_add(1, Relaxed);
        Busy(self.clone())
    }

    /// How many bytes have come.
    pub fn received(&self) -> u64 {
        self.received.load(Relaxed)
    }

    /// How often the client has made room for more, which shows that it lives.
    pub fn unblockings(&self) -> u64 {
        self.unblockings.load(Relaxed)
    }

    /// Ready once the connection is to be dropped. The task is also woken when it is to finish.
    pub fn poll_cut(&self, context: &mut Context) -> Poll<()> {
        self.task.register(context.waker());
        if self.is_cut.load(Relaxed) { Poll::Ready(()) } else { Poll::Pending }
    }

    pub(super) fn is_finishing(&self) -> bool {
        self.is_finishing.load(Relaxed)
    }

    pub(super) fn note_read(&self, bytes: usize) {
        self.received.fetch_add(bytes as u64, Relaxed);
        if bytes > 0 && self.is_idle.load(Relaxed) {
            self.wait(false);
        }
    }

    pub(super) fn note_write<T>(&self, outcome: Poll<T>) -> Poll<T> {
        let was_blocked = self.blocked_ticks.load(Relaxed) > 0;
        if outcome.is_pending() != was_blocked {
            self.blocked_ticks.store(outcome.is_pending().into(), Relaxed);
            self.unblockings.fetch_add(was_blocked.into(), Relaxed);
        }
        outcome
    }

    fn is_waiting(&self) -> bool {
        self.users.load(Relaxed) == 0 && self.blocked_ticks.load(Relaxed) == 0
    }

    fn wait(&self, is_idle: bool) {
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

    fn order(&self, flag: &AtomicBool) {
        flag.store(true, Relaxed);
        self.task.wake();
    }
}

impl std::ops::Deref for Busy {
    type Target = Arc<Link>;

    fn deref(&self) -> &Arc<Link> {
        &self.0
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.wait(true);
        self.users.fetch_sub(1, Relaxed);
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.links.open().remove(&self.id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::Cell;

    #[test]
    fn a_request_may_take_any_time_and_idleness_counts_from_its_end() {
        let (links, limits, hit) = (Arc::new(Links::default()), Limits::default(), Cell::new(None));
        let pass = |seconds: u32| (0..seconds * 4).for_each(|_| links.tick(&limits, |bound| hit.set(Some(bound))));
        let place = links.admit(false);
        let busy = place.link.busy();
        pass(86_400);
        assert!(!links.evict());
        drop(busy);
        pass(899);
        assert_eq!(hit.get(), None);
        pass(2);
        assert_eq!((hit.get(), links.len()), (Some(Bound::IdleTimeoutSeconds), 0));
    }
}
