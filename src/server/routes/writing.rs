//! Writing percepts, vectors and frames.

use super::history::Record;
use crate::input;
use crate::server::App;
use crate::server::extract::{Content, INLINE_BYTES, Named, Params, Top, idempotency_key};
use crate::server::json::Json;
use crate::server::problem::Problem;
use crate::server::wire::Receipt;
use crate::streams::{Write, blocking};
use axum::extract::{FromRequest, Request, State};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use std::sync::Arc;
use utoipa::IntoParams;

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct WriteParams {
    /// How many predictions to return.
    #[param(value_type = u8, default = 5, maximum = 100)]
    top: Top,
    /// Whether to score every observation, as `results`.
    each: bool,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header, names("Idempotency-Key"))]
#[expect(dead_code, reason = "it only describes the header")]
struct KeyHeader(
    /// A repeat of one of the stream's last 10,000 keys adds nothing.
    #[param(nullable = false, min_length = 1, max_length = 256)]
    Option<String>,
);

/// Learn percepts and rank the next one
///
/// The body is one JSON object, an array, JSON Lines, or atoms such as `(loc+ Ed road)`, whatever its content type,
/// and may be sent with `Content-Encoding: gzip`. It applies whole or not at all, and the reply comes once it is on
/// disk. The first write makes the stream.
#[utoipa::path(
    post, path = "/v1/streams/{stream}/percepts", tag = "writing",
    params(Named, WriteParams, KeyHeader),
    request_body(content(
        (Vec<Record> = "application/json"),
        (Record = "application/x-ndjson"),
        (String = "text/plain", example = "(loc+ Ed road)\n(goE Ed east)"),
    )),
    responses((status = OK, description = "The percepts are on disk.", body = Receipt)),
)]
pub async fn post_percepts(
    app: State<Arc<App>>,
    name: Named,
    params: Params<WriteParams>,
    request: Request,
) -> Result<Response, Problem> {
    write(app, name, params, request, input::records).await
}

/// Learn from on/off sensors and rank the next change
///
/// The body is one JSON object, an array or JSON Lines, and all else is as for percepts.
#[utoipa::path(
    post, path = "/v1/streams/{stream}/vectors", tag = "writing", params(Named, WriteParams, KeyHeader),
    request_body(content(
        (Vec<Record> = "application/json", example = json!([{"on": ["touch", "push"]}])),
        (Record = "application/x-ndjson"),
    )),
    responses((status = OK, description = "The vectors are on disk.", body = Receipt)),
)]
pub async fn post_vectors(
    app: State<Arc<App>>,
    name: Named,
    params: Params<WriteParams>,
    request: Request,
) -> Result<Response, Problem> {
    write(app, name, params, request, input::records).await
}

/// Learn from numbers and categories
///
/// The body is one JSON object, an array or JSON Lines, and all else is as for percepts. The reply ranks the next change
/// of the stream's `propositions`, if it has any.
#[utoipa::path(
    post, path = "/v1/streams/{stream}/frames", tag = "writing", params(Named, WriteParams, KeyHeader),
    request_body(content(
        (Vec<Record> = "application/json", example = json!([{"values": {"x": 1.2}, "controls": {"force": -1}}])),
        (Record = "application/x-ndjson"),
    )),
    responses((status = OK, description = "The frames are on disk.", body = Receipt)),
)]
pub async fn post_frames(
    app: State<Arc<App>>,
    name: Named,
    params: Params<WriteParams>,
    request: Request,
) -> Result<Response, Problem> {
    write(app, name, params, request, input::frames).await
}

/// Each route takes records of all kinds, so that the history of any stream can be posted again as it is.
async fn write(
    State(app): State<Arc<App>>,
    Named(name): Named,
    Params(WriteParams { top, each }): Params<WriteParams>,
    request: Request,
    read: input::Reader,
) -> Result<Response, Problem> {
    let key = request.headers().get("idempotency-key");
    let key = key.map(|key| idempotency_key("header", "Idempotency-Key", key.as_bytes())).transpose()?;
    let Content(body) = Content::from_request(request, &()).await?;
    let is_large = body.len() > INLINE_BYTES;
    let mut write = blocking(is_large, move || Ok::<_, Problem>(Write::new(read(&input::text(&body)?)?, key)))?;
    (write.top, write.each) = (top.0, each);
    let receipt = app.streams.enter(&name)?.write(write).await?;
    Ok(blocking(is_large && each, || Json(Receipt::from(receipt)).into_response()))
}
