//! Asking what to do.

use super::steps::{Named, Plain, StepSchema, Steps};
use crate::input::{Text, Value, Values};
use crate::model::Model;
use crate::observation::Name;
use crate::projection::{self, QuestionError, Request};
use crate::streams::blocking;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use utoipa::ToSchema;

const MAX_BUDGET_MS: f64 = 10_000.0;

/// What to decide.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DecisionRequest {
    /// The state now. Left out, it is the track's last frame.
    #[schema(value_type = HashMap<String, Plain>, example = json!({"angle": 0.1, "rate": -0.4}))]
    #[serde(default)]
    values: Values,
    /// The track whose past leads up to it. Left out, the default track, unless `values` are given: they then stand alone.
    #[schema(value_type = Option<String>)]
    track: Option<Text>,
    /// Where features or controls should be. Left out, rewards are sought.
    #[schema(value_type = HashMap<String, Target>)]
    #[serde(default)]
    goal: BTreeMap<Name, Target>,
    /// What controls may be set to. One that is left out may be set as it has been.
    #[schema(value_type = HashMap<String, Options>)]
    #[serde(default)]
    options: BTreeMap<Name, Options>,
    /// For how many milliseconds it may look ahead; with 0 it only reacts. Left out, it makes a fixed effort.
    #[schema(minimum = 0, maximum = 10_000)]
    budget_ms: Option<f64>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = r#"an object such as {"target": 0, "weight": 1}"#)]
struct Target {
    #[schema(value_type = Plain)]
    target: Value,
    /// What the square of the distance from the target costs at each step.
    #[schema(default = 1, minimum = 0)]
    weight: Option<f64>,
}

/// Some values, or a range.
#[derive(Deserialize, ToSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = r#"expected values such as [-1, 1], or a range such as {"min": -1, "max": 1}"#
)]
enum Options {
    #[schema(value_type = Vec<Plain>)]
    Among(Vec<Value>),
    Between {
        min: f64,
        max: f64,
    },
}

/// The controls that were chosen.
#[derive(Serialize, ToSchema)]
pub struct Decision {
    /// How many observations the stream has had.
    seq: u64,
    #[serde(flatten)]
    choice: Choice,
    /// The actions that were weighed furthest, best first.
    candidates: Vec<Candidate>,
}

#[derive(Serialize, ToSchema)]
struct Choice {
    /// In the types that they were posted with.
    #[schema(value_type = HashMap<String, Plain>)]
    controls: Named,
    /// The discounted rewards to be had, or for a stated goal minus its cost. Null if there was no time to project.
    #[schema(required)]
    value: Option<f64>,
    /// 1 if the projection stays among states that have been seen, and nearer to 0 the further it strays.
    confidence: f32,
}

#[derive(Serialize, ToSchema)]
#[schema(as = DecisionCandidate)]
struct Candidate {
    #[serde(flatten)]
    choice: Choice,
    /// Where it leads if the best controls follow it.
    #[schema(value_type = Vec<StepSchema>)]
    steps: Steps,
}

impl DecisionRequest {
    /// The budget counts from when it was `received`.
    pub fn answer(self, model: &Model, received: Instant) -> Result<Decision, QuestionError> {
        if self.budget_ms.is_some_and(|budget| !(0.0..=MAX_BUDGET_MS).contains(&budget)) {
            return Err(QuestionError::new("budget_ms", format!("must be from 0 to {MAX_BUDGET_MS}")));
        }
        let is_late = self.budget_ms.map(|budget| move || received.elapsed() >= Duration::from_secs_f64(budget / 1e3));
        let target = |(name, Target { target, weight }): (Name, Target)| match target.0 {
            Some(target) => Ok(projection::Target { name, target, weight: weight.unwrap_or(1.0) }),
            None => Err(QuestionError::new(format!("goal.{name}.target"), "must be given")),
        };
        let request = Request {
            values: self.values.into_readings(),
            goal: self.goal.into_iter().map(target).collect::<Result<_, _>>()?,
            options: self.options.into_iter().map(|(name, options)| (name, options.into())).collect(),
        };
        let track = self.track.map(|track| track.0).or(request.values.is_empty().then(Name::default));
        let decide = || model.decide(track.as_deref(), &request, is_late.as_ref().map(|is_late| is_late as _));
        let projection::Decision { features, candidates } = blocking(true, decide)?;
        let candidate = |candidate: projection::Candidate| Candidate {
            choice: (&candidate).into(),
            steps: Steps::bare(&features, candidate.steps),
        };
        Ok(Decision {
            seq: model.seq(),
            choice: (&candidates[0]).into(),
            candidates: candidates.into_iter().map(candidate).collect(),
        })
    }
}

impl From<Options> for projection::Options {
    fn from(options: Options) -> Self {
        match options {
            Options::Among(values) => Self::Among(values.into_iter().filter_map(|value| value.0).collect()),
            Options::Between { min, max } => Self::Between(min, max),
        }
    }
}

impl From<&projection::Candidate> for Choice {
    fn from(candidate: &projection::Candidate) -> Self {
        Self { controls: Named(candidate.controls.clone()), value: candidate.value, confidence: candidate.confidence }
    }
}
