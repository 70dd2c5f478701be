//! The routes, each declared once for both the router and the OpenAPI description.

mod history;
mod memory;
mod percepts;
mod predictions;
mod service;
mod streams;

use super::{App, socket};
use serde::Deserialize;
use std::sync::Arc;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoParams {}

pub fn all() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::new()
        .routes(routes!(percepts::post_percepts))
        .routes(routes!(predictions::get_predictions))
        .routes(routes!(memory::get_situations))
        .routes(routes!(memory::get_tracks))
        .routes(routes!(history::get_history))
        .routes(routes!(socket::open_socket))
        .routes(routes!(streams::list_streams))
        .routes(routes!(streams::get_stream, streams::put_stream, streams::delete_stream))
        .routes(routes!(service::get_welcome))
        .routes(routes!(service::get_health))
        .routes(routes!(service::get_readiness))
        .routes(routes!(service::get_metrics))
        .routes(routes!(service::get_openapi))
}
