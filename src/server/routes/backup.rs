//! A copy of all streams.

use super::NoParams;
use crate::server::App;
use crate::server::extract::Params;
use crate::server::problem::Problem;
use crate::streams::{Backup, StreamError};
use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use std::sync::Arc;

/// Take a backup
///
/// Every stream's log, for `portent restore`. Writes go on meanwhile, and it has all those that were acknowledged before
/// the request. `portent backup` also checks the file.
#[utoipa::path(
    get, path = "/v1/backup", tag = "service",
    responses((status = OK, description = "The backup.", body = Vec<u8>, content_type = "application/octet-stream")),
)]
pub async fn get_backup(State(app): State<Arc<App>>, _: Params<NoParams>) -> Result<impl IntoResponse, Problem> {
    let chunks = futures_util::stream::try_unfold(Backup::of(&app.streams).await?, next_chunk);
    Ok(([(header::CONTENT_TYPE, "application/octet-stream")], Body::from_stream(chunks)))
}

async fn next_chunk(mut backup: Backup) -> Result<Option<(Vec<u8>, Backup)>, StreamError> {
    let chunk = backup.next_chunk().await.inspect_err(|error| tracing::warn!(%error, "a backup broke off"))?;
    Ok(chunk.map(|chunk| (chunk, backup)))
}
