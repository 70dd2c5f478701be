//! A stream as of some record of its log, and its snapshot.

use super::error::StreamError;
use super::keys::Keys;
use super::log::Start;
use super::recent::Recent;
use super::record::{Batch, Record};
use super::schema::Schema;
use super::summary::Summary;
use super::terms::Terms;
use super::write::effort;
use crate::mapping::Dialect;
use crate::model::{Model, Part, Settings};
use crate::observation::{Observation, counted};
use crate::snapshot::{self, Reader, Section, SnapshotError, Writer};
use serde::{Deserialize, Serialize};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// A stream whose time has come to these seconds counts its own, so a time such as 200001 is no date there.
const OWN_CLOCK: std::ops::Range<f64> = 1_900.0..1e8;

pub struct State {
    /// The number of the last record applied.
    pub head: u64,
    pub seq: u64,
    /// What replaying it would cost, in percepts.
    pub effort: u64,
    /// Shared with each summary, since it may name thousands of sensors.
    pub settings: Arc<Settings>,
    pub keys: Keys,
    pub schema: Schema,
    dialect: Arc<Dialect>,
    pub recent: Recent,
    /// None once it has panicked. The fields above do not depend on it, so they go on working.
    model: Option<Model>,
}

/// The stream's own section of a snapshot. It is saved as a tuple of references, which postcard writes alike.
#[derive(Deserialize)]
pub struct SavedStream {
    seq: u64,
    effort: u64,
    /// As JSON, so that a field added later takes its default.
    settings: String,
    /// The same; empty for the default.
    dialect: String,
    keys: Keys,
    schema: Schema,
    recent: Recent,
}

/// What every snapshot begins with, in every version.
#[derive(Serialize, Deserialize)]
pub struct SnapshotHeader {
    version: u32,
    head: u64,
}

impl SnapshotHeader {
    /// The last record that a snapshot has seen.
    pub fn head_of(snapshot: &[u8]) -> Option<u64> {
        postcard::from_bytes(snapshot).ok().map(|header: Self| header.head)
    }

    /// The snapshot for a log in which record `from` has the number `to`.
    pub fn renumbered(snapshot: &[u8], from: u64, to: u64) -> Option<Vec<u8>> {
        let (header, state) = postcard::take_from_bytes::<Self>(snapshot).ok()?;
        let header = postcard::to_stdvec(&Self { head: header.head.checked_sub(from)? + to, ..header }).ok()?;
        Some([&header[..], state].concat())
    }
}

impl State {
    /// The state at the start of a log whose last settings are these.
    pub fn new(start: &Start, last: &Settings) -> Self {
        Self {
            head: start.head,
            seq: start.seq,
            effort: 0,
            model: Some(Model::after(start.seq, &start.times, &start.settings.learning_like(last))),
            settings: start.settings.clone().into(),
            keys: Keys::default(),
            schema: Schema::default().under(&start.settings),
            dialect: Arc::default(),
            recent: Recent::default(),
        }
    }

    pub fn model(&self) -> Result<&Model, StreamError> {
        self.model.as_ref().ok_or(StreamError::Stopped)
    }

    /// Whether some learner cannot take on the settings, and so waits for a rebuild.
    pub fn has_conflict(&self) -> bool {
        self.model.as_ref().is_some_and(|model| !model.fits(&self.settings))
    }

    /// See [`Model::plan_rebuild`].
    pub fn plan_rebuild(&mut self, dropped: u64) -> Vec<Part> {
        self.model.as_mut().map(|model| model.plan_rebuild(&self.settings, dropped)).unwrap_or_default()
    }

    /// Takes on what was learned anew from the same log, up to the same record: all of it if that loses nothing, and
    /// else only these parts. The keys and the dialect stay, as the log may no longer have them.
    pub fn take_rebuilt(&mut self, rebuilt: Self, parts: &[Part], dropped: u64) {
        if dropped == 0 || parts.contains(&Part::Frames) {
            self.schema = rebuilt.schema;
        }
        match (&mut self.model, rebuilt.model) {
            (Some(model), Some(rebuilt)) if dropped > 0 => model.take_parts(rebuilt, parts),
            (_, model) => (self.model, self.recent) = (model, rebuilt.recent),
        }
    }

    /// A replay from the start gives the log's `last` settings, which stand in for those that apply to all history.
    pub fn apply(&mut self, record: Record, last: Option<&Settings>) {
        match record {
            Record::Settings(settings) => {
                self.head += 1;
                self.adopt(*settings, last);
            }
            Record::Write(batch) => {
                let observations = &batch.observations;
                self.apply_write(&batch, self.schema_after(observations), |model, recent| {
                    let first_kept = Recent::first_kept(observations);
                    for (at, observation) in observations.iter().enumerate() {
                        let outcome = model.observe(observation, 0);
                        recent.note(model, observation, &outcome, at >= first_kept);
                    }
                });
            }
        }
    }

    /// For observations that are stored already, and so cannot be refused.
    pub fn schema_after(&self, observations: &[Observation]) -> Schema {
        self.schema.after(observations, &self.settings).unwrap_or_else(|_| self.schema.clone())
    }

    /// Counts a write in, and has `learn` pass its observations to the model.
    pub fn apply_write<T>(
        &mut self,
        Batch { observations, key, dialect }: &Batch,
        schema_after: Schema,
        learn: impl FnOnce(&mut Model, &mut Recent) -> T,
    ) -> Option<T> {
        self.head += 1;
        self.seq += counted(observations);
        self.effort += effort(observations) as u64;
        self.schema = schema_after;
        if let Some(dialect) = dialect {
            self.dialect = dialect.clone().into();
        }
        if let Some(key) = key {
            self.keys.remember(key, self.seq);
        }
        let model = self.model.as_mut()?;
        let learned = catch_unwind(AssertUnwindSafe(|| learn(model, &mut self.recent))).ok();
        if learned.is_none() {
            self.model = None;
        }
        learned
    }

    pub fn terms(&self) -> Terms {
        let mut dialect = self.dialect.clone();
        // Its records may be older than its dialect, or have had no times.
        let has_own_clock = || self.model.as_ref().and_then(Model::time).is_some_and(|time| OWN_CLOCK.contains(&time));
        if !dialect.counts_seconds && dialect.last.is_none() && has_own_clock() {
            Arc::make_mut(&mut dialect).counts_seconds = true;
        }
        Terms { settings: self.settings.clone(), schema: self.schema.clone(), dialect }
    }

    pub fn summary(&self) -> Summary {
        let model = self.model.as_ref();
        Summary {
            seq: self.seq,
            settings: self.settings.clone(),
            sizes: model.map(Model::sizes).unwrap_or_default(),
            forgotten: model.map(Model::forgotten).unwrap_or_default(),
            accuracy: model.map(Model::accuracy).unwrap_or_default(),
            changes: model.map_or(0, |model| model.fluents().changes()),
            episodes: model.map_or(0, |model| model.fluents().episodes()),
            projection_errors: model.map(|model| model.frames().errors().collect()).unwrap_or_default(),
            alerts: model.map(|model| model.alert_counts().collect()).unwrap_or_default(),
            fault: self.model().err(),
            terms: Some(self.terms()),
            dropped: 0,
            damage: None,
            rebuild: None,
            id: None,
        }
    }

    /// None if the model has stopped: the next start should try the log again.
    pub fn snapshot(&self) -> Option<Vec<u8>> {
        let Self { head, seq, effort, settings, keys, schema, dialect, recent, model } = self;
        let mut writer = Writer(postcard::to_stdvec(&SnapshotHeader { version: snapshot::VERSION, head: *head }).ok()?);
        let (settings, dialect) = (serde_json::to_string(settings).ok()?, serde_json::to_string(dialect).ok()?);
        writer.add(Section::Stream, &(seq, effort, settings, dialect, keys, schema, recent));
        model.as_ref()?.save(&mut writer);
        Some(writer.0)
    }

    pub fn restore(snapshot: &[u8]) -> Result<Self, SnapshotError> {
        let (SnapshotHeader { version, head }, sections) =
            postcard::take_from_bytes(snapshot).map_err(|_| SnapshotError::Malformed)?;
        let reader = Reader::new(version, sections)?;
        let SavedStream { seq, effort, settings, dialect, keys, schema, recent } = reader.read(Section::Stream)?;
        let settings = serde_json::from_str(&settings).map_err(|_| SnapshotError::Newer)?;
        let dialect = if dialect.is_empty() { Ok(Arc::default()) } else { serde_json::from_str(&dialect) };
        let (dialect, model) = (dialect.map_err(|_| SnapshotError::Newer)?, Some(Model::restore(&reader)?));
        Ok(Self { head, seq, effort, settings, keys, schema, dialect, recent, model })
    }

    fn adopt(&mut self, settings: Settings, last: Option<&Settings>) {
        if let Some(model) = &mut self.model {
            model.adopt(&settings.learning_like(last.unwrap_or(&settings)));
        }
        self.schema = self.schema.clone().under(&settings);
        if settings.mapping != self.settings.mapping {
            self.dialect = Arc::default();
        }
        self.settings = settings.into();
    }
}
