//! The task that owns one stream. It takes jobs in order, so nobody sees state that is not on disk.

mod configuring;
mod life;
mod saving;
mod sharing;
mod task;
mod writing;

pub use task::{Job, Patch, Reply, Task};

use super::state::{State, Summary};
use super::stream::Notes;
use super::subscribers::{Inbox, Interest, Push, Subscribers};
use super::{Shared, StreamError, StreamName};
use crate::store::{Listing, StoreError};
use life::Life;
use sharing::Lookout;
use std::sync::Arc;
use tokio::sync::mpsc;

/// The most jobs taken from the queue at once, and so the most writes in one append.
const GROUP: usize = 256;

pub struct Worker {
    name: StreamName,
    shared: Arc<Shared>,
    life: Life,
    subscribers: Subscribers,
    notes: Arc<Notes>,
    /// What the last check of its log found.
    damage: Option<StoreError>,
    /// Each `Log` that is handed out has a copy.
    pin: Arc<()>,
    lookout: Option<Box<Lookout>>,
}

impl Worker {
    pub fn new(name: StreamName, shared: Arc<Shared>, notes: Arc<Notes>) -> Self {
        let (subscribers, damage, pin, lookout) = Default::default();
        Self { name, shared, life: Life::Vacant, subscribers, notes, damage, pin, lookout }
    }

    /// A `stored` stream is loaded first, and what comes with it is dropped then.
    pub async fn run(mut self, mut queue: mpsc::Receiver<Job>, stored: Option<(Listing, impl Send)>) {
        let (mut jobs, shared) = (Vec::new(), self.shared.clone());
        if let Some((listing, _while_loading)) = stored {
            // A stream that someone is waiting for does not wait its turn.
            let _turn = tokio::select! {
                turn = shared.loads.acquire() => Some(turn),
                _ = queue.recv_many(&mut jobs, GROUP) => None,
            };
            Box::pin(self.load_at_start(listing)).await;
            self.rest();
        }
        while !jobs.is_empty() || self.receive(&mut queue, &mut jobs).await {
            if jobs.iter().any(|job| matches!(job.0, Task::Stop)) {
                queue.close();
            }
            self.work_through(&mut jobs).await;
        }
        Box::pin(self.save_all()).await;
    }

    /// False once the queue is closed and empty.
    async fn receive(&mut self, queue: &mut mpsc::Receiver<Job>, jobs: &mut Vec<Job>) -> bool {
        while let Some(lookout) = self.lookout() {
            tokio::select! {
                count = queue.recv_many(jobs, GROUP) => return count > 0,
                () = lookout.next() => Box::pin(self.look_for_changes()).await,
            }
        }
        queue.recv_many(jobs, GROUP).await > 0
    }

    /// The rare steps are boxed, as their state would otherwise weigh on every idle stream.
    async fn work_through(&mut self, jobs: &mut Vec<Job>) {
        let is_use = jobs.iter().any(|job| job.0.wakes());
        if is_use {
            self.notes.idleness.clear();
        }
        let mut readiness = Ok(());
        if self.shared.store.is_shared() && jobs.iter().any(|job| self.needs_the_present(&job.0)) {
            readiness = Box::pin(self.refresh()).await;
        }
        if is_use && readiness.is_ok() && matches!(self.life, Life::Asleep(_)) {
            readiness = Box::pin(self.wake()).await;
        }
        let (mut writes, mut holds) = (Vec::new(), Vec::new());
        for job in jobs.drain(..) {
            let (task, hold) = *job;
            holds.push(hold);
            match (task, &readiness) {
                (task, Err(error)) if !task.is_upkeep() => task.refuse(error.clone()),
                (Task::Sleep(reply), _) if is_use => drop(reply.send(Ok(()))),
                (Task::Write(write, reply), _) => writes.push((write, reply)),
                // Writes change no settings, so those before it can wait for those after it.
                (Task::Terms(reply), _) => drop(reply.send(Ok(self.terms()))),
                (task, _) => {
                    self.write_all(std::mem::take(&mut writes)).await;
                    Box::pin(self.perform(task)).await;
                }
            }
        }
        self.write_all(writes).await;
        if self.is_save_due() {
            Box::pin(self.save()).await;
        }
        if is_use {
            self.rest();
        }
    }

    async fn perform(&mut self, task: Task) {
        match task {
            Task::Read(reading) => reading(self.state().and_then(State::model)),
            Task::Summarize(reply) => drop(reply.send(self.present_summary().await)),
            Task::Configure(patch, reply) => drop(reply.send(self.configure(&patch).await)),
            Task::Log(reply) => drop(reply.send(self.log().map(|log| (log, self.summary().ok())))),
            Task::Recent(reply) => drop(reply.send(self.state().map(|state| (state.seq, state.recent.clone())))),
            Task::Subscribe(interest, reply) => drop(reply.send(Ok(self.subscribe(interest)))),
            Task::Delete(reply) => drop(reply.send(self.delete().await)),
            Task::Report(id, damage, reply) => {
                self.report(id, damage);
                let _ = reply.send(Ok(()));
            }
            Task::KeepAnew(reply) => drop(reply.send(self.keep_anew().await)),
            Task::Sleep(reply) => {
                self.sleep_if_idle().await;
                let _ = reply.send(Ok(()));
            }
            Task::Write(..) | Task::Terms(_) | Task::Stop => {}
        }
    }

    /// It wakes the stream only if another process has added to it.
    async fn present_summary(&mut self) -> Result<Summary, StreamError> {
        if self.summary().is_err() {
            self.wake().await?;
        }
        self.recall_start().await?;
        self.summary()
    }

    fn subscribe(&mut self, interest: Interest) -> (Inbox, u64, Option<Push>) {
        let seq = self.state().map_or(0, |state| state.seq);
        let present = self.state().and_then(State::model).ok().map(|model| {
            let last_track = || model.tracks(0).next_back().map(|track| track.name);
            let track = interest.track.clone().or_else(last_track).unwrap_or_default();
            Push::new(model, track, interest.top, None)
        });
        (self.subscribers.add(interest, &self.shared), seq, present)
    }
}
