//! A hold on one stream, through which its worker is asked for things.

use super::budget::Idleness;
use super::history::History;
use super::log::Log;
use super::recent::Recent;
use super::state::Summary;
use super::subscribers::{Inbox, Interest, Push};
use super::worker::{Job, Patch, Reply, Task};
use super::write::{Receipt, Write};
use super::{StreamError, StreamName, Streams, Terms, blocking};
use crate::metrics::Counted;
use crate::model::{Model, Settings};
use crate::store::{StoreError, StreamId};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

/// A stream's entry in the registry.
pub(super) struct Entry {
    pub name: StreamName,
    pub queue: mpsc::Sender<Job>,
    pub notes: Arc<Notes>,
    pub holds: AtomicUsize,
}

/// What a worker tells those who must not wait in its queue.
pub(super) struct Notes {
    /// None while the stream does not exist.
    summary: Mutex<Option<Summary>>,
    pub idleness: Idleness,
}

/// A stream, which need not exist yet. Whatever it has been asked to do is done even if the asker leaves.
pub struct Stream {
    streams: Streams,
    entry: Arc<Entry>,
}

/// How long a reading may take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// Well under a millisecond, unless it leaves the async threads by itself.
    Light,
    /// Long enough to leave the async threads for.
    Heavy,
}

/// A subscriber's place among the limited number. It outlasts any one [`Inbox`].
pub struct Seat {
    _permit: OwnedSemaphorePermit,
    _counted: Counted,
}

impl Entry {
    fn is_needless(&self) -> bool {
        self.holds.load(SeqCst) == 0 && self.notes.published(|_| ()).is_none()
    }
}

impl Notes {
    pub fn new(idleness: Idleness) -> Self {
        Self { summary: Mutex::default(), idleness }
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
}

impl Stream {
    /// The caller must keep the entry in the registry meanwhile, by its lock there or by another hold.
    pub(super) fn hold(streams: &Streams, entry: &Arc<Entry>) -> Self {
        entry.holds.fetch_add(1, SeqCst);
        Self { streams: streams.clone(), entry: entry.clone() }
    }

    /// Stores and learns a write. It is refused if the queue is full.
    pub async fn write(&self, write: Write) -> Result<Receipt, StreamError> {
        self.ask(|reply| Task::Write(write, reply)).await
    }

    /// Waits for room in the queue, and returns the write's answer to come. Writes apply in the order of these calls.
    pub async fn submit(&self, write: Write) -> impl Future<Output = Result<Receipt, StreamError>> + use<> {
        self.enqueue(|reply| Task::Write(write, reply)).await
    }

    /// Reads the model as it stands after all writes acknowledged so far.
    pub async fn read<T: Send + 'static>(
        &self,
        effort: Effort,
        read: impl FnOnce(&Model) -> T + Send + 'static,
    ) -> Result<T, StreamError> {
        self.ask(|reply| reading(effort, read, reply)).await
    }

    /// Like [`Stream::submit`], for a reading.
    pub async fn submit_read<T: Send + 'static, F: FnOnce(&Model) -> T + Send + 'static>(
        &self,
        read: F,
    ) -> impl Future<Output = Result<T, StreamError>> + use<T, F> {
        self.enqueue(|reply| reading(Effort::Light, read, reply)).await
    }

    /// The settings as of the last acknowledged change, or those that the stream would be made with.
    pub async fn settings(&self) -> Result<Arc<Settings>, StreamError> {
        Ok(self.terms().await?.settings)
    }

    /// The terms as of the last acknowledged write. It waits in the queue only if the stream is new or still loading,
    /// or if another process may have changed them.
    pub(crate) async fn terms(&self) -> Result<Terms, StreamError> {
        match self.entry.notes.published(|summary| summary.terms.clone()).flatten() {
            Some(terms) if !self.streams.0.shared.store.is_shared() => Ok(terms),
            _ => self.enqueue(Task::Terms).await.await,
        }
    }

    /// The stream at a glance.
    pub async fn summary(&self) -> Result<Summary, StreamError> {
        self.ask(Task::Summarize).await
    }

    /// Merges a patch into the settings and relearns if they call for it. Also says whether this made the stream.
    pub async fn configure(&self, patch: Patch) -> Result<(Summary, bool), StreamError> {
        self.ask(|reply| Task::Configure(patch, reply)).await
    }

    /// All observations so far.
    pub async fn history(&self) -> Result<History, StreamError> {
        let (log, summary) = self.ask(Task::Log).await?;
        History::new(log, summary.filter(|summary| summary.fault.is_none()).map(|summary| summary.settings)).await
    }

    /// Its log so far, and why it does not learn if it does not. It waits for room in the queue.
    pub(super) async fn log(&self) -> Result<(Log, Option<StreamError>), StreamError> {
        let (log, summary) = self.enqueue(Task::Log).await.await?;
        Ok((log, summary.and_then(|summary| summary.fault)))
    }

    pub(super) async fn keep_anew(&self) -> Result<(), StreamError> {
        self.enqueue(Task::KeepAnew).await.await
    }

    pub(super) async fn report(&self, id: StreamId, damage: StoreError) -> Result<(), StreamError> {
        self.enqueue(|reply| Task::Report(id, damage, reply)).await.await
    }

    /// Puts the stream to disk, if it is still idle.
    pub(super) async fn sleep(&self) {
        if self.entry.notes.idleness.since().is_some() {
            let _ = self.ask(Task::Sleep).await;
        }
    }

    /// Its `seq`, and its last events.
    pub async fn recent(&self) -> Result<(u64, Recent), StreamError> {
        self.ask(Task::Recent).await
    }

    /// Erases the stream.
    pub async fn delete(&self) -> Result<(), StreamError> {
        self.ask(Task::Delete).await
    }

    /// Takes a subscriber's place.
    pub fn seat(&self) -> Result<Seat, StreamError> {
        let shared = &self.streams.0.shared;
        let permit = shared.seats.clone().try_acquire_owned();
        let permit = permit.map_err(|_| StreamError::TooManySubscribers(shared.options.max_subscribers))?;
        Ok(Seat { _permit: permit, _counted: Counted::among(&shared.metrics.subscribers) })
    }

    /// An inbox for all later writes, the `seq` before them, and the present if the stream exists.
    pub async fn subscribe(&self, _seat: &Seat, interest: Interest) -> Result<(Inbox, u64, Option<Push>), StreamError> {
        self.enqueue(|reply| Task::Subscribe(interest, reply)).await.await
    }

    async fn ask<T>(&self, task: impl FnOnce(Reply<T>) -> Task) -> Result<T, StreamError> {
        let (job, answer) = self.job(task);
        match self.entry.queue.try_send(job) {
            Err(TrySendError::Full(_)) => Err(StreamError::Busy),
            _ => answer.await,
        }
    }

    async fn enqueue<T, F: FnOnce(Reply<T>) -> Task>(
        &self,
        task: F,
    ) -> impl Future<Output = Result<T, StreamError>> + use<T, F> {
        let (job, answer) = self.job(task);
        let _ = self.entry.queue.send(job).await;
        answer
    }

    /// A closed queue drops the job, which the answer then reports.
    fn job<T, F: FnOnce(Reply<T>) -> Task>(
        &self,
        task: F,
    ) -> (Job, impl Future<Output = Result<T, StreamError>> + use<T, F>) {
        let (reply, answer) = oneshot::channel();
        let job = Box::new((task(reply), Some(Self::hold(&self.streams, &self.entry))));
        (job, async { answer.await.unwrap_or(Err(StreamError::Closing)) })
    }
}

fn reading<T: Send + 'static>(
    effort: Effort,
    read: impl FnOnce(&Model) -> T + Send + 'static,
    reply: Reply<T>,
) -> Task {
    let guarded = move |model: &Model| {
        blocking(effort == Effort::Heavy, || {
            catch_unwind(AssertUnwindSafe(|| read(model))).map_err(|_| StreamError::ReadFailed)
        })
    };
    Task::Read(Box::new(|model| drop(reply.send(model.and_then(guarded)))))
}

impl Drop for Stream {
    /// A name under which nothing is stored leaves the registry with its last hold.
    fn drop(&mut self) {
        if self.entry.holds.fetch_sub(1, SeqCst) == 1 && self.entry.is_needless() {
            self.streams
                .0
                .entries
                .remove_if(&self.entry.name, |_, entry| Arc::ptr_eq(entry, &self.entry) && entry.is_needless());
        }
    }
}
