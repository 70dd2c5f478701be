//! Paged views of what a stream remembers: its situations and its live tracks.

use super::Paging;
use crate::model::{Model, TrackInfo};
use crate::observation::{Name, Percept};
use crate::percept;
use crate::server::App;
use crate::server::extract::{Named, Params};
use crate::server::json::Json;
use crate::server::problem::Problem;
use crate::server::wire::{Item, page, track_name};
use crate::streams::Effort;
use axum::extract::State;
use serde::Serialize;
use std::sync::Arc;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
pub struct SituationPage {
    /// In order of first occurrence.
    #[schema(value_type = Vec<Situation>)]
    situations: Vec<Item<Situation>>,
    /// Present while more remain.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    next_cursor: Option<String>,
}

/// The open intervals and recent points of a track at some time, and what followed them.
#[derive(Serialize, ToSchema)]
struct Situation {
    #[schema(example = json!(["(loc+ Ed road)"]))]
    atoms: Vec<String>,
    /// How often a percept, or the changes of a vector, have followed it.
    count: u64,
    /// Up to 32 of those percepts, most frequent first.
    next: Vec<Follower>,
}

#[derive(Serialize, ToSchema)]
struct Follower {
    #[schema(example = "(loc+ Fox1 road)")]
    atom: String,
    count: u64,
}

#[derive(Serialize, ToSchema)]
pub struct TrackPage {
    /// Longest idle first.
    #[schema(value_type = Vec<Track>)]
    tracks: Vec<Item<Track>>,
    /// Present while more remain.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    next_cursor: Option<String>,
}

/// A sequence that has not ended.
#[derive(Serialize, ToSchema)]
struct Track {
    /// Null for the default track.
    #[schema(value_type = Option<String>, required)]
    track: Option<Name>,
    /// The number of its last observation in the stream.
    seq: u64,
    /// Its last time, in seconds.
    time: f64,
    /// How many observations it has had.
    count: u64,
    /// Its open intervals and recent points.
    situation: Vec<String>,
}

/// List the situation table
#[utoipa::path(
    get, path = "/v1/streams/{stream}/situations", tag = "reading", params(Named, Paging),
    responses((status = OK, description = "A page of the table.", body = SituationPage)),
)]
pub async fn get_situations(
    State(app): State<Arc<App>>,
    Named(name): Named,
    Params(Paging { limit, cursor }): Params<Paging>,
) -> Result<Json<SituationPage>, Problem> {
    let read = move |model: &Model| {
        let rows = model.situations(cursor).map(|row| (row.id.to_string(), Situation::from(row)));
        let (situations, next_cursor) = page(rows, limit.0);
        Json(SituationPage { situations, next_cursor })
    };
    Ok(app.streams.find(&name)?.read(Effort::Heavy, read).await?)
}

/// List the live tracks
#[utoipa::path(
    get, path = "/v1/streams/{stream}/tracks", tag = "reading", params(Named, Paging),
    responses((status = OK, description = "A page of the tracks.", body = TrackPage)),
)]
pub async fn get_tracks(
    State(app): State<Arc<App>>,
    Named(name): Named,
    Params(Paging { limit, cursor }): Params<Paging>,
) -> Result<Json<TrackPage>, Problem> {
    let read = move |model: &Model| {
        let (tracks, next_cursor) =
            page(model.tracks(cursor).map(|track| (track.seq.to_string(), Track::from(track))), limit.0);
        Json(TrackPage { tracks, next_cursor })
    };
    Ok(app.streams.find(&name)?.read(Effort::Heavy, read).await?)
}

fn atom_texts(percepts: &[Percept]) -> Vec<String> {
    percepts.iter().map(Percept::to_string).collect()
}

impl From<percept::Situation> for Situation {
    fn from(percept::Situation { atoms, count, next, .. }: percept::Situation) -> Self {
        let next = next.into_iter().map(|(percept, count)| Follower { atom: percept.to_string(), count }).collect();
        Self { atoms: atom_texts(&atoms), count, next }
    }
}

impl From<TrackInfo> for Track {
    fn from(TrackInfo { name, seq, time, count, situation }: TrackInfo) -> Self {
        Self { track: track_name(name), seq, time, count, situation: atom_texts(&situation) }
    }
}
