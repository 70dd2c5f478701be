//! Listing, describing, configuring and deleting streams.

use super::NoParams;
use crate::input;
use crate::model::{Census, Settings};
use crate::server::App;
use crate::server::extract::{Content, Limit, Named, Params};
use crate::server::json::Json;
use crate::server::problem::{Code, Problem};
use crate::server::wire::{Item, page};
use crate::streams::{StreamName, Summary};
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;
use utoipa::{IntoParams, ToSchema};

const MAX_SETTINGS_BYTES: usize = 1 << 20;

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The most streams to return.
    #[param(value_type = u16, default = 100, minimum = 1, maximum = 1000)]
    limit: Limit,
    /// The `next_cursor` of the page before.
    cursor: String,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Consent {
    /// Makes the change even if it loses what was learned from history that `history.keep` has dropped.
    forget: bool,
}

#[derive(Serialize, ToSchema)]
pub struct StreamPage {
    /// By name.
    #[schema(value_type = Vec<Description>)]
    streams: Vec<Item<Description>>,
    /// Present while more remain.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    next_cursor: Option<String>,
}

/// A stream at a glance.
#[derive(Serialize, ToSchema)]
#[schema(as = Stream)]
pub struct Description {
    name: String,
    /// How many observations it has had.
    seq: u64,
    /// The `seq` of the oldest observation in its history: 1, unless `history.keep` has dropped some.
    history_starts: u64,
    #[schema(value_type = Settings)]
    settings: Arc<Settings>,
    /// How many things it remembers, by kind: `constants`, `tracks` and so on.
    sizes: BTreeMap<&'static str, usize>,
    /// How many it has forgotten to stay within its limits.
    forgotten: BTreeMap<&'static str, usize>,
    accuracy: Accuracy,
    /// Present while it is learned anew, after a change of settings or an upgrade. Its old model answers meanwhile.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    rebuilding: Option<Rebuilding>,
    /// Present if the stream does not learn, and says why.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    fault: Option<String>,
    /// Present if a check has found part of its history damaged, and says how.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    damage: Option<String>,
}

/// How far a rebuild has come.
#[derive(Serialize, ToSchema)]
struct Rebuilding {
    /// What called for it: some of `tracks`, `percepts`, `vectors` and `frames`.
    parts: Vec<&'static str>,
    /// The share of history that it has learned, from 0 to 1.
    progress: f32,
}

/// Running means over recent percepts; null before the first.
#[derive(Serialize, ToSchema)]
struct Accuracy {
    /// The share that were the first prediction.
    #[schema(required)]
    top1: Option<f32>,
    /// The share that were among the first five.
    #[schema(required)]
    top5: Option<f32>,
    /// The mean surprise, in bits.
    #[schema(required)]
    surprise: Option<f32>,
    /// By number of steps, the error of projections in standard deviations of the features. Present once it is measured.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    #[schema(required = false, value_type = BTreeMap<String, f32>)]
    projection_error: BTreeMap<usize, f32>,
}

/// List the streams
#[utoipa::path(
    get, path = "/v1/streams", tag = "streams", params(Paging),
    responses((status = OK, description = "A page of the streams.", body = StreamPage)),
)]
pub async fn list_streams(
    State(app): State<Arc<App>>,
    Params(Paging { limit, cursor }): Params<Paging>,
) -> Result<Json<StreamPage>, Problem> {
    let later = app.streams.list(&cursor, limit.0 + 1).await?.into_iter();
    let (streams, next_cursor) =
        page(later.map(|(name, summary)| (name.to_string(), describe(&name, summary))), limit.0);
    Ok(Json(StreamPage { streams, next_cursor }))
}

/// Describe a stream
#[utoipa::path(
    get, path = "/v1/streams/{stream}", tag = "streams", params(Named),
    responses((status = OK, description = "The stream.", body = Description)),
)]
pub async fn get_stream(
    State(app): State<Arc<App>>,
    Named(name): Named,
    _: Params<NoParams>,
) -> Result<Json<Description>, Problem> {
    Ok(Json(describe(&name, app.streams.find(&name)?.summary().await?)))
}

/// Make a stream, or change its settings
///
/// The body is a JSON merge patch, in which null restores a default. A change of how it learns rebuilds the model from
/// history, and the reply comes when that is done; the stream takes writes and answers meanwhile. A change that would
/// lose learning is refused with 409.
#[utoipa::path(
    put, path = "/v1/streams/{stream}", tag = "streams", params(Named, Consent), request_body = Option<Settings>,
    responses(
        (status = OK, description = "The stream, changed.", body = Description),
        (status = CREATED, description = "The stream, new.", body = Description),
    ),
)]
pub async fn put_stream(
    State(app): State<Arc<App>>,
    Named(name): Named,
    Params(Consent { forget }): Params<Consent>,
    Content(body): Content,
) -> Result<(StatusCode, Json<Description>), Problem> {
    if body.len() > MAX_SETTINGS_BYTES {
        return Err(Problem::new(Code::TooLarge, format!("settings may have at most {MAX_SETTINGS_BYTES} bytes")));
    }
    let text = input::text(&body)?;
    let patch = if text.trim().is_empty() { Ok(Default::default()) } else { serde_json::from_str(&text) };
    let patch = patch.map_err(|error| Problem::in_json("the settings must be a JSON object", &error))?;
    let stream = app.streams.enter(&name)?;
    let (summary, is_new) =
        if forget { stream.configure_and_forget(patch).await? } else { stream.configure(patch).await? };
    Ok((if is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(describe(&name, summary))))
}

/// Erase a stream
#[utoipa::path(
    delete, path = "/v1/streams/{stream}", tag = "streams", params(Named),
    responses((status = NO_CONTENT, description = "Its history, settings and all that it learned are gone.")),
)]
pub async fn delete_stream(
    State(app): State<Arc<App>>,
    Named(name): Named,
    _: Params<NoParams>,
) -> Result<StatusCode, Problem> {
    app.streams.find(&name)?.delete().await?;
    Ok(StatusCode::NO_CONTENT)
}

fn describe(name: &StreamName, summary: Summary) -> Description {
    let Summary { seq, dropped, settings, sizes, forgotten, accuracy, projection_errors, .. } = summary;
    let [top1, top5, surprise] =
        [accuracy.top1(), accuracy.top5(), accuracy.surprise()].map(|mean| mean.map(|mean| mean as f32));
    let [sizes, forgotten] = [sizes, forgotten].map(|census: Census| census.into_iter().collect());
    let projection_error = projection_errors.into_iter().map(|(steps, error)| (steps, error as f32)).collect();
    let rebuilding = summary.rebuild.map(|rebuild| Rebuilding {
        parts: rebuild.parts.iter().map(<&str>::from).collect(),
        progress: (rebuild.seq().saturating_sub(dropped) as f32 / seq.saturating_sub(dropped).max(1) as f32).min(1.0),
    });
    Description {
        name: name.to_string(),
        seq,
        history_starts: dropped + 1,
        settings,
        sizes,
        forgotten,
        accuracy: Accuracy { top1, top5, surprise, projection_error },
        rebuilding,
        fault: summary.fault.map(|fault| fault.to_string()),
        damage: summary.damage.map(|damage| damage.to_string()),
    }
}
