//! What a stream's records must agree on. It is kept apart from the learners, so that it works even if they have failed.

use super::StreamError;
use super::bits::BitCount;
use crate::model::Settings;
use crate::observation::{Content, Frame, MAX_FEATURES, Name, Observation, Reading};
use crate::projection::{FrameSettings, Kind};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schema {
    bits: BitCount,
    /// For each feature and control, its first value and whether that was among the `controls`.
    firsts: Arc<BTreeMap<Name, (Reading, bool)>>,
}

impl Default for Schema {
    fn default() -> Self {
        Self { bits: BitCount::AtLeast(0), firsts: Arc::default() }
    }
}

impl Schema {
    /// The schema from the time that these settings are taken on.
    pub fn under(self, settings: &Settings) -> Self {
        Self { bits: BitCount::under(settings, self.bits), ..self }
    }

    /// The first value that a feature or control has had.
    pub fn first(&self, name: &str) -> Option<&Reading> {
        self.firsts.get(name).map(|(first, _)| first)
    }

    /// Whether this is the schema that it came from, with nothing added.
    pub fn is_same(&self, earlier: &Self) -> bool {
        self.bits == earlier.bits && Arc::ptr_eq(&self.firsts, &earlier.firsts)
    }

    /// The schema after the observations, if they agree with this one and with each other.
    pub fn after(&self, observations: &[Observation], settings: &Settings) -> Result<Self, StreamError> {
        let mut schema = self.clone();
        for (observation, record) in observations.iter().zip(1..) {
            let outcome = match &observation.content {
                Some(Content::Vector(vector)) => schema.bits.admit(vector).map_err(|reason| ("bits".into(), reason)),
                Some(Content::Frame(frame)) => schema.admit(frame, &settings.frames),
                _ => Ok(()),
            };
            outcome.map_err(|(field, reason)| StreamError::Misfit { record, field, reason })?;
        }
        Ok(schema)
    }

    /// An error has the field at fault and what is wrong with it.
    fn admit(&mut self, frame: &Frame, settings: &FrameSettings) -> Result<(), (String, String)> {
        for (name, reading, is_control) in frame.readings() {
            let refuse = |reason| (format!("{}.{name}", if is_control { "controls" } else { "values" }), reason);
            let (first, was_control) =
                self.firsts.get(name).map_or((reading, is_control), |(first, was)| (first, *was));
            if is_control && !was_control && !settings.controls.contains(name) {
                return Err(refuse("it has been a feature; to make it a control, name it in `frames.controls`".into()));
            }
            if let Some(reason) = misfit(first, reading, name, settings) {
                return Err(refuse(reason));
            }
            if std::ptr::eq(first, reading) {
                if self.firsts.len() == MAX_FEATURES {
                    return Err(refuse(format!("a stream may have at most {MAX_FEATURES} features and controls")));
                }
                Arc::make_mut(&mut self.firsts).insert(name.clone(), (reading.clone(), is_control));
            }
        }
        Ok(())
    }
}

/// What is wrong, if a reading is not of its feature's kind.
fn misfit(first: &Reading, reading: &Reading, name: &str, settings: &FrameSettings) -> Option<String> {
    let (set, is_plain_number) = (settings.of(name), matches!(reading, Reading::Real(_) | Reading::Whole(_)));
    match set.is_category(first) {
        true if is_plain_number && set.kind != Some(Kind::Category) => Some(format!(
            "it is a category, but {reading} is not; set `frames.features.{name}.kind` to \"number\" or \"category\""
        )),
        false if reading.number().is_none() => Some(format!(
            "it is a number, but {reading} is not; take off an unusual unit or suffix, list a value that means missing \
             in `mapping.states.unknown`, set `frames.features.{name}.kind` to \"category\", or name a column of ids in \
             `mapping.track`"
        )),
        _ => None,
    }
}
