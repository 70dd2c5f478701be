//! The streams that a process knows, and the holds that keep a name among them while nothing is stored under it.

use super::context::Context;
use super::name::StreamName;
use super::status::Status;
use super::summary::Summary;
use super::task::Task;
use dashmap::DashMap;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use tokio::sync::mpsc;

/// It holds its stream until the task is done, though whoever asked may have left.
pub type Job = Box<(Task, Option<Hold>)>;

pub struct Entries {
    pub context: Arc<Context>,
    by_name: DashMap<StreamName, Arc<Entry>>,
}

pub struct Entry {
    pub name: StreamName,
    pub queue: mpsc::Sender<Job>,
    pub status: Arc<Status>,
    holds: AtomicUsize,
}

/// Keeps an entry among the others.
pub struct Hold {
    entries: Arc<Entries>,
    entry: Arc<Entry>,
}

impl Entries {
    pub fn new(context: Context) -> Arc<Self> {
        Arc::new(Self { context: context.into(), by_name: DashMap::new() })
    }

    pub fn len(&self) -> usize {
        self.by_name.len()
    }

    pub fn hold(self: &Arc<Self>, name: &StreamName) -> Option<Hold> {
        self.by_name.get(name).map(|entry| Hold::new(self, &entry))
    }

    /// If the entry is new, its queue comes too, and needs a worker.
    pub fn hold_or_add(self: &Arc<Self>, name: &StreamName) -> (Hold, Option<mpsc::Receiver<Job>>) {
        let mut jobs = None;
        let entry = self.by_name.entry(name.clone()).or_insert_with(|| {
            let (queue, receiver) = mpsc::channel(self.context.options.max_queue);
            jobs = Some(receiver);
            let status = Arc::new(Status::new(self.context.opened));
            Arc::new(Entry { name: name.clone(), queue, status, holds: 0.into() })
        });
        (Hold::new(self, &entry), jobs)
    }

    /// Something of each, in no order.
    pub fn collect<T>(&self, pick: impl Fn(&Entry) -> Option<T>) -> Vec<T> {
        self.by_name.iter().filter_map(|entry| pick(&entry)).collect()
    }

    pub fn names(&self) -> Vec<StreamName> {
        self.collect(|entry| Some(entry.name.clone()))
    }

    pub fn summary(&self, name: &StreamName) -> Option<Summary> {
        self.by_name.get(name)?.status.summary()
    }

    pub fn clear(&self) {
        self.by_name.clear();
    }
}

impl Entry {
    fn is_needless(&self) -> bool {
        self.holds.load(SeqCst) == 0 && self.status.published(|_| ()).is_none()
    }
}

impl Hold {
    /// The caller must keep the entry among the others meanwhile, by its lock there or by another hold.
    fn new(entries: &Arc<Entries>, entry: &Arc<Entry>) -> Self {
        entry.holds.fetch_add(1, SeqCst);
        Self { entries: entries.clone(), entry: entry.clone() }
    }

    pub fn context(&self) -> &Context {
        &self.entries.context
    }
}

impl Clone for Hold {
    fn clone(&self) -> Self {
        Self::new(&self.entries, &self.entry)
    }
}

impl Deref for Hold {
    type Target = Entry;

    fn deref(&self) -> &Entry {
        &self.entry
    }
}

impl Drop for Hold {
    /// A name under which nothing is stored goes with its last hold.
    fn drop(&mut self) {
        if self.entry.holds.fetch_sub(1, SeqCst) == 1 && self.entry.is_needless() {
            let is_needless = |_: &_, entry: &Arc<Entry>| Arc::ptr_eq(entry, &self.entry) && entry.is_needless();
            self.entries.by_name.remove_if(&self.entry.name, is_needless);
        }
    }
}
