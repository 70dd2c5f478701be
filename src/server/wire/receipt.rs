//! The answer to a write, with its score and predictions.

use super::conversions::convert;
use crate::ingest::Report;
use crate::observation::Name;
use crate::percept;
use crate::server::problem::Problem;
use crate::streams::{self, StreamError};
use serde::Serialize;
use utoipa::ToSchema;

/// A percept that may come next.
#[derive(Serialize, ToSchema)]
pub struct Prediction {
    #[schema(value_type = String, example = "loc-")]
    predicate: Name,
    #[schema(value_type = Vec<String>, example = json!(["Fox2", "road"]))]
    args: Vec<Name>,
    /// The probability that exactly this is next; for a change, that it is among those of the next changing vector.
    probability: f32,
    /// The usual seconds until it comes; null before a track's first percept, or while that is not known.
    #[schema(required)]
    eta: Option<f32>,
}

/// How well a percept was foreseen.
#[derive(Serialize, ToSchema)]
pub struct Scored {
    /// Its place among the predictions, from 1; null if it was not among the first 20.
    #[schema(required)]
    rank: Option<usize>,
    /// The probability that it had. A name never seen has the probability of any new name in its place.
    probability: f32,
    /// Minus the base-2 logarithm of that probability.
    surprise: f32,
    /// Whether it has a name never seen.
    novel: bool,
}

/// The answer to a write that is on disk.
#[derive(Serialize, ToSchema)]
pub struct Receipt {
    /// How many observations the stream has had, with these.
    seq: u64,
    /// How many observations this added. The end of a track, sent alone, is not one.
    accepted: usize,
    /// How many of them ran backward in time on their track.
    out_of_order: usize,
    /// Present if the idempotency key was known, so that nothing was added.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    replayed: bool,
    /// For the last observation; null if none was added, or if it was a vector or frame that changed no sensor.
    #[schema(required)]
    scored: Option<Scored>,
    /// What comes next on the track of the last record, likeliest first.
    predictions: Vec<Prediction>,
    /// With `each=true`, one for each observation.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    results: Option<Vec<Option<Scored>>>,
    #[serde(flatten)]
    omissions: Omissions,
}

/// The records of a write that gave no observation, and those that may have been misread.
#[derive(Default, Serialize, ToSchema)]
pub struct Omissions {
    /// How many records the mapping's `where` left out, or were invalid. Present if there is a mapping or a table, or
    /// with `invalid`, `sort` or `dry_run`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    skipped: Option<usize>,
    /// How many of those were invalid, if any were.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    invalid: Option<usize>,
    /// What was wrong with the first 10.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    errors: Vec<Problem>,
    /// What was read in a way that was probably not meant, and the setting that would change it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(required = false)]
    warnings: Vec<String>,
}

impl From<percept::Prediction> for Prediction {
    fn from(percept::Prediction { percept, probability, eta }: percept::Prediction) -> Self {
        Self { predicate: percept.predicate, args: percept.args, probability, eta }
    }
}

impl From<percept::Score> for Scored {
    fn from(score: percept::Score) -> Self {
        Self { rank: score.rank, probability: score.probability, surprise: score.surprise(), novel: score.is_novel }
    }
}

impl From<streams::Receipt> for Receipt {
    fn from(receipt: streams::Receipt) -> Self {
        let streams::Receipt { seq, accepted, out_of_order, replayed, scored, results, predictions } = receipt;
        let results = results.map(|results| results.into_iter().map(|score| score.map(Scored::from)).collect());
        let (scored, predictions) = (scored.map(Scored::from), convert(predictions));
        Self { seq, accepted, out_of_order, replayed, scored, predictions, results, omissions: Omissions::default() }
    }
}

impl Receipt {
    /// The answer to a write, given how its body was read. Plain JSON has no count of `skipped`.
    pub fn of(outcome: Result<streams::Receipt, StreamError>, report: Report, is_plain: bool) -> Result<Self, Problem> {
        match (outcome, &report.misfit) {
            (Ok(receipt), _) => {
                let omissions = Omissions::from(report);
                let skipped = omissions.skipped.filter(|_| !is_plain);
                Ok(Self { omissions: Omissions { skipped, ..omissions }, ..receipt.into() })
            }
            (Err(StreamError::Misfit { .. }), Some(misfit)) => Err(misfit.clone().into()),
            (Err(error), _) => Err(error.into()),
        }
    }
}

impl From<Report> for Omissions {
    fn from(Report { omissions, warnings, .. }: Report) -> Self {
        Self {
            skipped: Some(omissions.skipped),
            invalid: Some(omissions.invalid).filter(|&invalid| invalid > 0),
            errors: convert(omissions.reasons),
            warnings: warnings.iter().map(ToString::to_string).collect(),
        }
    }
}
