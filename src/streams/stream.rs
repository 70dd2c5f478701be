//! A hold on one stream, through which its worker is asked for things.

use super::blocking::blocking;
use super::entries::{Hold, Job};
use super::error::StreamError;
use super::history::History;
use super::log::Log;
use super::recent::Recent;
use super::subscribers::{Inbox, Interest, Push};
use super::summary::Summary;
use super::task::{Change, Patch, Reply, Task};
use super::terms::Terms;
use super::write::{Receipt, Write};
use crate::metrics::GaugeGuard;
use crate::model::{Model, Settings};
use crate::store::{StoreError, StreamId};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use tokio::sync::mpsc::error::TrySendError;
use tokio::sync::{OwnedSemaphorePermit, oneshot};

/// A stream, which need not exist yet. Whatever it has been asked to do is done even if the asker leaves.
pub struct Stream(pub(super) Hold);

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
    _gauge: GaugeGuard,
}

impl Stream {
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
        match self.0.context().peers.current(|| self.0.status.published(|summary| summary.terms.clone())?) {
            Some(Some(terms)) => Ok(terms),
            _ => self.enqueue(Task::Terms).await.await,
        }
    }

    /// The stream at a glance.
    pub async fn summary(&self) -> Result<Summary, StreamError> {
        self.ask(Task::Summarize).await
    }

    /// Merges a patch into the settings, and waits for any rebuild that they call for, while the stream goes on. It is
    /// refused if that would lose learning. Also says whether this made the stream.
    pub async fn configure(&self, patch: Patch) -> Result<(Summary, bool), StreamError> {
        self.ask(|reply| Task::Configure(Change { patch, may_forget: false }, reply)).await
    }

    /// Like [`Stream::configure`], even if that loses what was learned from dropped history.
    pub async fn configure_and_forget(&self, patch: Patch) -> Result<(Summary, bool), StreamError> {
        self.ask(|reply| Task::Configure(Change { patch, may_forget: true }, reply)).await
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

    pub(super) async fn replace_kept(&self) -> Result<(), StreamError> {
        self.enqueue(Task::ReplaceKept).await.await
    }

    pub(super) async fn report(&self, id: StreamId, damage: StoreError) -> Result<(), StreamError> {
        self.enqueue(|reply| Task::Report(id, damage, reply)).await.await
    }

    /// Puts the stream to disk, if it is still idle.
    pub(super) async fn sleep(&self) {
        if self.0.status.idle_since().is_some() {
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
        let context = self.0.context();
        let permit = context.seats.clone().try_acquire_owned();
        let permit = permit.map_err(|_| StreamError::TooManySubscribers(context.options.max_subscribers))?;
        Ok(Seat { _permit: permit, _gauge: GaugeGuard::new(&context.metrics.subscribers) })
    }

    /// An inbox for all later writes, the `seq` before them, and the present if the stream exists.
    pub async fn subscribe(&self, _seat: &Seat, interest: Interest) -> Result<(Inbox, u64, Option<Push>), StreamError> {
        self.enqueue(|reply| Task::Subscribe(interest, reply)).await.await
    }

    async fn ask<T>(&self, task: impl FnOnce(Reply<T>) -> Task) -> Result<T, StreamError> {
        let (job, answer) = self.job(task);
        match self.0.queue.try_send(job) {
            Err(TrySendError::Full(_)) => Err(StreamError::Busy),
            _ => answer.await,
        }
    }

    async fn enqueue<T, F: FnOnce(Reply<T>) -> Task>(
        &self,
        task: F,
    ) -> impl Future<Output = Result<T, StreamError>> + use<T, F> {
        let (job, answer) = self.job(task);
        let _ = self.0.queue.send(job).await;
        answer
    }

    /// A closed queue drops the job, which the answer then reports.
    fn job<T, F: FnOnce(Reply<T>) -> Task>(
        &self,
        task: F,
    ) -> (Job, impl Future<Output = Result<T, StreamError>> + use<T, F>) {
        let (reply, answer) = oneshot::channel();
        let job = Box::new((task(reply), Some(self.0.clone())));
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
