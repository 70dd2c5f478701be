//! Files as batches of entries, read on another thread while the service learns the one before.

use super::spool::Spool;
use crate::cli::{advice, files};
use crate::ingest::Survey;
use crate::input::{self, Entry, InputError, Omissions, Plan, Reader};
use crate::mapping::Dialect;
use crate::model::Settings;
use anyhow::{Context, ensure};
use indicatif::ProgressBar;
use std::mem::discriminant;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

/// A batch of wide records is sent once it has about so many bytes.
const BATCH_BYTES: usize = 2 << 20;
/// A pipe may never end, so any warnings are given after so many entries.
const SURVEYED_ENTRIES: usize = 1_000;
/// What has come through a pipe is sent after this long, even if it is little.
const LINGER: Duration = Duration::from_millis(200);

pub struct Job {
    pub files: Vec<PathBuf>,
    pub plan: Plan,
    pub settings: Settings,
    /// That of the stream before this run.
    pub dialect: Dialect,
    pub guesses_kind: bool,
    /// Whether records may come slowly.
    pub is_live: bool,
    /// How many entries to pass over.
    pub resume: usize,
    pub size: usize,
    pub bar: ProgressBar,
}

#[derive(Default)]
pub struct Batch {
    pub entries: Vec<Entry>,
    /// What the stream's dialect is to be after them.
    pub dialect: Dialect,
    bytes: usize,
}

/// How the reading went.
pub struct Totals {
    pub omissions: Omissions,
    pub out_of_order: usize,
}

pub struct Batches {
    full: Receiver<Batch>,
    filling: Arc<Mutex<Batch>>,
    is_live: bool,
    reader: JoinHandle<anyhow::Result<Totals>>,
}

impl Batches {
    pub fn start(job: Job) -> Self {
        let ((sender, full), filling, is_live) = (mpsc::sync_channel(1), Arc::<Mutex<Batch>>::default(), job.is_live);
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
    pub fn finish(self) -> anyhow::Result<Totals> {
        self.reader.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Job {
    fn run(&self, filling: &Mutex<Batch>, full: &SyncSender<Batch>) -> anyhow::Result<Totals> {
        let lock = || filling.lock().expect("the other holder does not panic");
        let hand_over = |filling: &mut Batch| filling.take().map_or(Ok(()), |batch| full.send(batch));
        let mut count = 0;
        let mut add = |entry: Entry, dialect: &Dialect| {
            count += 1;
            if count > self.resume {
                let mut filling = lock();
                if filling.is_full(self.size, &entry) {
                    hand_over(&mut filling)?;
                }
                // A run that is resumed reads its files again, and must go on from the same time as this one did.
                let last = if self.is_live { &dialect.last } else { &self.dialect.last };
                filling.dialect = Dialect { last: last.clone(), ..dialect.clone() };
                filling.bytes += entry.size();
                filling.entries.push(entry);
            }
            Ok(())
        };
        let (mut spool, mut omissions, mut dialect) = (None, Omissions::default(), self.dialect.clone());
        let (mut survey, mut surveyed, mut told) = (Survey::new(&self.plan, &self.settings), 0, Vec::new());
        let mut warn = |survey: &Survey, omissions: &Omissions| {
            for warning in survey.warnings(omissions).iter().filter(|it| !told.contains(&discriminant(*it))) {
                self.bar.suspend(|| files::warn(warning));
            }
            told.extend(survey.warnings(omissions).iter().map(discriminant));
        };
        for file in &self.files {
            let read = self.read(file, &mut dialect, |entry, reader| {
                survey.add(&entry);
                surveyed += 1;
                if self.is_live && surveyed == SURVEYED_ENTRIES {
                    warn(&survey, &reader.omissions);
                }
                match &mut spool {
                    None if self.plan.sorts(&entry) => spool.insert(Spool::new()?).add(entry),
                    None => add(entry, &reader.dialect()),
                    Some(spool) => spool.add(entry),
                }
            });
            // What has come through a pipe cannot be read again.
            if read.is_err() && self.is_live {
                hand_over(&mut lock())?;
            }
            omissions.merge(read.with_context(|| format!("cannot read {file:?}"))?);
            spool.as_mut().map_or(Ok(()), Spool::end_file)?;
        }
        warn(&survey, &omissions);
        spool.map_or(Ok(()), |spool| spool.drain(&self.bar, |entry| add(entry, &dialect)))?;
        ensure!(count + omissions.skipped > 0, InputError::Empty);
        ensure!(count >= self.resume, "there are only {count} records, which is fewer than --resume passes over");
        lock().dialect = dialect;
        hand_over(&mut lock())?;
        Ok(Totals { omissions, out_of_order: survey.out_of_order })
    }

    fn read(
        &self,
        file: &Path,
        dialect: &mut Dialect,
        mut add: impl FnMut(Entry, &Reader) -> anyhow::Result<()>,
    ) -> anyhow::Result<Omissions> {
        let (start, bytes) = input::opening(files::open(file, &self.bar)?, self.plan.encoding)?;
        let mut plan = files::decoded(&self.plan);
        plan.kind = if self.guesses_kind { input::kind_of(&start, &plan) } else { plan.kind };
        if self.files.first().is_some_and(|first| first == file) {
            self.bar.suspend(|| advice::print_notes(&start, &plan));
        }
        let (mut reader, mut entries) = (Reader::open(bytes, &plan, dialect.clone())?, Vec::new());
        while reader.read_into(&mut entries)? {
            entries.drain(..).try_for_each(|entry| add(entry, &reader))?;
        }
        *dialect = reader.dialect();
        Ok(reader.omissions)
    }
}

impl Batch {
    /// The parts of one moment stay together, within reason.
    fn is_full(&self, size: usize, next: &Entry) -> bool {
        let time = next.observation.time;
        let goes_on =
            next.is_part && time.is_some() && self.entries.last().is_some_and(|it| it.observation.time == time);
        if goes_on { self.bytes >= 4 * BATCH_BYTES } else { self.entries.len() >= size || self.bytes >= BATCH_BYTES }
    }

    fn take(&mut self) -> Option<Self> {
        Some(std::mem::take(self)).filter(|batch| !batch.entries.is_empty())
    }
}
