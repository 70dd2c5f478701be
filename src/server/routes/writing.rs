//! Writing percepts, vectors and frames.

use crate::ingest::{self, Handover, Ingested, PREVIEWED, Purpose};
use crate::input::{self, Plan};
use crate::mapping::Kind;
use crate::model::Settings;
use crate::observation::counted;
use crate::server::App;
use crate::server::budget::Reservation;
use crate::server::extract::{Count, DEFAULT_TOP, INLINE_BYTES, Named, Params, idempotency_key, table_type, unquoted};
use crate::server::json::Json;
use crate::server::problem::Problem;
use crate::server::wire::{Omissions, Receipt, Record, convert};
use crate::streams::{InvalidName, StreamName, blocking};
use axum::body::Bytes;
use axum::http::HeaderName;
use axum::http::Uri;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use utoipa::{IntoParams, OpenApi, ToSchema};

const KEY_HEADER: HeaderName = HeaderName::from_static("idempotency-key");

/// A route that takes records.
#[derive(Clone, Copy)]
pub struct WriteRoute {
    pub pattern: &'static str,
    pub kind: Kind,
}

#[derive(OpenApi)]
#[openapi(paths(post_percepts, post_vectors, post_frames))]
pub struct Description;

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct WriteParams {
    /// How many predictions to return.
    #[param(value_type = u8, required = false, default = 5, maximum = 100)]
    top: Option<Count>,
    /// Whether to score every observation, as `results`.
    each: bool,
    /// With `skip`, bad records are counted and the rest apply.
    #[param(inline)]
    invalid: Option<Invalid>,
    /// With `time`, the request is first sorted, stably.
    #[param(inline)]
    sort: Option<Sort>,
    /// Whether only to show what the records would become.
    dry_run: bool,
    /// If false, the stream's mapping is not used, and history is taken as it is; if true, it is used even for records that look like history.
    mapping: Option<bool>,
    /// For `portent send`, which reads files itself. A dry run then gives the stream's `state`, and the first line of a
    /// write is the `dialect` in that state, as reading has left it.
    handover: bool,
}

#[derive(PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Invalid {
    Refuse,
    Skip,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Sort {
    Time,
}

/// A receipt, or with `dry_run` a trial.
#[derive(Serialize, ToSchema)]
#[serde(untagged)]
#[schema(as = WriteAnswer)]
enum Answer {
    Receipt(Receipt),
    Trial(Trial),
}

/// What a write would do. Nothing has changed.
#[derive(Serialize, ToSchema)]
struct Trial {
    /// How many observations it would add.
    accepted: u64,
    /// How many of them run backward in time on their track, within the request.
    out_of_order: usize,
    #[serde(flatten)]
    omissions: Omissions,
    /// The first 10, as history would have them, but with no `time` where none was given.
    records: Vec<Record>,
    /// The stream's settings, or those that it would be made with.
    #[schema(value_type = Settings)]
    settings: Arc<Settings>,
    /// With `handover`, what else records are read by. Its form may change with any version.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>, nullable = false)]
    state: Option<Box<Handover>>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header, names("Idempotency-Key"))]
#[expect(dead_code, reason = "it only describes the header")]
struct KeyHeader(
    /// A repeat of one of the stream's last 10,000 keys adds nothing.
    #[param(nullable = false, min_length = 1, max_length = 256)]
    Option<String>,
);

impl WriteRoute {
    pub fn of(path: &str) -> Option<Self> {
        let (pattern, kind) = match path.strip_prefix("/v1/streams/")?.split_once('/')?.1 {
            "percepts" => ("/v1/streams/{stream}/percepts", Kind::Percepts),
            "vectors" => ("/v1/streams/{stream}/vectors", Kind::Vectors),
            "frames" => ("/v1/streams/{stream}/frames", Kind::Frames),
            _ => return None,
        };
        Some(Self { pattern, kind })
    }
}

pub fn is_dry_run(uri: &Uri) -> bool {
    Params::<WriteParams>::of(uri).is_ok_and(|params| params.0.dry_run)
}

/// Learn percepts and rank the next one
///
/// The body is one JSON object, an array, JSON Lines, or atoms such as `(loc+ Ed road)`, whatever its content type,
/// or a table as `text/csv` or `text/tab-separated-values`. The stream's `mapping` reads other layouts. The body may be
/// sent with `Content-Encoding: gzip`. It applies whole or not at all, and the reply comes once it is on disk. The
/// first write makes the stream.
#[utoipa::path(
    post, path = "/v1/streams/{stream}/percepts", tag = "writing",
    params(Named, WriteParams, KeyHeader),
    request_body(content(
        (Vec<Record> = "application/json"),
        (Record = "application/x-ndjson"),
        (String = "text/csv"),
        (String = "text/plain", example = "(loc+ Ed road)\n(goE Ed east)"),
    )),
    responses((status = OK, description = "The percepts are on disk.", body = Answer)),
)]
#[expect(dead_code, reason = "it only describes the route")]
fn post_percepts() {}

/// Learn from on/off sensors and rank the next change
///
/// The body is one JSON object, an array, JSON Lines or a table, and all else is as for percepts.
#[utoipa::path(
    post, path = "/v1/streams/{stream}/vectors", tag = "writing", params(Named, WriteParams, KeyHeader),
    request_body(content(
        (Vec<Record> = "application/json", example = json!([{"on": ["touch", "push"]}])),
        (Record = "application/x-ndjson"),
        (String = "text/csv"),
    )),
    responses((status = OK, description = "The vectors are on disk.", body = Answer)),
)]
#[expect(dead_code, reason = "it only describes the route")]
fn post_vectors() {}

/// Learn from numbers and categories
///
/// The body is one JSON object, an array, JSON Lines or a table, and all else is as for percepts. The reply ranks the
/// next change of the stream's `propositions`, if it has any.
#[utoipa::path(
    post, path = "/v1/streams/{stream}/frames", tag = "writing", params(Named, WriteParams, KeyHeader),
    request_body(content(
        (Vec<Record> = "application/json", example = json!([{"values": {"x": 1.2}, "controls": {"force": -1}}])),
        (Record = "application/x-ndjson"),
        (String = "text/csv"),
    )),
    responses((status = OK, description = "The frames are on disk.", body = Answer)),
)]
#[expect(dead_code, reason = "it only describes the route")]
fn post_frames() {}

/// Each route takes records of all kinds, so that the history of any stream can be posted again as it is.
pub async fn write(
    app: &App,
    WriteRoute { kind, .. }: WriteRoute,
    Parts { uri, headers, .. }: &Parts,
    body: Bytes,
    reservation: &mut Reservation,
) -> Result<Response, Problem> {
    let name = percent_encoding::percent_decode_str(super::stream_in(uri.path())).decode_utf8();
    let name: StreamName = name.map_err(|_| InvalidName)?.parse()?;
    let Params(WriteParams { top, each, invalid, sort, dry_run, mapping, handover }) = Params::of(uri)?;
    let limits = &app.options.limits;
    let top = limits.top("parameter", top, DEFAULT_TOP)?;
    let key =
        headers.get(KEY_HEADER).map(|key| idempotency_key("header", "Idempotency-Key", &unquoted(key.as_bytes())));
    let (key, table) = (key.transpose()?, table_type(headers)?);
    let (stream, is_large) = (app.streams.enter(&name)?, body.len() > INLINE_BYTES);
    let terms = stream.terms().await?;
    let plan = Box::new(Plan {
        takes_tables: table.is_some(),
        encoding: table.and_then(|table| table.encoding),
        skips_invalid: invalid == Some(Invalid::Skip),
        sort: sort.is_some(),
        limits: limits.record,
        ..ingest::plan(&terms.settings, kind, mapping)
    });
    let is_plain = plan.mapping.is_none() && table.is_none() && invalid.is_none() && sort.is_none();
    let read = || match dry_run {
        true => ingest::ingest(&body, &plan, &terms, Purpose::Trial),
        false if handover => Handover::ingest(&body, &plan, &terms, key),
        false => ingest::ingest(&body, &plan, &terms, Purpose::Write(key)),
    };
    // Sniffing even a small table takes milliseconds.
    let ingested = app.blocking_work.run(body.len(), plan.takes_tables, read).await?;
    app.metrics.count_omissions(&ingested.report.omissions);
    if dry_run {
        let Ingested { observations, report, .. } = ingested;
        let trial = Trial {
            accepted: counted(&observations),
            out_of_order: report.out_of_order,
            omissions: report.into(),
            records: convert(observations.into_iter().take(PREVIEWED)),
            state: handover.then(|| Handover::of(&terms, limits.record).into()),
            settings: terms.settings,
        };
        return Ok(Json(Answer::Trial(trial)).into_response());
    }
    let (mut write, report) = blocking(is_large, || {
        reservation.grow(input::footprint(&ingested.observations)).map(|()| ingested.into_write())
    })?;
    drop((body, plan, terms));
    (write.top, write.each) = (top, each);
    let outcome = stream.write(write).await;
    blocking(is_large && each, || Ok(Json(Answer::Receipt(Receipt::of(outcome, report, is_plain)?)).into_response()))
}
