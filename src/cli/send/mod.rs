//! `portent send`: files are read here, by the stream's settings, and posted in batches.

mod batches;
mod spool;

use super::client::{self, Client, Failure, path};
use super::files::{self, ReadFlags};
use super::output::{items, plain, print, print_json};
use super::settings::{self, Patch};
use crate::ingest::{Admission, Handover, PREVIEWED};
use crate::input::{self, InputError, Omissions, Plan, Reason};
use crate::mapping::Dialect;
use crate::mapping::Kind;
use crate::streams::StreamName;
use anyhow::{Context, anyhow};
use batches::{Batch, Batches, Job, Totals};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::{Value, json};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;
use ureq::http::Method;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

#[derive(clap::Args)]
pub struct Flags {
    /// The stream, which is made if it is new
    stream: StreamName,
    /// JSON, JSON Lines, atoms, tables or XES, gzipped or not; - is standard input
    #[arg(default_value = "-")]
    files: Vec<PathBuf>,
    #[arg(long, value_name = "SETTINGS", value_parser = settings::patch, help = settings::HELP)]
    settings: Vec<Patch>,
    #[command(flatten)]
    read: ReadFlags,
    /// Change nothing: check all records, and show what the first would become
    #[arg(long)]
    dry_run: bool,
    /// Pass over the first N records, which a run that failed has stored
    #[arg(long, value_name = "N", default_value_t = 0)]
    resume: usize,
    /// The most records in one request
    #[arg(long, value_name = "N", default_value = "10000")]
    batch: NonZeroUsize,
    /// How often to try a request again while the service is busy or away
    #[arg(long, value_name = "N", default_value_t = 10)]
    retries: u32,
    #[command(flatten)]
    service: client::Flags,
}

struct Sender<'a> {
    flags: &'a Flags,
    client: Client,
    bar: ProgressBar,
    admission: Admission<'a>,
    /// The change of settings that has yet to be made.
    patch: Option<Patch>,
    /// Makes this run's idempotency keys its own.
    run: u128,
    /// How many entries the service has taken, with those of an earlier run.
    done: usize,
    accepted: u64,
    out_of_order: u64,
    seq: Value,
    records: Vec<Value>,
    misfits: Omissions,
    has_configured: bool,
}

pub fn run(flags: Flags) -> anyhow::Result<()> {
    let client = flags.service.client()?;
    let (before, Handover { schema, dialect, limits }) = client.terms(&flags.stream)?;
    let settings = settings::merged(before.clone(), &flags.settings)?;
    let dialect = if settings.mapping == before.mapping { dialect } else { Dialect::default() };
    let mut plan = Plan { limits, ..flags.read.plan(&settings) };
    let kind = flags.read.kind.is_none().then(|| kind_so_far(&client, &flags.stream)).flatten();
    plan.kind = kind.unwrap_or(plan.kind);
    let sizes = flags.files.iter().map(|file| match file.to_str() {
        Some("-") => Ok(None),
        _ => {
            file.metadata().map(|it| it.is_file().then_some(it.len())).with_context(|| format!("cannot read {file:?}"))
        }
    });
    let size: Option<u64> = sizes.collect::<anyhow::Result<Vec<_>>>()?.into_iter().sum();
    let template = if size.is_some() { "{wide_bar} {percent}%, {eta} left {msg}" } else { "{spinner} {msg}" };
    let bar = ProgressBar::new(size.unwrap_or_default()).with_style(ProgressStyle::with_template(template)?);
    let bar = bar.with_finish(ProgressFinish::AndClear);
    let Flags { files, read, resume, batch, .. } = &flags;
    let (guesses_kind, is_live) = (read.kind.is_none() && kind.is_none(), size.is_none() && !plan.sort);
    let job = Job {
        files: files.clone(),
        plan: plan.clone(),
        settings: settings.clone(),
        dialect,
        guesses_kind,
        is_live,
        resume: *resume,
        size: batch.get(),
        bar: bar.clone(),
    };
    let (accepted, out_of_order, seq, records, misfits, has_configured) = Default::default();
    let run = fastrand::u128(..);
    let mut sender = Sender {
        flags: &flags,
        client,
        bar,
        admission: Admission::new(&settings, schema.under(&settings), &plan),
        patch: (!flags.settings.is_empty()).then(|| settings::combined(&before, &flags.settings)).transpose()?,
        run,
        done: *resume,
        accepted,
        out_of_order,
        seq,
        records,
        misfits,
        has_configured,
    };
    let outcome = sender.send_all(Batches::start(job));
    sender.bar.finish_and_clear();
    match outcome {
        Ok(totals) => sender.report(totals),
        Err(error) if flags.dry_run => Err(error),
        Err(error) => Err(anyhow!("{error:#}. {}", sender.resume_advice(&error))),
    }
}

/// Frames, for a stream that has had some: a file of them may happen to hold only 0 and 1.
fn kind_so_far(client: &Client, stream: &StreamName) -> Option<Kind> {
    let description = client.get(&path(stream, "", &[])).ok()?;
    let has_own_sensors = description["sizes"]["sensors"].as_u64()?
        > description["settings"]["frames"]["propositions"].as_object()?.len() as u64;
    (description["sizes"]["features"].as_u64()? > 0 && !has_own_sensors).then_some(Kind::Frames)
}

impl Sender<'_> {
    fn send_all(&mut self, mut batches: Batches) -> anyhow::Result<Totals> {
        while let Some(batch) = batches.next_batch() {
            let count = batch.entries.len();
            self.send(batch)?;
            self.done += count;
            self.bar.set_message(format!("({} observations)", self.accepted));
        }
        batches.finish()
    }

    /// A dry run does all but post.
    fn send(&mut self, Batch { mut entries, dialect, .. }: Batch) -> anyhow::Result<()> {
        if let Some(misfit) = self.admission.admit(&mut entries, &mut self.misfits) {
            return Err(misfit.into());
        }
        let entries = input::gathered(entries);
        // For each line of the body, that of the file.
        let lines = Vec::from_iter([1].into_iter().chain(entries.iter().map(|entry| entry.line)));
        let observations = entries.iter().filter(|entry| entry.observation.content.is_some()).count() as u64;
        let mut body = format!("{}\n", json!(dialect)).into_bytes();
        let header = body.len();
        entries.into_iter().for_each(|entry| entry.observation.write_line(&mut body));
        if self.flags.dry_run {
            let records = serde_json::Deserializer::from_slice(&body[header..]).into_iter().flatten();
            self.records.extend(records.take(PREVIEWED - self.records.len()).collect::<Vec<Value>>());
            self.accepted += observations;
            return Ok(());
        }
        if body.len() == header {
            return Ok(());
        }

        // Only now, so that a file that is bad from its start changes nothing.
        let Flags { stream, read, .. } = self.flags;
        if let Some(patch) = self.patch.take() {
            self.call_with_retries(Method::PUT, &path(stream, "", &[]), None, json!(patch).to_string().as_bytes())?;
            self.has_configured = true;
        }
        let invalid = if read.skip_invalid { "skip" } else { "refuse" };
        let route = path(stream, &format!("/percepts?invalid={invalid}&mapping=false&handover=true&top=0"), &[]);
        let key = format!("send-{:x}-{}", self.run, self.done);
        let mut reply = match self.call_with_retries(Method::POST, &route, Some(&key), &body) {
            Err(Failure::Refused { problem, .. }) if problem["line"].is_u64() => Err(in_file(&problem, &lines))?,
            reply => reply?,
        };
        let count = |key: &str| reply[key].as_u64().unwrap_or_default();
        // A repeat adds nothing, as the try whose answer was lost has added it all.
        self.accepted += if reply["replayed"] == true { observations } else { count("accepted") };
        self.out_of_order += count("out_of_order");
        let (invalid, reasons) =
            (count("invalid") as usize, items(&reply["errors"]).iter().map(|it| in_file(it, &lines)));
        self.misfits.merge(Omissions { skipped: invalid, invalid, reasons: reasons.collect(), ..Omissions::default() });
        self.seq = reply["seq"].take();
        Ok(())
    }

    fn call_with_retries(&self, method: Method, path: &str, key: Option<&str>, body: &[u8]) -> Result<Value, Failure> {
        let pauses = std::iter::successors(Some(FIRST_PAUSE), |pause| Some(LONGEST_PAUSE.min(*pause * 2)));
        let mut pauses = pauses.take(self.flags.retries as usize);
        loop {
            match (self.client.call(method.clone(), path, key, body), pauses.next()) {
                (Err(failure), Some(pause)) if failure.may_pass() => {
                    self.bar.set_message("(trying again)");
                    std::thread::sleep(pause);
                }
                (outcome, _) => return outcome,
            }
        }
    }

    fn resume_advice(&self, error: &anyhow::Error) -> String {
        let stored = match self.done {
            0 if self.has_configured => "The settings were stored before that, but no record".into(),
            0 => "Nothing was stored before that".into(),
            done => format!("The first {done} records are stored; to go on, run this again with --resume {done}"),
        };
        match (error.downcast_ref().is_some_and(Failure::may_pass), self.seq.as_u64()) {
            (false, _) => stored,
            (true, None) => stored + ", but the last request may have been",
            (true, Some(seq)) => {
                format!("{stored}, unless the stream's seq is past {seq}: then the last request is too")
            }
        }
    }

    fn report(self, Totals { mut omissions, out_of_order: within_files }: Totals) -> anyhow::Result<()> {
        let Self { flags, accepted, out_of_order, seq, records, misfits, .. } = self;
        let out_of_order = if flags.dry_run { within_files as u64 } else { out_of_order };
        omissions.merge(misfits);
        let is_all_invalid = accepted == 0 && omissions.invalid > 0;
        if flags.service.json {
            let Omissions { skipped, invalid, reasons, .. } = omissions;
            let errors = Vec::from_iter(reasons.iter().map(ToString::to_string));
            let mut report = json!({"accepted": accepted, "skipped": skipped, "invalid": invalid, "errors": errors});
            match flags.dry_run {
                true => report["records"] = records.into(),
                false => report["seq"] = seq,
            }
            report["out_of_order"] = out_of_order.into();
            print_json(&report)?;
        } else {
            files::print_omissions(&omissions);
            files::warn_out_of_order(out_of_order);
            records.iter().try_for_each(print_json)?;
            let verb = if flags.dry_run { "would be added to" } else { "added to" };
            print(format!("{accepted} observations {verb} {}", flags.stream))?;
        }
        anyhow::ensure!(!is_all_invalid, "no record was valid");
        Ok(())
    }
}

/// What the service found wrong with a record, as it may once another writer has changed the stream.
fn in_file(problem: &Value, lines: &[usize]) -> InputError {
    let line = problem["line"].as_u64().and_then(|line| lines.get((line as usize).checked_sub(1)?));
    let reason = Reason::Reported(format!("the service refused it, in its batch at {}", plain(&problem["detail"])));
    InputError::Invalid { line: line.copied().unwrap_or(1), field: None, reason }
}
