//! Projections and decisions.

use super::NoParams;
use crate::server::App;
use crate::server::extract::{Named, Params, Question};
use crate::server::json::Json;
use crate::server::problem::Problem;
use crate::server::wire::{Decision, DecisionRequest, Projection, ProjectionQuery, ProjectionRequest};
use crate::streams::Effort;
use axum::extract::State;
use std::sync::Arc;
use std::time::Instant;

/// Project a track
///
/// For frames it gives values with 80% intervals; for vectors, each sensor's chance of being on; and for percepts, the
/// likeliest course of events. Reading never changes what is learned.
#[utoipa::path(
    get, path = "/v1/streams/{stream}/projection", tag = "reading", params(Named, ProjectionQuery),
    responses((status = OK, description = "Where the track is heading.", body = Projection)),
)]
pub async fn get_projection(
    app: State<Arc<App>>,
    name: Named,
    query: Params<ProjectionQuery>,
) -> Result<Json<Projection>, Problem> {
    post_projection(app, name, query, Question(ProjectionRequest::default())).await
}

/// Project a what-if
///
/// Like the GET, with other controls or another past. Nothing is learned from them.
#[utoipa::path(
    post, path = "/v1/streams/{stream}/projection", tag = "reading", params(Named, ProjectionQuery),
    request_body = Option<ProjectionRequest>,
    responses((status = OK, description = "Where the track would be heading.", body = Projection)),
)]
pub async fn post_projection(
    State(app): State<Arc<App>>,
    Named(name): Named,
    Params(query): Params<ProjectionQuery>,
    Question(request): Question<ProjectionRequest>,
) -> Result<Json<Projection>, Problem> {
    let (most, stream) = (app.options.limits.steps, app.streams.find(&name)?);
    let zone = request.zone(&stream).await?;
    Ok(Json(stream.read(Effort::Light, move |model| request.or(query).answer(model, &zone, most)).await??))
}

/// Choose controls
///
/// It seeks a stated goal, or else the rewards that frames have brought. Nothing is learned from asking: post the frame
/// with the controls that were really applied.
#[utoipa::path(
    post, path = "/v1/streams/{stream}/decision", tag = "reading", params(Named), request_body = Option<DecisionRequest>,
    responses((status = OK, description = "The choice, and what else was weighed.", body = Decision)),
)]
pub async fn post_decision(
    State(app): State<Arc<App>>,
    Named(name): Named,
    _: Params<NoParams>,
    Question(request): Question<DecisionRequest>,
) -> Result<Json<Decision>, Problem> {
    let received = Instant::now();
    Ok(Json(app.streams.find(&name)?.read(Effort::Light, move |model| request.answer(model, received)).await??))
}
