//! What comes next on a track.

mod explanation;

use crate::model::{Model, Part};
use crate::observation::Name;
use crate::percept::{self, Predictor};
use crate::server::App;
use crate::server::extract::{Count, DEFAULT_TOP, Named, Params};
use crate::server::json::Json;
use crate::server::problem::Problem;
use crate::server::wire::Liveness;
use crate::server::wire::{Item, Prediction, UnderWay, convert, page};
use crate::streams::{Effort, blocking};
use axum::extract::State;
use explanation::Explanation;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use utoipa::{IntoParams, ToSchema};

const MAX_SEQUENCES: usize = 10;
const MAX_SEQUENCE_STEPS: usize = 50;

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Question {
    /// Left out, the default track. An unknown track is a fresh one.
    #[param(value_type = String)]
    track: Name,
    /// How many predictions, novel atoms and sequences to return; of sequences, at most 10.
    #[param(value_type = u8, required = false, default = 5, maximum = 100)]
    top: Option<Count>,
    /// Adds `sequences` of this many percepts.
    #[param(value_type = u8, maximum = 50)]
    steps: Count,
    /// Keeps the predictions and novel atoms that name this constant. Their probabilities stay as they are.
    #[param(value_type = String)]
    about: Option<Name>,
    /// Adds to each prediction its `explanation`.
    explain: bool,
}

/// What comes next on a track.
#[derive(Serialize, ToSchema)]
pub struct Forecast {
    /// How many observations the stream has had.
    seq: u64,
    #[serde(flatten)]
    liveness: Liveness,
    /// Likeliest first; empty when nothing is known.
    predictions: Vec<Explained>,
    /// The likely atoms that need a constant never seen.
    novel: Vec<Novel>,
    /// The probability that the track ends here; 0 until some track of the stream has.
    ends: f32,
    /// For a track of vectors, the fluents that have begun on it, earliest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    under_way: Option<Vec<UnderWay>>,
    /// With `steps`, the likeliest runs of percepts.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    sequences: Option<Vec<Sequence>>,
    /// Present if there is little to go by, and says why.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    note: Option<&'static str>,
}

/// A percept that may come next, and on request why.
#[derive(Serialize, ToSchema)]
struct Explained {
    #[serde(flatten)]
    prediction: Prediction,
    /// With `explain=true`. The last predictions go without once the explanations have come to 4 MiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Explanation>, nullable = false)]
    explanation: Option<Item<Explanation>>,
}

/// A percept that may come next, with null for each constant never seen.
#[derive(Serialize, ToSchema)]
struct Novel {
    #[schema(value_type = String)]
    predicate: Name,
    #[schema(value_type = Vec<Option<String>>, example = json!([null, "road"]))]
    args: Vec<Option<Name>>,
    probability: f32,
    #[schema(required)]
    eta: Option<f32>,
}

/// Percepts that may come one after another.
#[derive(Serialize, ToSchema)]
struct Sequence {
    /// The probability of the whole.
    probability: f32,
    /// Each with its probability given those before it, and its `eta` from now.
    steps: Vec<Prediction>,
    /// Whether the track ends after these, which are then fewer than `steps`.
    ends: bool,
}

/// Rank what comes next
///
/// Reading never changes what is learned.
#[utoipa::path(
    get, path = "/v1/streams/{stream}/predictions", tag = "reading", params(Named, Question),
    responses((status = OK, description = "What comes next.", body = Forecast)),
)]
pub async fn get_predictions(
    State(app): State<Arc<App>>,
    Named(name): Named,
    Params(question): Params<Question>,
) -> Result<Json<Forecast>, Problem> {
    let top = app.options.limits.top("parameter", question.top, DEFAULT_TOP)?;
    let steps = app.options.limits.steps("steps", question.steps, MAX_SEQUENCE_STEPS)?;
    let effort = if steps > 0 || question.explain { Effort::Heavy } else { Effort::Light };
    let stream = app.streams.find(&name)?;
    let read = move |model: &Model| {
        let outlook = model.outlook(&question.track);
        blocking(outlook.predictor().searches(), || forecast(model, &outlook, &question, top))
    };
    Ok(Json(stream.read(effort, read).await?))
}

fn forecast(model: &Model, outlook: &percept::Outlook, question: &Question, top: usize) -> Forecast {
    let (seq, under_way) = (model.seq(), model.under_way(&question.track).map(convert));
    let (steps, about) = (question.steps.0, question.about.as_deref());
    let (predictions, novel) = outlook.known_and_novel(top, about);
    let sequences = (steps > 0).then(|| convert(outlook.sequences(top.min(MAX_SEQUENCES), steps)));
    let mut explanations = if question.explain { explain(outlook, &predictions) } else { Vec::new() }.into_iter();
    let explained =
        |prediction| Explained { prediction: Prediction::from(prediction), explanation: explanations.next() };
    let liveness = Liveness::of(model, &question.track);
    let why_empty = (top > 0 && predictions.is_empty()).then(|| why_empty(model, outlook, about, !novel.is_empty()));
    Forecast {
        seq,
        note: why_empty.or(liveness.note()),
        liveness,
        predictions: predictions.into_iter().map(explained).collect(),
        novel: convert(novel),
        ends: outlook.ends(),
        under_way,
        sequences,
    }
}

fn why_empty(model: &Model, outlook: &percept::Outlook, about: Option<&str>, has_novel: bool) -> &'static str {
    if !model.has_had(Part::Percepts) && model.has_had(Part::Frames) {
        "the stream has had only frames; ask for its `/projection`"
    } else if model.accuracy().surprise().is_none() {
        "the stream has had no percept and no change of a sensor yet"
    } else if has_novel {
        "what is likely next names a constant never seen; see `novel`"
    } else if about.is_some() {
        "nothing that is likely next names the constant in `about`"
    } else if outlook.ends() > 0.5 {
        "the track is expected to end here"
    } else if model.predictor() != Predictor::Auto {
        "this predictor finds no precedent for the track's situation"
    } else {
        "no percept has been learned often enough to be expected; if predicates hold ids or values, move those to the arguments"
    }
}

fn explain(outlook: &percept::Outlook, predictions: &[percept::Prediction]) -> Vec<Item<Explanation>> {
    let explanations = outlook.explanations(predictions.iter().map(|prediction| &prediction.percept));
    page(explanations.map(|explanation| (String::new(), explanation.into())), predictions.len()).0
}

impl From<percept::NovelPrediction> for Novel {
    fn from(percept::NovelPrediction { predicate, args, probability, eta }: percept::NovelPrediction) -> Self {
        Self { predicate, args, probability, eta }
    }
}

impl From<percept::Sequence> for Sequence {
    fn from(percept::Sequence { steps, probability, ends }: percept::Sequence) -> Self {
        Self { probability, steps: convert(steps), ends }
    }
}
