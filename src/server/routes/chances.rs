//! The chance that some percept comes on a track in time.

use crate::model::{Model, checked_within};
use crate::observation::Name;
use crate::percept::{self, Pattern};
use crate::server::App;
use crate::server::extract::{Count, Named, Params};
use crate::server::json::Json;
use crate::server::problem::Problem;
use crate::server::wire::Liveness;
use crate::server::wire::track_name;
use crate::streams::Effort;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use utoipa::{IntoParams, ToSchema};

const DEFAULT_RANKED: usize = 20;

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Question {
    /// A pattern such as `(admit)` or `(near+ a ?)`, where `?` is any constant. In a URL, write `+` as `%2B`.
    #[param(value_type = String, required = true)]
    atom: Option<Pattern>,
    /// Left out, the default track. An unknown track is a fresh one.
    #[param(value_type = String)]
    track: Name,
    /// Seconds from the track's last observation. Left out, before the track ends.
    #[param(value_type = f64, minimum = 0, maximum = 1e9)]
    within: Option<f64>,
    /// Adds `tracks`.
    rank: bool,
    /// How many tracks to rank.
    #[param(value_type = u8, required = false, default = 20, minimum = 1, maximum = 100)]
    top: Option<Count<1>>,
}

/// The answer for the track that was asked about.
#[derive(Serialize, ToSchema)]
pub struct ChanceReply {
    /// How many observations the stream has had.
    seq: u64,
    #[serde(flatten)]
    liveness: Liveness,
    #[serde(flatten)]
    chance: Chance,
    /// How many of the percepts that are remembered match the pattern.
    matches: usize,
    /// The names in the pattern that the stream does not know.
    #[schema(value_type = Vec<String>)]
    unknown: Vec<Name>,
    /// Present if there is little to go by, and says why.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    note: Option<&'static str>,
    /// With `rank=true`, the live tracks, likeliest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    tracks: Option<Vec<RankedTrack>>,
}

#[derive(Serialize, ToSchema)]
struct Chance {
    /// That a percept that matches comes in time.
    probability: f32,
    /// The expected seconds until it comes, if it comes in time; null if it is not expected at all.
    #[schema(required)]
    eta: Option<f32>,
    /// What raised the probability most.
    reasons: Vec<Ground>,
}

#[derive(Serialize, ToSchema)]
struct RankedTrack {
    /// Null for the default track.
    #[schema(required, value_type = Option<String>)]
    track: Option<Name>,
    #[serde(flatten)]
    chance: Chance,
}

/// Something that raised a chance.
#[derive(Serialize, ToSchema)]
pub struct Ground {
    /// In words.
    evidence: String,
    /// How much it added to the probability.
    weight: f32,
}

/// Ask the chance of a percept to come
///
/// Any pattern may be asked without being declared. The same question gets the same answer until the next write.
#[utoipa::path(
    get, path = "/v1/streams/{stream}/chance", tag = "reading", params(Named, Question),
    responses((status = OK, description = "The chance.", body = ChanceReply)),
)]
pub async fn get_chance(
    State(app): State<Arc<App>>,
    Named(name): Named,
    Params(Question { atom, track, within, rank, top }): Params<Question>,
) -> Result<Json<ChanceReply>, Problem> {
    let missing = || Problem::in_field("parameter", "atom", "must be given, as in atom=(admit)");
    let pattern = atom.ok_or_else(missing)?;
    let within = checked_within(within).map_err(|reason| Problem::in_field("parameter", "within", reason))?;
    let top = app.options.limits.top("parameter", top, DEFAULT_RANKED)?;
    let read = move |model: &Model| {
        let inquiry = model.inquire(&pattern, within);
        let ranked = |(track, chance): (&Name, percept::Chance)| RankedTrack {
            track: track_name(track.clone()),
            chance: chance.into(),
        };
        let liveness = Liveness::of(model, &track);
        ChanceReply {
            seq: model.seq(),
            liveness,
            chance: inquiry.chance(&track).into(),
            matches: inquiry.matches(),
            note: note(&inquiry.unknown, inquiry.matches()).or(liveness.note().filter(|_| !rank)),
            tracks: rank.then(|| inquiry.ranking(top).into_iter().map(ranked).collect()),
            unknown: inquiry.unknown,
        }
    };
    Ok(Json(app.streams.find(&name)?.read(Effort::Heavy, read).await?))
}

fn note(unknown: &[Name], matches: usize) -> Option<&'static str> {
    match (unknown, matches) {
        ([_, ..], _) => Some(
            "the pattern has an unknown name; check its spelling and its number of arguments, and in a URL write `+` as `%2B`",
        ),
        ([], 0) => Some("no percept that is remembered matches the pattern"),
        _ => None,
    }
}

impl From<percept::Chance> for Chance {
    fn from(percept::Chance { probability, eta, grounds }: percept::Chance) -> Self {
        let reasons = grounds.into_iter().map(|(evidence, weight)| Ground::new(evidence, weight)).collect();
        Self { probability, eta, reasons }
    }
}

impl Ground {
    pub fn new(evidence: &str, weight: f32) -> Self {
        Self { evidence: evidence.into(), weight }
    }
}
