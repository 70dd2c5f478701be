//! Readings, and projected steps of them.

use crate::observation::{Name, Percept, Reading};
use crate::projection::{Estimate, Step as ProjectedStep};
use serde::{Serialize, Serializer};
use utoipa::ToSchema;

/// A number, a category, true or false, or null for missing.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[schema(as = Reading)]
pub enum Plain<'a> {
    #[schema(value_type = f64)]
    Number(serde_json::Number),
    Flag(bool),
    Text(&'a str),
    Missing,
}

/// An object whose keys keep their order.
pub struct Object<I>(pub I);

/// Steps, and the names of their features.
pub struct Steps {
    pub features: Vec<Name>,
    pub steps: Vec<ProjectedStep>,
    pub percepts: Vec<Percept>,
    /// Whether they have intervals and confidence.
    pub are_measured: bool,
}

/// One projected frame, vector or percept.
#[derive(Serialize, ToSchema)]
pub struct Step<V, B> {
    /// From 1.
    step: usize,
    /// In seconds.
    time: f64,
    /// By feature. For a track of vectors, each sensor's chance of being on.
    #[schema(value_type = HashMap<String, Plain>)]
    values: V,
    /// With `high`, an 80% interval for each number whose error has been measured. For an angle it may cross the wrap.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<HashMap<String, f64>>, nullable = false)]
    low: Option<B>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<HashMap<String, f64>>, nullable = false)]
    high: Option<B>,
    /// From 0, for no better than the features' means or not yet tested, to 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    confidence: Option<f32>,
    /// For a track of percepts, the likeliest one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    percept: Option<Atom>,
}

/// A percept.
#[derive(Serialize, ToSchema)]
pub struct Atom {
    #[schema(value_type = String)]
    predicate: Name,
    #[schema(value_type = Vec<String>)]
    args: Vec<Name>,
}

/// How [`Steps`] are described.
pub type StepSchema = Step<String, String>;

impl Steps {
    pub fn bare(features: &[Name], steps: Vec<ProjectedStep>) -> Self {
        Self { features: features.into(), steps, percepts: Vec::new(), are_measured: false }
    }
}

impl Serialize for Steps {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.steps.iter().enumerate().map(|(at, step)| {
            let named = self.features.iter().zip(&step.estimates);
            let side = |side: usize| {
                let bound = move |(name, estimate): (_, &Estimate)| Some((name, estimate.interval?[side]));
                self.are_measured.then(|| Object(named.clone().filter_map(bound)))
            };
            Step {
                step: at + 1,
                time: step.time,
                values: Object(
                    named.clone().filter_map(|(name, estimate)| Some((name, Plain::from(estimate.value.as_ref()?)))),
                ),
                low: side(0),
                high: side(1),
                confidence: self.are_measured.then_some(step.confidence),
                percept: self.percepts.get(at).cloned().map(Atom::from),
            }
        }))
    }
}

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for Object<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

impl From<Percept> for Atom {
    fn from(Percept { predicate, args }: Percept) -> Self {
        Self { predicate, args }
    }
}

impl<'a> From<&'a Reading> for Plain<'a> {
    fn from(reading: &'a Reading) -> Self {
        match reading {
            Reading::Real(number) => serde_json::Number::from_f64(*number).map_or(Self::Missing, Self::Number),
            Reading::Whole(number) => Self::Number((*number).into()),
            Reading::Flag(flag) => Self::Flag(*flag),
            Reading::Text(text) => Self::Text(text),
        }
    }
}

/// Features or controls by name, with null for missing.
pub struct Named(pub crate::observation::Readings);

impl Serialize for Named {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(
            self.0.iter().map(|(name, reading)| (name, reading.as_ref().map_or(Plain::Missing, Plain::from))),
        )
    }
}
