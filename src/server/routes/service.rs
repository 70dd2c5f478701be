//! The service itself: health, metrics and its own description.

use crate::server::problem::{Code, Problem};
use crate::server::{App, dashboard};
use crate::streams::blocking;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use prometheus::{TEXT_FORMAT, TextEncoder};
use std::sync::Arc;

/// Open the dashboard
#[utoipa::path(
    get, path = "/", tag = "service", security(()),
    responses((status = OK, description = "A web page.", body = String, content_type = "text/html")),
)]
pub async fn get_dashboard() -> impl IntoResponse {
    dashboard::page()
}

/// Check liveness
#[utoipa::path(
    get, path = "/healthz", tag = "service", security(()),
    responses((status = OK, description = "The process runs.", body = String)),
)]
pub async fn get_health() -> &'static str {
    "ok\n"
}

/// Check readiness
#[utoipa::path(
    get, path = "/readyz", tag = "service", security(()),
    responses((status = OK, description = "All streams have loaded.", body = String)),
)]
pub async fn get_readiness(State(app): State<Arc<App>>) -> Result<&'static str, Problem> {
    if app.streams.is_ready() {
        Ok("ready\n")
    } else {
        Err(Problem::new(Code::Unavailable, "streams are still loading"))
    }
}

/// Scrape the metrics
#[utoipa::path(
    get, path = "/metrics", tag = "service",
    responses((status = OK, description = "Prometheus text.", body = String)),
)]
pub async fn get_metrics(State(app): State<Arc<App>>) -> Result<impl IntoResponse, Problem> {
    app.metrics.connections.set(app.connections.len() as i64);
    app.metrics.bytes_in_flight.set(app.budget.used() as i64);
    let text = blocking(true, || {
        TextEncoder.encode_to_string(&app.metrics.gather(app.streams.summaries(), app.options.max_reported_streams))
    });
    Ok(([(header::CONTENT_TYPE, TEXT_FORMAT)], text.map_err(|error| Problem::new(Code::Fault, error))?))
}

/// Get this description
#[utoipa::path(
    get, path = "/openapi.json", tag = "service", security(()),
    responses((status = OK, description = "OpenAPI 3.1.", body = Object)),
)]
pub async fn get_openapi(State(app): State<Arc<App>>) -> impl IntoResponse {
    ([(header::CONTENT_TYPE, "application/json")], app.openapi.clone())
}
