//! The routes, each declared once for both the router and the OpenAPI description.

mod alerts;
mod backup;
mod chances;
mod episodes;
mod fluents;
mod frames;
mod history;
mod memory;
mod predictions;
mod recent;
mod service;
mod streams;
mod writing;

pub use alerts::Alert;
pub use history::Record;
pub use writing::{WriteRoute, is_dry_run, write};

use super::extract::Limit;
use super::{App, socket};
use serde::Deserialize;
use std::sync::Arc;
use utoipa::{IntoParams, OpenApi};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoParams {}

#[derive(Default, Deserialize, IntoParams)]
#[serde(default, deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The most items to return.
    #[param(value_type = u16, default = 100, minimum = 1, maximum = 1000)]
    limit: Limit,
    /// The `next_cursor` of the page before.
    #[param(value_type = String, pattern = "^[0-9]{1,19}$")]
    cursor: u64,
}

/// The stream's name as a path has it, or nothing if the path is not of a stream.
pub fn stream_in(path: &str) -> &str {
    path.strip_prefix("/v1/streams/").and_then(|rest| rest.split('/').next()).unwrap_or_default()
}

pub fn all() -> OpenApiRouter<Arc<App>> {
    OpenApiRouter::with_openapi(writing::Description::openapi())
        .routes(routes!(frames::get_projection, frames::post_projection))
        .routes(routes!(frames::post_decision))
        .routes(routes!(fluents::get_fluents))
        .routes(routes!(episodes::get_episodes))
        .routes(routes!(predictions::get_predictions))
        .routes(routes!(chances::get_chance))
        .routes(routes!(alerts::get_alerts))
        .routes(routes!(memory::get_situations))
        .routes(routes!(memory::get_tracks))
        .routes(routes!(recent::get_recent))
        .routes(routes!(history::get_history))
        .routes(routes!(socket::open_socket))
        .routes(routes!(streams::list_streams))
        .routes(routes!(streams::get_stream, streams::put_stream, streams::delete_stream))
        .routes(routes!(backup::get_backup))
        .routes(routes!(service::get_dashboard))
        .routes(routes!(service::get_health))
        .routes(routes!(service::get_readiness))
        .routes(routes!(service::get_metrics))
        .routes(routes!(service::get_openapi))
}
