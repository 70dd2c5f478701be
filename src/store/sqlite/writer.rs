//! The one thread that uses the database. Whatever has queued up while it synced goes into its next commit.

use super::log::{Append, Log};
use crate::metrics::{self, LATENCY_BUCKETS};
use crate::store::StoreError;
use prometheus::{Histogram, IntGauge, Registry};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};
use tokio::sync::oneshot;

/// How stale the reported size of the log may be.
const MEASURE_EVERY: Duration = Duration::from_secs(1);

pub enum Command {
    Append(Append, oneshot::Sender<Result<(), StoreError>>),
    Run(Box<dyn FnOnce(&mut Log) + Send>),
    /// Answered once the database is closed.
    Close(oneshot::Sender<()>),
}

pub struct Writer {
    log: Log,
    commit_seconds: Histogram,
    commit_records: Histogram,
    log_bytes: IntGauge,
}

impl Writer {
    pub fn new(log: Log, registry: &Registry) -> Self {
        let histogram = |name, help, buckets: &[f64]| metrics::histogram(registry, name, help, buckets);
        Self {
            log,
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
        }
    }

    pub fn run(mut self, commands: &Receiver<Command>) {
        self.tidy();
        self.measure();
        let mut measured = Instant::now();
        let mut closers = Vec::new();
        while closers.is_empty()
            && let Some(first) = self.wait(commands)
        {
            let (mut appends, mut replies, mut others) = (Vec::new(), Vec::new(), Vec::new());
            for command in std::iter::once(first).chain(commands.try_iter()) {
                match command {
                    Command::Append(append, reply) => {
                        appends.push(append);
                        replies.push(reply);
                    }
                    Command::Run(work) => others.push(work),
                    Command::Close(reply) => closers.push(reply),
                }
            }
            self.commit(&appends, replies);
            others.into_iter().for_each(|work| work(&mut self.log));
            self.tidy();
            if measured.elapsed() > MEASURE_EVERY {
                measured = Instant::now();
                self.measure();
            }
        }
        drop(self);
        for reply in closers {
            let _ = reply.send(());
        }
    }

    fn wait(&self, commands: &Receiver<Command>) -> Option<Command> {
        commands.recv_timeout(MEASURE_EVERY).ok().or_else(|| {
            self.measure();
            commands.recv().ok()
        })
    }

    fn commit(&mut self, appends: &[Append], replies: Vec<oneshot::Sender<Result<(), StoreError>>>) {
        if appends.is_empty() {
            return;
        }
        let outcomes = self.commit_seconds.observe_closure_duration(|| self.log.commit(appends));
        self.commit_records.observe(appends.iter().map(|append| append.payloads.len()).sum::<usize>() as f64);
        for (reply, outcome) in replies.into_iter().zip(outcomes) {
            let _ = reply.send(outcome);
        }
    }

    fn tidy(&mut self) {
        if let Err(error) = self.log.compact_if_due() {
            tracing::warn!(%error, "the journal could not be compacted; its records are safe where they are");
        }
    }

    fn measure(&self) {
        if let Ok(bytes) = self.log.bytes() {
            self.log_bytes.set(bytes);
        }
    }
}
