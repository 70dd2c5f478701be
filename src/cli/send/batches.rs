//! Files as request bodies, made on another thread while the service learns the one before.

use super::spool::Spool;
use crate::cli::{advice, files};
use crate::input::{self, Entries, Entry, InputError, Omissions, Plan};
use anyhow::{Context, ensure};
use indicatif::ProgressBar;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

/// A batch of wide records is sent once it has about so many bytes.
const BATCH_BYTES: usize = 2 << 20;
/// What has come through a pipe is sent after this long, even if it is little.
const LINGER: Duration = Duration::from_millis(200);

pub struct Job {
    pub files: Vec<PathBuf>,
    pub plan: Plan,
    pub guesses_kind: bool,
    /// Whether records may come slowly.
    pub is_live: bool,
    /// How many entries to pass over.
    pub resume: usize,
    pub size: usize,
    pub bar: ProgressBar,
}

pub struct Batch {
    /// JSON Lines in the form of history.
    pub body: Vec<u8>,
    /// For each of those, the line of the file.
    pub lines: Vec<usize>,
    pub entries: usize,
    pub observations: usize,
}

pub struct Batches {
    full: Receiver<Batch>,
    filling: Arc<Mutex<Filling>>,
    is_live: bool,
    reader: JoinHandle<anyhow::Result<Omissions>>,
}

#[derive(Default)]
struct Filling {
    entries: Vec<Entry>,
    bytes: usize,
}

impl Batches {
    pub fn start(job: Job) -> Self {
        let ((sender, full), filling, is_live) = (mpsc::sync_channel(1), Arc::<Mutex<Filling>>::default(), job.is_live);
        let shared = filling.clone();
        Self { full, filling, is_live, reader: std::thread::spawn(move || job.run(&shared, &sender)) }
    }

    pub fn next_batch(&mut self) -> Option<Batch> {
        loop {
            match self.full.recv_timeout(LINGER) {
                Err(RecvTimeoutError::Timeout) => {}
                received => return received.ok(),
            }
            // The reader holds the lock while it hands over a batch, so none is overtaken.
            if self.is_live
                && let Ok(mut filling) = self.filling.try_lock()
                && let Some(batch) = self.full.try_recv().ok().or_else(|| filling.take())
            {
                return Some(batch);
            }
        }
    }

    /// How the reading went, once there are no more batches.
    pub fn finish(self) -> anyhow::Result<Omissions> {
        self.reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Job {
    fn run(&self, filling: &Mutex<Filling>, full: &SyncSender<Batch>) -> anyhow::Result<Omissions> {
        let lock = || filling.lock().expect("the other holder does not panic");
        let hand_over = |filling: &mut Filling| filling.take().map_or(Ok(()), |batch| full.send(batch));
        let mut count = 0;
        let mut add = |entry: Entry| {
            count += 1;
            if count > self.resume {
                let mut filling = lock();
                if filling.is_full(self.size, &entry) {
                    hand_over(&mut filling)?;
                }
                filling.bytes += entry.size();
                filling.entries.push(entry);
            }
            Ok(())
        };
        let (mut spool, mut omissions) = (None, Omissions::default());
        for file in &self.files {
            let read = self.read(file, |entry| match &mut spool {
                None if self.plan.sorts(&entry) => spool.insert(Spool::new()?).add(entry),
                None => add(entry),
                Some(spool) => spool.add(entry),
            });
            // What has come through a pipe cannot be read again.
            if read.is_err() && self.is_live {
                hand_over(&mut lock())?;
            }
            omissions.merge(read.with_context(|| format!("cannot read {file:?}"))?);
        }
        spool.map_or(Ok(()), |spool| spool.drain(&self.bar, add))?;
        ensure!(count + omissions.skipped > 0, InputError::Empty);
        ensure!(count >= self.resume, "there are only {count} records, which is fewer than --resume passes over");
        hand_over(&mut lock())?;
        Ok(omissions)
    }

    fn read(&self, file: &Path, mut add: impl FnMut(Entry) -> anyhow::Result<()>) -> anyhow::Result<Omissions> {
        let (start, bytes) = input::opening(files::open(file, &self.bar)?, None)?;
        let kind = if self.guesses_kind { input::kind_of(&start, &self.plan) } else { self.plan.kind };
        let plan = Plan { kind, ..self.plan.clone() };
        if self.files.first().is_some_and(|first| first == file) {
            self.bar.suspend(|| advice::tell(&start, &plan));
        }
        let mut entries = Entries::open(bytes, &plan)?;
        entries.try_for_each(|entry| add(entry?))?;
        Ok(entries.omissions)
    }
}

impl Filling {
    /// The parts of one moment stay together, within reason.
    fn is_full(&self, size: usize, next: &Entry) -> bool {
        let time = next.observation.time;
        let goes_on =
            next.is_part && time.is_some() && self.entries.last().is_some_and(|it| it.observation.time == time);
        if goes_on { self.bytes >= 4 * BATCH_BYTES } else { self.entries.len() >= size || self.bytes >= BATCH_BYTES }
    }

    fn take(&mut self) -> Option<Batch> {
        let entries = Some(std::mem::take(self).entries).filter(|entries| !entries.is_empty())?;
        let mut batch = Batch { body: Vec::new(), lines: Vec::new(), entries: entries.len(), observations: 0 };
        for Entry { line, observation, .. } in input::gathered(entries) {
            batch.lines.push(line);
            batch.observations += usize::from(observation.content.is_some());
            observation.write_line(&mut batch.body);
        }
        Some(batch)
    }
}
