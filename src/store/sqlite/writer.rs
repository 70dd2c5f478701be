//! The one task that uses the database. Whatever has queued up while it synced goes into its next commit.

use super::disk::Disk;
use super::log::{self, Append, Log};
use crate::metrics::{self, LATENCY_BUCKETS};
use crate::store::StoreError;
use prometheus::{Histogram, IntGauge, Registry};
use std::time::{Duration, Instant};
use tokio::sync::{mpsc, oneshot};

/// The size of the log and the room on the disk are measured at least this often, while there are appends.
const MEASURE_EVERY: Duration = Duration::from_secs(1);

type Reply = oneshot::Sender<Result<(), StoreError>>;
type Chore = Box<dyn FnOnce(&mut Log) + Send>;

pub enum Command {
    Append(Append, Reply),
    Run(Chore),
    /// Answered once the database is closed.
    Close(oneshot::Sender<()>),
}

pub struct Writer {
    log: Log,
    disk: Disk,
    measured: Instant,
    /// The bytes that may be appended before the disk is measured again.
    room: i64,
    commit_seconds: Histogram,
    commit_records: Histogram,
    log_bytes: IntGauge,
}

impl Writer {
    pub fn new(log: Log, disk: Disk, registry: &Registry) -> Box<Self> {
        let histogram = |name, help, buckets: &[f64]| metrics::histogram(registry, name, help, buckets);
        Box::new(Self {
            log,
            disk,
            measured: Instant::now(),
            room: 0,
            commit_seconds: histogram(
                "commit_duration_seconds",
                "Time to write and sync one group commit.",
                LATENCY_BUCKETS,
            ),
            commit_records: histogram(
                "commit_records",
                "Writes that shared one commit.",
                &[1., 4., 16., 64., 256., 1024.],
            ),
            log_bytes: metrics::gauge(registry, "log_size_bytes", "Size of the log's database."),
        })
    }

    /// Ends early only on a panic, after which every command fails.
    pub async fn run(mut self: Box<Self>, mut commands: mpsc::UnboundedReceiver<Command>) -> Option<()> {
        (self, _) = self.off_thread(|writer| writer.tidy(Vec::new())).await?;
        let mut closers = Vec::new();
        while closers.is_empty()
            && let Some(first) = commands.recv().await
        {
            // The requests that have already arrived get to join this commit. Under load that makes it several times
            // larger.
            tokio::task::yield_now().await;
            let (mut appends, mut replies, mut chores) = (Vec::new(), Vec::new(), Vec::new());
            for command in std::iter::once(first).chain(std::iter::from_fn(|| commands.try_recv().ok())) {
                match command {
                    Command::Append(append, reply) => {
                        appends.push(append);
                        replies.push(reply);
                    }
                    Command::Run(chore) => chores.push(chore),
                    Command::Close(reply) => closers.push(reply),
                }
            }
            if !appends.is_empty() {
                self = self.commit(appends, replies).await?;
            }
            if !chores.is_empty() || self.log.is_compaction_due() {
                (self, _) = self.off_thread(|writer| writer.tidy(chores)).await?;
            }
        }
        tokio::task::spawn_blocking(|| drop(self)).await.ok()?;
        closers.into_iter().try_for_each(|reply| reply.send(()).ok())
    }

    async fn commit(self: Box<Self>, appends: Vec<Append>, replies: Vec<Reply>) -> Option<Box<Self>> {
        self.commit_records.observe(appends.iter().map(|append| append.payloads.len()).sum::<usize>() as f64);
        let commit = move |writer: &mut Self| match writer.take_room(log::weight(&appends) as i64) {
            true => writer.commit_seconds.observe_closure_duration(|| writer.log.commit(&appends)),
            false => vec![Err(StoreError::Full); appends.len()],
        };
        let (writer, outcomes) = self.off_thread(commit).await?;
        for (reply, outcome) in replies.into_iter().zip(outcomes) {
            let _ = reply.send(outcome);
        }
        Some(writer)
    }

    fn tidy(&mut self, chores: Vec<Chore>) {
        chores.into_iter().for_each(|chore| chore(&mut self.log));
        if self.log.is_compaction_due()
            && let Err(error) = self.log.compact()
        {
            tracing::warn!(%error, "the journal could not be compacted; its records are safe where they are");
        }
        self.measure();
    }

    /// Whether so many bytes can be written without breaking into the reserve.
    fn take_room(&mut self, bytes: i64) -> bool {
        if bytes > self.room || self.measured.elapsed() > MEASURE_EVERY {
            self.measure();
        }
        let fits = bytes <= self.room;
        self.room -= if fits { bytes } else { 0 };
        fits
    }

    /// The file does not shrink when records are erased, so the room inside it counts too.
    fn measure(&mut self) {
        let (size, reusable) = self.log.bytes().unwrap_or((self.log_bytes.get(), 0));
        self.log_bytes.set(size);
        (self.measured, self.room) = (Instant::now(), self.disk.spare() + reusable);
    }

    async fn off_thread<T: Send + 'static>(
        mut self: Box<Self>,
        work: impl FnOnce(&mut Self) -> T + Send + 'static,
    ) -> Option<(Box<Self>, T)> {
        let work = move || {
            let outcome = work(&mut self);
            (self, outcome)
        };
        tokio::task::spawn_blocking(work).await.ok()
    }
}
