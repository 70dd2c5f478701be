//! A stream's settings, and how a change is merged into them.

use super::tracks::TrackSettings;
use super::watch::{self, Watch};
use crate::clock::TimeSettings;
use crate::fluent::VectorSettings;
use crate::mapping::Mapping;
use crate::observation::{MAX_SENSORS, Name};
use crate::percept::PerceptSettings;
use crate::projection::FrameSettings;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;
use std::num::NonZeroU64;
use utoipa::ToSchema;

/// What a stream's owner may choose.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// How percepts are learned.
    pub percepts: PerceptSettings,
    /// How vectors are read and learned.
    pub vectors: VectorSettings,
    /// How frames are read and learned.
    pub frames: FrameSettings,
    /// How the stream tells the time.
    pub time: TimeSettings,
    /// When tracks end, in logs that do not say.
    pub tracks: TrackSettings,
    /// What raises an alert, by name. They apply from the time that they are set.
    #[schema(value_type = BTreeMap<String, Watch>)]
    pub watches: BTreeMap<Name, Watch>,
    /// How the user's own records are read, from now on. If null, records are in Portent's own form.
    pub mapping: Option<Mapping>,
    /// How much history is kept.
    pub history: HistorySettings,
    /// Follow tracks and predict, but learn nothing from what arrives meanwhile.
    pub frozen: bool,
}

/// How much of a stream's history is kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HistorySettings {
    /// Observations before the last so many may be dropped for good. What was learned from them stays. If
    /// null, history stays whole.
    #[schema(value_type = Option<u64>, minimum = 1)]
    pub keep: Option<NonZeroU64>,
}

/// A change of settings that cannot be made.
#[derive(Clone, Debug, thiserror::Error)]
#[error("setting `{field}`: {reason}")]
pub struct SettingsError {
    /// The path of the setting, such as `percepts.window`.
    pub field: String,
    /// What is wrong with its value.
    pub reason: String,
}

impl Settings {
    /// Applies a JSON merge patch (RFC 7396), in which null restores a default.
    pub fn merged(&self, patch: &serde_json::Map<String, Value>) -> Result<Self, SettingsError> {
        let mut document = serde_json::json!(self);
        if let Some(field) = misplaced_array(&document, patch) {
            return Err(SettingsError { field, reason: "must be an object".into() });
        }
        json_patch::merge(&mut document, &Value::Object(patch.clone()));
        let settings: Self = serde_path_to_error::deserialize(document)
            .map_err(|error| SettingsError { field: error.path().to_string(), reason: error.inner().to_string() })?;
        settings.fault().map_or(Ok(settings), Err)
    }

    /// These settings, with those that apply to all history taken from the `last`. A replay adopts them in this form.
    pub fn learning_like(&self, last: &Self) -> Self {
        let Self { percepts, vectors, frames, .. } = self.clone();
        Self {
            percepts: PerceptSettings { limits: percepts.limits, ..last.percepts.clone() },
            vectors: VectorSettings { sensors: vectors.sensors, limits: vectors.limits, ..last.vectors.clone() },
            frames: FrameSettings { limits: frames.limits, ..last.frames.clone() },
            tracks: last.tracks.clone(),
            ..self.clone()
        }
    }

    /// Whether the two differ only in settings that apply from the time that they are set.
    pub fn learns_like(&self, other: &Self) -> bool {
        self.learning_like(other) == *self
    }

    fn fault(&self) -> Option<SettingsError> {
        let fault = |field: String, range: &str| SettingsError { field, reason: format!("must be {range}") };
        let mut seconds = (self.vectors.seconds().map(|set| ("vectors", set)))
            .chain([("percepts", ("window", self.percepts.window))]);
        if let Some((group, (name, _))) = seconds.find(|(_, (_, seconds))| !(0.0..=1e9).contains(seconds)) {
            return Some(fault(format!("{group}.{name}"), "from 0 to 1,000,000,000 seconds"));
        }
        // The most names must leave room in a symbol's slot; the fewest must hold the widest atom.
        let mut limits = (self.percepts.limits.bounds().into_iter().map(|limit| ("percepts", limit)))
            .chain(self.vectors.bounds().map(|limit| ("vectors", limit)))
            .chain([("frames", ("cases", self.frames.limits.cases))]);
        if let Some((group, (name, _))) = limits.find(|(_, (_, limit))| !(64..=1_000_000).contains(limit)) {
            return Some(fault(format!("{group}.limits.{name}"), "from 64 to 1,000,000"));
        }
        if let Some((field, range)) = self.frames.fault() {
            return Some(fault(format!("frames.{field}"), &range));
        }
        if let Some((field, range)) = self.tracks.fault() {
            return Some(fault(format!("tracks.{field}"), &range));
        }
        if let Some((field, reason)) = watch::fault(&self.watches) {
            return Some(SettingsError { field, reason });
        }
        if let Some((field, range)) = self.mapping.as_ref().and_then(Mapping::fault) {
            return Some(fault(format!("mapping.{field}"), &range));
        }
        let range = format!("at most {MAX_SENSORS} names, all different and none empty");
        (!self.vectors.has_valid_sensors()).then(|| fault("vectors.sensors".into(), &range))
    }
}

/// The path of a group of settings that is given as an array, which serde would read by position.
fn misplaced_array(document: &Value, patch: &serde_json::Map<String, Value>) -> Option<String> {
    patch.iter().filter(|(key, _)| document[key].is_object()).find_map(|(key, value)| match value {
        Value::Array(_) => Some(key.clone()),
        Value::Object(inner) => misplaced_array(&document[key], inner).map(|path| format!("{key}.{path}")),
        _ => None,
    })
}
