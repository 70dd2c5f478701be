//! The one task that uses the database. Whatever has queued up while it synced goes into its next commit.

use super::disk::Disk;
use super::log::{self, Append, DatabaseSize, Log};
use crate::metrics::{self, LATENCY_BUCKETS};
use crate::store::StoreError;
use prometheus::{Histogram, IntGauge, Registry};
use std::time::{Duration, Instant};
use tokio::sync::{mpsc, oneshot};

/// The size of the log and the free space on the disk are measured at least this often, while there are appends.
const MEASURE_EVERY: Duration = Duration::from_secs(1);

type Reply = oneshot::Sender<Result<(), StoreError>>;
type Job = Box<dyn FnOnce(&mut Log) + Send>;

pub enum Command {
    Append(Append, Reply),
    Run(Job),
    /// Answered once the database is closed.
    Close(oneshot::Sender<()>),
}

pub struct Writer {
    log: Log,
    disk: Disk,
    measured: Instant,
    /// The bytes that may be appended before the disk is measured again.
    available: i64,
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
            available: 0,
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
        (self, _) = self.off_thread(|writer| writer.run_jobs(Vec::new())).await?;
        let mut close_replies = Vec::new();
        while close_replies.is_empty()
            && let Some(first) = commands.recv().await
        {
            // The requests that have already arrived get to join this commit. Under load that makes it several times
            // larger.
            tokio::task::yield_now().await;
            let (mut appends, mut replies, mut jobs) = (Vec::new(), Vec::new(), Vec::new());
            for command in std::iter::once(first).chain(std::iter::from_fn(|| commands.try_recv().ok())) {
                match command {
                    Command::Append(append, reply) => {
                        appends.push(append);
                        replies.push(reply);
                    }
                    Command::Run(job) => jobs.push(job),
                    Command::Close(reply) => close_replies.push(reply),
                }
            }
            if !appends.is_empty() {
                self = self.commit(appends, replies).await?;
            }
            if !jobs.is_empty() || self.log.is_compaction_due() {
                (self, _) = self.off_thread(|writer| writer.run_jobs(jobs)).await?;
            }
        }
        tokio::task::spawn_blocking(|| drop(self)).await.ok()?;
        close_replies.into_iter().try_for_each(|reply| reply.send(()).ok())
    }

    async fn commit(self: Box<Self>, appends: Vec<Append>, replies: Vec<Reply>) -> Option<Box<Self>> {
        self.commit_records.observe(appends.iter().map(|append| append.payloads.len()).sum::<usize>() as f64);
        let commit = move |writer: &mut Self| match writer.reserve_space(log::estimated_bytes(&appends) as i64) {
            true => writer.commit_seconds.observe_closure_duration(|| writer.log.commit(&appends)),
            false => vec![Err(StoreError::Full); appends.len()],
        };
        let (writer, outcomes) = self.off_thread(commit).await?;
        for (reply, outcome) in replies.into_iter().zip(outcomes) {
            let _ = reply.send(outcome);
        }
        Some(writer)
    }

    fn run_jobs(&mut self, jobs: Vec<Job>) {
        jobs.into_iter().for_each(|job| job(&mut self.log));
        if self.log.is_compaction_due()
            && let Err(error) = self.log.compact()
        {
            tracing::warn!(%error, "the journal could not be compacted; its records are safe where they are");
        }
        self.measure();
    }

    /// Whether so many bytes can be written without using the reserve.
    fn reserve_space(&mut self, bytes: i64) -> bool {
        if bytes > self.available || self.measured.elapsed() > MEASURE_EVERY {
            self.measure();
        }
        let fits = bytes <= self.available;
        self.available -= if fits { bytes } else { 0 };
        fits
    }

    /// The file does not shrink when records are erased, so the free space inside it counts too.
    fn measure(&mut self) {
        let last_known = DatabaseSize { total: self.log_bytes.get(), reusable: 0 };
        let DatabaseSize { total, reusable } = self.log.size().unwrap_or(last_known);
        self.log_bytes.set(total);
        (self.measured, self.available) = (Instant::now(), self.disk.available() + reusable);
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
