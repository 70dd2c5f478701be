//! HTTP and WebSocket: routes, wire types, access and metrics.

mod access;
mod admission;
mod app;
mod blocking_work;
mod body;
mod budget;
mod connection;
mod dashboard;
mod extract;
mod json;
mod limits;
mod listener;
mod metrics;
mod openapi;
mod options;
mod problem;
mod routes;
mod secrets;
mod socket;
mod tls;
mod tokens;
mod wire;

pub use access::{Access, Exposed};
pub use limits::Limits;
pub use options::Options;
pub use secrets::SecretError;
pub use tls::Tls;
pub(crate) use tls::{certificates_in, crypto_provider};
pub(crate) use tokens::tokens_in;
pub use tokens::{TokenSettings, Tokens};

use crate::streams::Streams;
use app::App;
use axum::Router;
use problem::{Code, Problem};
use prometheus::Registry;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

/// How long a stop waits for clients that are still sending or receiving.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);

/// Serves until `stop` completes. Then it accepts no more, and waits a little for what is under way.
pub async fn serve(
    listener: TcpListener,
    streams: Streams,
    options: Options,
    registry: Registry,
    stop: impl Future<Output = ()>,
) {
    let (routes, description) = routes::all().split_for_parts();
    let app = Arc::new(App::new(streams, options, registry, openapi::describe(description).into()));
    let mut background = JoinSet::new();
    background.spawn(listener::accept(listener, app.clone(), router(routes, app.clone())));
    background.spawn(listener::enforce_timeouts(app.clone()));
    if let Access::Tokens(tokens) = &app.options.access {
        background.spawn(tokens.clone().watch_files());
    }
    if let Some(tls) = &app.options.tls {
        background.spawn(tls.clone().watch_files());
    }

    stop.await;
    background.shutdown().await;
    app.stopping.cancel();
    app.connections.drain();
    app.tasks.close();
    if tokio::time::timeout(SHUTDOWN_GRACE, app.tasks.wait()).await.is_err() {
        tracing::warn!("stopping without the clients that are still connected");
    }
}

fn router(routes: Router<Arc<App>>, app: Arc<App>) -> Router {
    routes
        .merge(dashboard::routes())
        .fallback(async || Problem::new(Code::NotFound, "there is no such route; /openapi.json lists them"))
        .method_not_allowed_fallback(async || Problem::wrong_method())
        .layer(axum::middleware::from_fn_with_state(app.clone(), admission::middleware))
        .with_state(app)
}
