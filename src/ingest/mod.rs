//! The one way in. A body or file is read by a stream's settings and dialect, and checked against what it has had,
//! whether it comes over HTTP, on a socket or from the command line, and whether it is to be written or only tried.

mod admission;
mod warnings;

pub use admission::Admission;
pub use warnings::{Survey, Warning};

use crate::input::{self, Entry, InputError, Limits, Omissions, Plan, Reader, Reason};
use crate::mapping::{Dialect, Kind};
use crate::model::Settings;
use crate::observation::{Name, Observation, Reading};
use crate::streams::{Key, Schema, Terms, Write, encode_observations};
use std::time::SystemTime;

/// How many records a dry run shows.
pub const PREVIEWED: usize = 10;
/// Reading makes no dialect that is larger.
const MAX_DIALECT_BYTES: usize = 2 << 20;

/// What is to become of a body.
pub enum Purpose {
    /// A write, with its idempotency key.
    Write(Option<Name>),
    /// A dry run or a backtest.
    Trial,
}

/// A body that has been read.
pub struct Ingested {
    pub observations: Vec<Observation>,
    pub report: Report,
    /// The stream's dialect after it, if that is not the one that it had.
    pub dialect: Option<Dialect>,
    /// Whether the stream must have taken it in before a later body can be checked.
    pub changes_schema: bool,
    key: Option<Key>,
}

/// What the sender of a body is told of its reading.
#[derive(Default)]
pub struct Report {
    pub omissions: Omissions,
    pub warnings: Vec<Warning>,
    /// For a trial, how many observations run backward in time on their track.
    pub out_of_order: usize,
    /// The first record that the stream will refuse, unless it knows the write's key from before.
    pub misfit: Option<InputError>,
}

/// What a client needs beside the settings, to read a file as the stream would.
#[derive(serde::Serialize, serde::Deserialize)]
pub struct Handover {
    pub schema: Schema,
    pub dialect: Dialect,
    pub limits: Limits,
}

/// The plan for a stream's records. If `mapping` is given, it says whether the stream's applies to all or to none.
pub fn plan(settings: &Settings, kind: Kind, mapping: Option<bool>) -> Plan {
    let categories = settings.frames.features.iter().filter(|(_, set)| set.is_category(&Reading::Whole(0)));
    Plan {
        kind,
        mapping: settings.mapping.as_ref().filter(|_| mapping != Some(false)).cloned(),
        maps_all: mapping == Some(true),
        is_history: mapping == Some(false),
        zone: settings.time.zone.clone(),
        now: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64(),
        categories: categories.map(|(name, _)| name.clone()).collect(),
        ..Plan::default()
    }
}

/// Reads a whole body. It changes nothing.
pub fn ingest(body: &[u8], plan: &Plan, terms: &Terms, purpose: Purpose) -> Result<Ingested, InputError> {
    let mut reader = Reader::of_body(body, plan, Dialect::clone(&terms.dialect))?;
    let entries = reader.read_to_end()?;
    let dialect = Some(reader.dialect()).filter(|dialect| *dialect != *terms.dialect);
    let mut report = Report { omissions: std::mem::take(&mut reader.omissions), ..Report::default() };
    if matches!(purpose, Purpose::Trial) || plan.mapping.is_some() || entries.first().is_some_and(|it| it.is_mapped) {
        let mut survey = Survey::new(plan, &terms.settings);
        entries.iter().for_each(|entry| survey.add(entry));
        (report.warnings, report.out_of_order) = (survey.warnings(&report.omissions), survey.out_of_order);
    }

    let key = if let Purpose::Write(key) = purpose { key } else { None };
    let mut admission = Admission::new(&terms.settings, terms.schema.clone(), plan);
    let mut entries = input::ordered(entries, plan);
    report.misfit = admission.admit(&mut entries, &mut report.omissions);
    if let Some(misfit) = report.misfit.take_if(|_| key.is_none()) {
        return Err(misfit);
    }
    let observations = observations(entries);
    let key = key.map(|name| {
        let is_relative = reader.has_inferred_times() || admission.has_converted();
        let as_written = is_relative.then(|| as_written(body, plan, terms).ok()).flatten();
        Key::new(name, &encode_observations(as_written.as_ref().unwrap_or(&observations)))
    });
    Ok(Ingested { observations, report, dialect, changes_schema: !admission.schema().is_same(&terms.schema), key })
}

impl Ingested {
    pub fn into_write(self) -> (Write, Report) {
        (Write::in_dialect(self.observations, self.key, self.dialect), self.report)
    }
}

impl Handover {
    pub fn of(terms: &Terms, limits: Limits) -> Self {
        Self { schema: terms.schema.clone(), dialect: Dialect::clone(&terms.dialect), limits }
    }

    /// Takes in what such a client has read: a line with the dialect that its reading has left, and then history.
    pub fn ingest(body: &[u8], plan: &Plan, terms: &Terms, key: Option<Name>) -> Result<Ingested, InputError> {
        let (line, records) = body.split_at(body.iter().position(|&byte| byte == b'\n').unwrap_or_default());
        if line.len() > MAX_DIALECT_BYTES {
            let reason = Reason::Reported(format!("a dialect may have at most {MAX_DIALECT_BYTES} bytes"));
            return Err(InputError::Invalid { line: 1, field: None, reason });
        }
        let dialect = Some(input::document(&input::text(line)?)?).filter(|dialect| *dialect != *terms.dialect);
        Ok(Ingested { dialect, ..ingest(records, plan, terms, Purpose::Write(key))? })
    }
}

/// What a body says apart from how far the stream has come, so that a retry is known for one.
fn as_written(body: &[u8], plan: &Plan, terms: &Terms) -> Result<Vec<Observation>, InputError> {
    let (plan, dialect) = (Plan { now: 0.0, ..plan.clone() }, Dialect { last: None, ..Dialect::clone(&terms.dialect) });
    let mut entries = input::ordered(Reader::of_body(body, &plan, dialect)?.read_to_end()?, &plan);
    admission::respell(&mut entries, &terms.settings, &plan);
    Ok(observations(entries))
}

fn observations(entries: Vec<Entry>) -> Vec<Observation> {
    input::gathered(entries).into_iter().map(|entry| entry.observation).collect()
}
