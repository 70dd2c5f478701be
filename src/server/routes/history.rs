//! A stream's observations, in the form in which they can be posted again.

use super::NoParams;
use crate::server::App;
use crate::server::extract::{Named, Params};
use crate::server::problem::Problem;
use crate::server::wire::Record;
use crate::streams::{History, StreamError, blocking};
use axum::body::Body;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use std::sync::Arc;

/// Export all observations
///
/// The lines can be posted again. If the log cannot be read to its end, the reply breaks off without its last chunk.
#[utoipa::path(
    get, path = "/v1/streams/{stream}/history", tag = "reading", params(Named),
    responses((status = OK, description = "One record per line.", body = Record, content_type = "application/x-ndjson",
        headers(("Portent-History-Starts" = u64, description = "The `seq` of the first observation.")))),
)]
pub async fn get_history(
    State(app): State<Arc<App>>,
    Named(name): Named,
    _: Params<NoParams>,
) -> Result<impl IntoResponse, Problem> {
    let history = app.streams.find(&name)?.history().await?;
    let start = [("portent-history-starts", history.first_seq.to_string())];
    let chunks = futures_util::stream::try_unfold(history, next_chunk);
    Ok((start, [(header::CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(chunks)))
}

async fn next_chunk(mut history: History) -> Result<Option<(Vec<u8>, History)>, StreamError> {
    let page =
        history.next_page().await.inspect_err(|error| tracing::warn!(%error, "an export of history broke off"))?;
    Ok(page.map(|page| {
        let mut chunk = Vec::new();
        blocking(true, || page.into_iter().for_each(|observation| observation.write_line(&mut chunk)));
        (chunk, history)
    }))
}
