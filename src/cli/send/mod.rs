//! `portent send`: files are read here, by the stream's settings, and posted in batches.

mod batches;
mod spool;

use super::client::{self, Client, Failure, path};
use super::files::{self, ReadFlags};
use super::output::{items, plain, print, print_json};
use super::settings::{self, Patch};
use crate::input::{InputError, Omissions};
use crate::intake::PREVIEWED;
use crate::mapping::Kind;
use crate::model::Settings;
use crate::streams::StreamName;
use anyhow::{Context, anyhow};
use batches::{Batch, Batches, Job};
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
    /// JSON, JSON Lines, atoms or tables, gzipped or not; - is standard input
    #[arg(default_value = "-")]
    files: Vec<PathBuf>,
    #[arg(long, value_name = "SETTINGS", value_parser = settings::patch, help = settings::HELP)]
    settings: Option<Patch>,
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
    let mut plan = flags.read.plan(&settings_to_be(&client, &flags)?);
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
    let job =
        Job { files: files.clone(), plan, guesses_kind, is_live, resume: *resume, size: batch.get(), bar: bar.clone() };
    let (accepted, out_of_order, seq, records, misfits, has_configured) = Default::default();
    let run = fastrand::u128(..);
    let mut sender = Sender {
        flags: &flags,
        client,
        bar,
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
        Ok(omissions) => sender.report(omissions),
        Err(error) if flags.dry_run => Err(error),
        Err(error) => Err(anyhow!("{error:#}. {}", sender.way_on(&error))),
    }
}

/// Frames, for a stream that has had some: a file of them may happen to hold only 0 and 1.
fn kind_so_far(client: &Client, stream: &StreamName) -> Option<Kind> {
    let description = client.get(&path(stream, "", &[])).ok()?;
    let has_own_sensors = description["sizes"]["sensors"].as_u64()?
        > description["settings"]["frames"]["propositions"].as_object()?.len() as u64;
    (description["sizes"]["features"].as_u64()? > 0 && !has_own_sensors).then_some(Kind::Frames)
}

/// A dry run tells the settings even of a stream that has yet to be made.
fn settings_to_be(client: &Client, flags: &Flags) -> anyhow::Result<Settings> {
    let route = path(&flags.stream, "/percepts?dry_run=true&mapping=false", &[]);
    let mut trial = client.call(Method::POST, &route, None, br#"{"end": true}"#)?;
    let settings: Settings = serde_json::from_value(trial["settings"].take())
        .context("the service has settings that this program does not know; use the same version of both")?;
    Ok(settings.merged(&flags.settings.clone().unwrap_or_default())?)
}

impl Sender<'_> {
    fn send_all(&mut self, mut batches: Batches) -> anyhow::Result<Omissions> {
        // A file that is bad from its start then changes nothing.
        let mut patch = self.flags.settings.as_ref().filter(|_| !self.flags.dry_run);
        while let Some(batch) = batches.next_batch() {
            if let Some(patch) = patch.take() {
                self.persist(
                    Method::PUT,
                    &path(&self.flags.stream, "", &[]),
                    None,
                    json!(patch).to_string().as_bytes(),
                )?;
                self.has_configured = true;
            }
            self.send(&batch)?;
        }
        batches.finish()
    }

    fn send(&mut self, batch: &Batch) -> anyhow::Result<()> {
        let Flags { stream, read, dry_run, .. } = self.flags;
        let route = |dry_run: bool| {
            let query = [("invalid", read.skip_invalid.then(|| "skip".into())), ("dry_run", Some(dry_run.to_string()))];
            path(stream, "/percepts", &query) + "&mapping=false&top=0"
        };
        let key = format!("send-{:x}-{}", self.run, self.done);
        let mut reply = match self.persist(Method::POST, &route(*dry_run), Some(&key), &batch.body) {
            // Only a dry run says on which line a record disagrees with the stream.
            Err(refusal @ Failure::Refused { status: 400, .. }) => {
                return Err(match self.client.call(Method::POST, &route(true), None, &batch.body) {
                    Err(Failure::Refused { problem, .. }) if problem["line"].is_u64() => {
                        in_file(&problem, batch).into()
                    }
                    _ => refusal.into(),
                });
            }
            reply => reply?,
        };
        let count = |key: &str| reply[key].as_u64().unwrap_or_default();
        // A repeat adds nothing, as the try whose answer was lost has added it all.
        self.accepted += if reply["replayed"] == true { batch.observations as u64 } else { count("accepted") };
        self.out_of_order += count("out_of_order");
        let (invalid, reasons) =
            (count("invalid") as usize, items(&reply["errors"]).iter().map(|it| in_file(it, batch)));
        self.misfits.merge(Omissions { skipped: invalid, invalid, reasons: reasons.collect() });
        self.records.extend(items(&reply["records"]).iter().take(PREVIEWED - self.records.len()).cloned());
        (self.done, self.seq) = (self.done + batch.entries, reply["seq"].take());
        self.bar.set_message(format!("({} observations)", self.accepted));
        Ok(())
    }

    fn persist(&self, method: Method, path: &str, key: Option<&str>, body: &[u8]) -> Result<Value, Failure> {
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

    fn way_on(&self, error: &anyhow::Error) -> String {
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

    fn report(self, mut omissions: Omissions) -> anyhow::Result<()> {
        let Self { flags, accepted, out_of_order, seq, records, misfits, .. } = self;
        omissions.merge(misfits);
        let is_all_invalid = accepted == 0 && omissions.invalid > 0;
        if flags.service.json {
            let Omissions { skipped, invalid, reasons } = omissions;
            let errors = Vec::from_iter(reasons.iter().map(ToString::to_string));
            let mut report = json!({"accepted": accepted, "skipped": skipped, "invalid": invalid, "errors": errors});
            match flags.dry_run {
                true => report["records"] = records.into(),
                false => (report["seq"], report["out_of_order"]) = (seq, out_of_order.into()),
            }
            print_json(&report)?;
        } else {
            files::tell(&omissions);
            if out_of_order > 0 {
                eprintln!("warning: {out_of_order} observations ran backward in time; --sort puts a file in order");
            }
            records.iter().try_for_each(print_json)?;
            let verb = if flags.dry_run { "would be added to" } else { "added to" };
            print(format!("{accepted} observations {verb} {}", flags.stream))?;
        }
        anyhow::ensure!(!is_all_invalid, "no record was valid");
        Ok(())
    }
}

/// A problem with a line of a batch, as one with the line of the file that it came from.
fn in_file(problem: &Value, batch: &Batch) -> InputError {
    let line = problem["line"].as_u64().and_then(|line| batch.lines.get((line as usize).checked_sub(1)?));
    let detail = plain(&problem["detail"]);
    let reason = detail.split_once("`: ").map_or(&*detail, |(_, reason)| reason).into();
    InputError::Invalid { line: line.copied().unwrap_or(1), field: problem["field"].as_str().map(Into::into), reason }
}
