//! The task that owns one stream. It takes jobs in order, so nobody sees state that is not on disk.

mod catch_up;
mod changes;
mod loaded;
mod rebuild;
mod replica;
mod retention;
mod saver;
mod writes;

use super::context::Context;
use super::entries::Job;
use super::error::StreamError;
use super::name::StreamName;
use super::peers::RemoteChanges;
use super::state::State;
use super::status::Status;
use super::subscribers::{Inbox, Interest, Push};
use super::task::Task;
use crate::store::{Listing, StoreError};
use changes::Changes;
use futures_util::future::OptionFuture;
use replica::Replica;
use std::sync::Arc;
use tokio::sync::mpsc;
use writes::Writes;

/// The most jobs taken from the queue at once, and so the most writes in one append.
const GROUP: usize = 256;

pub struct Worker {
    replica: Replica,
    changes: Changes,
    /// While the stream has subscribers, who must hear of each write by another process.
    remote: Option<Box<RemoteChanges>>,
}

impl Worker {
    pub fn new(name: StreamName, context: Arc<Context>, status: Arc<Status>) -> Self {
        Self { replica: Replica::new(name, context, status), changes: Changes::default(), remote: None }
    }

    /// A `stored` stream is loaded first, and what comes with it is dropped then.
    pub async fn run(mut self, mut queue: mpsc::Receiver<Job>, stored: Option<(Listing, impl Send)>) {
        let (mut jobs, context) = (Vec::new(), self.replica.context.clone());
        if let Some((listing, _while_loading)) = stored {
            // A stream that someone is waiting for does not wait its turn.
            let _turn = tokio::select! {
                turn = context.loads.acquire() => Some(turn),
                _ = queue.recv_many(&mut jobs, GROUP) => None,
            };
            Box::pin(self.replica.load_at_start(listing)).await;
            self.replica.begin_idle();
        }
        while !jobs.is_empty() || self.receive(&mut queue, &mut jobs).await {
            if jobs.iter().any(|job| matches!(job.0, Task::Stop)) {
                queue.close();
            }
            self.work_through(&mut jobs).await;
        }
        // They are stored, and the next start rebuilds.
        self.changes.answer(&self.replica.summary());
        if let Ok(loaded) = self.replica.loaded_mut() {
            Box::pin(loaded.save_all()).await;
        }
    }

    /// False once the queue is closed and empty. The rare steps are boxed, here and below, as their state would
    /// otherwise weigh on every idle stream.
    async fn receive(&mut self, queue: &mut mpsc::Receiver<Job>, jobs: &mut Vec<Job>) -> bool {
        loop {
            if self.changes.are_waiting() && !self.replica.is_rebuilding() {
                Box::pin(self.answer_changes()).await;
            }
            let Replica { subscribers, context, name, .. } = &self.replica;
            let remote = self.remote.take().filter(|_| subscribers.len() > 0);
            self.remote = remote.or_else(|| (subscribers.len() > 0).then(|| context.peers.changes(name))?);
            if self.remote.is_none() && !self.replica.is_rebuilding() {
                return queue.recv_many(jobs, GROUP).await > 0;
            }
            if let Some(is_open) = Box::pin(self.wait(queue, jobs)).await {
                return is_open;
            }
        }
    }

    /// None if something else came before any job.
    async fn wait(&mut self, queue: &mut mpsc::Receiver<Job>, jobs: &mut Vec<Job>) -> Option<bool> {
        tokio::select! {
            count = queue.recv_many(jobs, GROUP) => return Some(count > 0),
            outcome = self.replica.rebuilt() => self.end_rebuild(outcome).await,
            Some(()) = OptionFuture::from(self.remote.as_mut().map(|remote| remote.next())) => self.poll().await,
        }
        None
    }

    async fn end_rebuild(&mut self, outcome: Result<State, StreamError>) {
        if matches!(outcome, Err(StreamError::Closing)) {
            return;
        }
        match self.replica.end_rebuild(outcome).await {
            Err(
                error @ (StreamError::Stopped | StreamError::Store(StoreError::Damaged(_) | StoreError::Failed(_))),
            ) => self.changes.undo(&mut self.replica, error).await,
            // Another process has cut or deleted the log, or the store was away. Loading plans the rebuild again.
            Err(StreamError::Store(_)) if let Ok(log) = self.replica.log() => {
                catch_up::reload_later(&mut self.replica, log.id, log.head).await
            }
            _ => {}
        }
    }

    /// A stream that was unloaded meanwhile is loaded again, and may then be rebuilding again.
    async fn answer_changes(&mut self) {
        let summary = self.replica.present_summary().await;
        if !self.replica.is_rebuilding() {
            self.changes.answer(&summary);
        }
    }

    async fn poll(&mut self) {
        self.replica.subscribers.forget_those_gone();
        let outcome = catch_up::refresh_and_wake(&mut self.replica).await;
        if let Some(remote) = &mut self.remote {
            remote.note_poll(outcome.is_ok());
        }
        self.replica.save_if_due().await;
    }

    async fn work_through(&mut self, jobs: &mut Vec<Job>) {
        let is_use = jobs.iter().any(|job| job.0.wakes());
        if is_use {
            self.replica.clear_idle();
        }
        let mut readiness = Ok(());
        if self.replica.context.peers.may_have_written() && jobs.iter().any(|job| self.needs_the_present(&job.0)) {
            readiness = Box::pin(catch_up::refresh(&mut self.replica)).await;
        }
        if is_use && readiness.is_ok() && self.replica.is_asleep() {
            readiness = Box::pin(self.replica.wake()).await;
        }
        let (mut writes, mut holds) = (Writes::default(), Vec::new());
        for job in jobs.drain(..) {
            let (task, hold) = *job;
            holds.push(hold);
            match (task, &readiness) {
                (task, Err(error)) if !task.is_upkeep() => task.refuse(error.clone()),
                (Task::Sleep(reply), _) if is_use => drop(reply.send(Ok(()))),
                (Task::Write(write, reply), _) => writes.push(write, reply),
                // Writes change no settings, so those before it can wait for those after it.
                (Task::Terms(reply), _) => drop(reply.send(Ok(self.replica.terms()))),
                (task, _) => {
                    writes.flush(&mut self.replica).await;
                    Box::pin(self.perform(task)).await;
                }
            }
        }
        writes.flush(&mut self.replica).await;
        if self.replica.is_save_due() {
            Box::pin(self.replica.save_if_due()).await;
        }
        if is_use {
            self.replica.begin_idle();
        }
    }

    /// A write finds out by itself that the log has moved, unless it is taken for a repeat or a misfit, and so is never
    /// stored.
    fn needs_the_present(&self, task: &Task) -> bool {
        match (task, self.replica.state()) {
            (Task::Write(write, _), Ok(state)) => {
                write.batch.key.as_ref().is_some_and(|key| state.keys.recall(key).is_some())
                    || state.schema.after(&write.batch.observations, &state.settings).is_err()
            }
            _ => !task.is_upkeep(),
        }
    }

    async fn perform(&mut self, task: Task) {
        let replica = &mut self.replica;
        match task {
            Task::Read(reading) => reading(replica.state().and_then(State::model)),
            Task::Summarize(reply) => drop(reply.send(replica.present_summary().await)),
            Task::Configure(change, reply) => self.changes.make(replica, change, reply).await,
            Task::Log(reply) => drop(reply.send(replica.log().map(|log| (log, replica.summary().ok())))),
            Task::Recent(reply) => drop(reply.send(replica.state().map(|state| (state.seq, state.recent.clone())))),
            Task::Subscribe(interest, reply) => drop(reply.send(Ok(subscribe(replica, interest)))),
            Task::Delete(reply) => {
                let outcome = replica.delete().await;
                if outcome.is_ok() {
                    self.changes.answer(&Err(StreamError::NotFound));
                }
                let _ = reply.send(outcome);
            }
            Task::Report(id, damage, reply) => {
                replica.report(id, damage);
                let _ = reply.send(Ok(()));
            }
            Task::ReplaceKept(reply) => {
                if let Ok(loaded) = replica.loaded_mut() {
                    loaded.replace_kept().await;
                }
                let _ = reply.send(Ok(()));
            }
            Task::Sleep(reply) => {
                if self.remote.is_none() {
                    replica.sleep_if_idle().await;
                }
                let _ = reply.send(Ok(()));
            }
            Task::Write(..) | Task::Terms(_) | Task::Stop => {}
        }
    }
}

fn subscribe(replica: &mut Replica, interest: Interest) -> (Inbox, u64, Option<Push>) {
    let seq = replica.state().map_or(0, |state| state.seq);
    let present = replica.state().and_then(State::model).ok().map(|model| {
        let last_track = || model.tracks(0).next_back().map(|track| track.name);
        let track = interest.track.clone().or_else(last_track).unwrap_or_default();
        Push::new(model, track, interest.top, None)
    });
    (replica.subscribers.add(interest, &replica.context), seq, present)
}
