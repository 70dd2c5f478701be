//! A look at what a stream is doing.

use crate::observation::Name;
use crate::server::App;
use crate::server::extract::{Named, Params};
use crate::server::json::Json;
use crate::server::problem::Problem;
use crate::server::wire::{self, Atom, Plain, convert, track_name};
use crate::streams;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use utoipa::{IntoParams, ToSchema};

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Since {
    /// Keeps the events after this `seq`.
    after: u64,
}

#[derive(Serialize, ToSchema)]
pub struct Recent {
    /// How many observations the stream has had.
    seq: u64,
    /// Whether there were more events after `after` than are kept.
    missed: bool,
    /// Up to the last 256, of all tracks, oldest first.
    events: Vec<Event>,
    /// The running accuracy at up to 64 points, evenly spaced over the whole stream.
    accuracy: Vec<Milestone>,
}

/// A percept, a frame, or a vector that changed something.
#[derive(Serialize, ToSchema)]
struct Event {
    seq: u64,
    time: f64,
    #[schema(value_type = Option<String>, required)]
    track: Option<Name>,
    /// The percept, or the changes of sensors.
    percepts: Vec<Atom>,
    /// Those of a frame.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<HashMap<String, Plain>>, nullable = false)]
    values: Option<wire::Named>,
    /// In bits; null if it has no percepts.
    #[schema(required)]
    surprise: Option<f32>,
}

/// Each figure is null until it has been measured.
#[derive(Serialize, ToSchema)]
struct Milestone {
    seq: u64,
    top1: Option<f32>,
    top5: Option<f32>,
    /// Five steps ahead, in standard deviations.
    projection_error: Option<f32>,
}

/// See the last events
#[utoipa::path(
    get, path = "/v1/streams/{stream}/recent", tag = "reading", params(Named, Since),
    responses((status = OK, description = "The last events, and the course of the accuracy.", body = Recent)),
)]
pub async fn get_recent(
    State(app): State<Arc<App>>,
    Named(name): Named,
    Params(Since { after }): Params<Since>,
) -> Result<Json<Recent>, Problem> {
    let (seq, recent) = app.streams.find(&name)?.recent().await?;
    let (events, accuracy) = (convert(recent.events(after)), convert(recent.milestones().iter().copied()));
    Ok(Json(Recent { seq, missed: recent.has_forgotten(after), events, accuracy }))
}

impl From<streams::Event> for Event {
    fn from(streams::Event { seq, time, track, percepts, values, surprise }: streams::Event) -> Self {
        Self {
            seq,
            time,
            track: track_name(track),
            percepts: convert(percepts),
            values: values.map(wire::Named),
            surprise,
        }
    }
}

impl From<streams::Milestone> for Milestone {
    fn from(streams::Milestone { seq, top1, top5, projection_error }: streams::Milestone) -> Self {
        Self { seq, top1, top5, projection_error }
    }
}
