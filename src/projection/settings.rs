//! What a stream's owner may choose about learning from frames.

use super::label::is_same_label;
use crate::observation::{Frame, MAX_FEATURES, MAX_NUMBER, Name, Reading};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use utoipa::ToSchema;

/// Settings of the frame learner.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FrameSettings {
    /// Names among a frame's `values` that are controls.
    #[schema(value_type = Vec<String>)]
    pub controls: Vec<Name>,
    /// What cannot be told from a feature's values.
    #[schema(value_type = BTreeMap<String, FeatureSettings>)]
    pub features: BTreeMap<Name, FeatureSettings>,
    /// Sensors, by name, that are on while a feature meets a condition.
    #[schema(value_type = BTreeMap<String, Proposition>)]
    pub propositions: BTreeMap<Name, Proposition>,
    /// What makes the projections.
    pub projector: ProjectorKind,
    /// How much the stream remembers.
    pub limits: FrameLimits,
}

/// What cannot be told from a feature's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FeatureSettings {
    /// It wraps after so much, as a course does after 360.
    pub period: Option<f64>,
    /// The lowest and highest real value. One outside them is missing, and no projection leaves them.
    pub range: Option<[f64; 2]>,
    /// If null, it is told from the first value, and from names such as `lat` and `lon`.
    pub kind: Option<Kind>,
}

/// What a feature's values are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Amounts.
    Number,
    /// Labels, even if they look like numbers.
    Category,
    /// Degrees north.
    Latitude,
    /// Degrees east.
    Longitude,
}

/// A condition on one feature or control: `above`, `below`, both, or `is`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Proposition {
    /// The feature or control that it is about.
    #[schema(value_type = String)]
    pub feature: Name,
    /// It is on above this.
    pub above: Option<f64>,
    /// It is on below this.
    pub below: Option<f64>,
    /// Once on, it stays on until the feature is so far past its threshold.
    pub hysteresis: f64,
    /// It is on while the feature has this value, given as text: `"low"`, `"3"` or `"true"`.
    #[schema(value_type = Option<String>)]
    pub is: Option<Name>,
}

/// What makes the projections.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ProjectorKind {
    /// Trees, precedents and linear models, weighted by their measured error.
    #[default]
    Blend,
    /// Goodman's plain trees, one for each feature.
    Trees,
}

/// Bounds on a stream's memory of frames.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct FrameLimits {
    /// Cases for each horizon, and for decisions. Frames of many features get fewer.
    pub cases: usize,
}

impl Default for FrameLimits {
    fn default() -> Self {
        Self { cases: 10_000 }
    }
}

impl FrameSettings {
    /// The settings of a feature or control.
    pub fn of(&self, name: &str) -> FeatureSettings {
        self.features.get(name).copied().unwrap_or_default()
    }

    /// The state of each proposition that a frame decides, given their states until now.
    pub(super) fn proposition_states(
        &self,
        frame: &Frame,
        state: impl Fn(&str) -> Option<bool>,
    ) -> Vec<(Name, Option<bool>)> {
        if self.propositions.is_empty() {
            return Vec::new();
        }
        let readings = HashMap::<_, _>::from_iter(frame.readings().map(|(name, reading, _)| (name, reading)));
        let decide = |(name, proposition): (&Name, &Proposition)| {
            let (reading, settings) = (readings.get(&proposition.feature)?, self.of(&proposition.feature));
            Some((name.clone(), Some(proposition.holds(reading, settings, state(name) == Some(true))?)))
        };
        self.propositions.iter().filter_map(decide).collect()
    }

    /// The path of the first setting that cannot be used, and what it must be.
    pub fn fault(&self) -> Option<(String, String)> {
        let counts = [self.controls.len(), self.features.len(), self.propositions.len()];
        let too_long =
            ["controls", "features", "propositions"].into_iter().zip(counts).find(|&(_, count)| count > MAX_FEATURES);
        if let Some((name, _)) = too_long {
            return Some((name.into(), format!("at most {MAX_FEATURES} names")));
        }
        let features = self.features.iter().filter_map(|(name, set)| Some(("features", name, set.fault()?)));
        let propositions = self.propositions.iter().filter_map(|(name, set)| {
            let fault = if name.is_empty() { Some(("feature", "under a name")) } else { set.fault() };
            Some(("propositions", name, fault?))
        });
        let (group, name, (field, must_be)) = features.chain(propositions).next()?;
        Some((format!("{group}.{name}.{field}"), must_be.into()))
    }
}

impl FeatureSettings {
    /// The number that a reading stands for, unless it is out of range.
    pub fn number(&self, reading: &Reading) -> Option<f64> {
        reading.number().filter(|number| self.range.is_none_or(|[low, high]| (low..=high).contains(number)))
    }

    /// Whether a feature can begin with this value.
    pub fn accepts(&self, first: &Reading) -> bool {
        self.is_category(first) || self.number(first).is_some()
    }

    /// Whether a feature whose first value is this is a category.
    pub fn is_category(&self, first: &Reading) -> bool {
        let is_set_as_number = self.period.is_some() || self.range.is_some();
        self.kind.map_or(!is_set_as_number && first.number().is_none(), |kind| kind == Kind::Category)
    }

    /// The name of the first field in which the two differ.
    pub(super) fn first_difference(&self, Self { period, range, kind }: Self) -> Option<&'static str> {
        [("period", self.period != period), ("range", self.range != range), ("kind", self.kind != kind)]
            .into_iter()
            .find_map(|(field, differs)| differs.then_some(field))
    }

    fn fault(&self) -> Option<(&'static str, &'static str)> {
        if self.period.is_some_and(|period| !(1e-30..=MAX_NUMBER).contains(&period)) {
            Some(("period", "above 0 and at most 1e30"))
        } else if self.range.is_some_and(|[low, high]| low >= high) {
            Some(("range", "a lower and then a higher number"))
        } else if self.kind == Some(Kind::Category) && (self.period.is_some() || self.range.is_some()) {
            Some(("kind", "a kind of number, since a category has no `period` or `range`"))
        } else {
            None
        }
    }
}

impl Proposition {
    /// None if the reading counts as missing.
    fn holds(&self, reading: &Reading, settings: FeatureSettings, was_on: bool) -> Option<bool> {
        if let Some(label) = &self.is {
            return Some(is_same_label(reading, &Reading::Text(label.clone())));
        }
        let (value, slack) = (settings.number(reading)?, if was_on { self.hysteresis } else { 0.0 });
        let is_above = self.above.is_none_or(|above| value > above - slack);
        Some(is_above && self.below.is_none_or(|below| value < below + slack))
    }

    fn fault(&self) -> Option<(&'static str, &'static str)> {
        if self.feature.is_empty() {
            Some(("feature", "the name of a feature or control"))
        } else if self.is.is_some() == (self.above.is_some() || self.below.is_some()) {
            Some(("above", "given, or `below`, or both; or else `is` alone"))
        } else if self.above.zip(self.below).is_some_and(|(above, below)| above >= below) {
            Some(("below", "greater than `above`"))
        } else {
            (self.hysteresis < 0.0).then_some(("hysteresis", "0 or more"))
        }
    }
}
