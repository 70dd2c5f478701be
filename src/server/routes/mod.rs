//! The routes, each declared once for both the router and the OpenAPI description.

mod alerts;
mod backup;
mod chances;
mod episodes;
mod fluents;
mod frames;
mod history;
mod memory;
mod params;
mod predictions;
mod recent;
mod service;
mod streams;
mod writing;

pub use alerts::Alert;
pub use params::stream_in;
pub use writing::{WriteRoute, is_dry_run, write};

use super::app::App;
use super::socket;
use params::{NoParams, Paging};
use std::sync::Arc;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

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
