//! A stream as of some record of its log.

use super::StreamError;
use super::keys::Keys;
use super::log::Start;
use super::recent::Recent;
use super::record::{Batch, Record};
use super::schema::Schema;
use super::terms::Terms;
use super::write::effort;
use crate::mapping::Dialect;
use crate::model::{Accuracy, Census, Model, REVISION, Settings};
use crate::observation::{Name, Observation, counted};
use crate::store::{StoreError, StreamId};
use serde::{Deserialize, Serialize};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

#[derive(Serialize, Deserialize)]
pub struct State {
    /// The number of the last record applied. A snapshot has it in its stamp.
    #[serde(skip)]
    pub head: u64,
    pub seq: u64,
    /// What replaying it would cost, in percepts.
    pub effort: u64,
    /// Shared with each summary, since it may name thousands of sensors.
    #[serde(with = "as_json")]
    pub settings: Arc<Settings>,
    pub keys: Keys,
    pub schema: Schema,
    #[serde(skip)]
    pub dialect: Arc<Dialect>,
    pub recent: Recent,
    /// None once it has panicked. The fields above do not depend on it, so they go on working.
    model: Option<Model>,
}

/// A stream at a glance.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// How many observations it has had.
    pub seq: u64,
    /// How many of the first of them its history no longer has.
    pub dropped: u64,
    /// Its settings.
    pub settings: Arc<Settings>,
    /// How much it remembers.
    pub sizes: Census,
    /// How much it has forgotten to stay within its limits.
    pub forgotten: Census,
    /// How well it has predicted of late.
    pub accuracy: Accuracy,
    /// How many times a sensor has opened or closed.
    pub changes: u64,
    /// How many vectors have completed an episode.
    pub episodes: u64,
    /// For some numbers of steps, the running mean error of its projections, in standard deviations.
    pub projection_errors: Vec<(usize, f64)>,
    /// For each watch, how many alerts it has raised.
    pub alerts: Vec<(Name, u64)>,
    /// Why it does not learn, if it does not.
    pub fault: Option<StreamError>,
    /// What a check of its log has found wrong. The stream may learn on, but its history is not whole.
    pub damage: Option<StoreError>,
    /// Its present life.
    pub id: Option<StreamId>,
    /// None if it could not be loaded.
    pub(super) terms: Option<Terms>,
}

/// What every snapshot begins with, in every version.
#[derive(Serialize, Deserialize)]
pub struct Stamp {
    revision: u32,
    head: u64,
}

impl Stamp {
    /// The last record that a snapshot has seen.
    pub fn head_of(snapshot: &[u8]) -> Option<u64> {
        postcard::from_bytes(snapshot).ok().map(|stamp: Self| stamp.head)
    }

    /// The snapshot for a log in which record `from` has the number `to`.
    pub fn renumbered(snapshot: &[u8], from: u64, to: u64) -> Option<Vec<u8>> {
        let (stamp, state) = postcard::take_from_bytes::<Self>(snapshot).ok()?;
        let stamp = postcard::to_stdvec(&Self { head: stamp.head.checked_sub(from)? + to, ..stamp }).ok()?;
        Some([&stamp[..], state].concat())
    }
}

impl State {
    /// The state at the start of a log whose last settings are these.
    pub fn new(start: &Start, settings: Settings) -> Self {
        let mut state = Self {
            head: start.head,
            seq: start.seq,
            effort: 0,
            model: Some(Model::after(start.seq, &start.times, &settings)),
            settings: settings.into(),
            keys: Keys::default(),
            schema: Schema::default(),
            dialect: Arc::default(),
            recent: Recent::default(),
        };
        if start.head > 0 {
            state.adopt(start.settings.clone().into());
        }
        state
    }

    /// Takes on what was learned anew from the same log. The keys stay, as the log may no longer have them all.
    pub fn give_way_to(&mut self, relearned: Self) {
        *self = Self { keys: std::mem::take(&mut self.keys), ..relearned };
    }

    pub fn model(&self) -> Result<&Model, StreamError> {
        self.model.as_ref().ok_or(StreamError::Stopped)
    }

    /// Whether the model works and is what these settings would have made of all history.
    pub fn suits(&self, settings: &Settings) -> bool {
        self.model.as_ref().is_some_and(|model| model.fits(settings))
    }

    pub fn apply(&mut self, record: Record) {
        match record {
            Record::Settings(settings) => {
                self.head += 1;
                self.adopt(settings.into());
            }
            Record::Write(batch) => {
                let observations = &batch.observations;
                self.apply_write(&batch, self.schema_after(observations), |model, recent| {
                    let first_of_note = Recent::first_of_note(observations);
                    for (at, observation) in observations.iter().enumerate() {
                        let outcome = model.observe(observation, 0);
                        recent.note(model, observation, &outcome, at >= first_of_note);
                    }
                });
            }
        }
    }

    /// For observations that are stored already, and so cannot be refused.
    pub fn schema_after(&self, observations: &[Observation]) -> Schema {
        self.schema.after(observations, &self.settings).unwrap_or_else(|_| self.schema.clone())
    }

    /// Counts a write in, and has `teach` pass its observations to the model.
    pub fn apply_write<T>(
        &mut self,
        Batch { observations, key, dialect }: &Batch,
        schema_after: Schema,
        teach: impl FnOnce(&mut Model, &mut Recent) -> T,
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
        let taught = catch_unwind(AssertUnwindSafe(|| teach(model, &mut self.recent))).ok();
        if taught.is_none() {
            self.model = None;
        }
        taught
    }

    pub fn terms(&self) -> Terms {
        Terms { settings: self.settings.clone(), schema: self.schema.clone(), dialect: self.dialect.clone() }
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
            dropped: 0,
            damage: None,
            id: None,
            terms: Some(self.terms()),
        }
    }

    /// None if the model has stopped: the next start should try the log again.
    pub fn snapshot(&self) -> Option<Vec<u8>> {
        self.model.as_ref()?;
        postcard::to_stdvec(&(Stamp { revision: REVISION, head: self.head }, self)).ok()
    }

    /// None if the snapshot is of another revision.
    pub fn restore(snapshot: &[u8]) -> Option<Self> {
        let (Stamp { revision, head }, state) = postcard::take_from_bytes(snapshot).ok()?;
        let state = (revision == REVISION).then(|| postcard::from_bytes(state).ok())??;
        Some(Self { head, ..state })
    }

    fn adopt(&mut self, settings: Arc<Settings>) {
        if let Some(model) = &mut self.model {
            model.adopt(&settings);
        }
        self.schema = self.schema.clone().under(&settings);
        if settings.mapping != self.settings.mapping {
            self.dialect = Arc::default();
        }
        self.settings = settings;
    }
}

/// Settings may have shapes that only a self-describing format can hold.
mod as_json {
    use super::{Arc, Settings};
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(settings: &Settings, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&serde_json::json!(settings))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<Settings>, D::Error> {
        serde_json::from_str(&String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
