//! HTTP and WebSocket: routes, wire types, access and metrics.

mod access;
mod body;
mod budget;
mod connection;
mod dashboard;
mod extract;
mod gate;
mod json;
mod limits;
mod metrics;
mod openapi;
mod problem;
mod routes;
mod secrets;
mod socket;
mod tls;
mod tokens;
mod wire;

pub use access::{Access, Exposed};
pub use limits::Limits;
pub use secrets::Unusable;
pub use tls::Tls;
pub(crate) use tls::{certificates_in, cryptography};
pub(crate) use tokens::tokens_in;
pub use tokens::{TokenSettings, Tokens};

use crate::streams::Streams;
use axum::Router;
use budget::{Budget, Turns};
use connection::Links;
use metrics::Metrics;
use problem::{Code, Problem};
use prometheus::Registry;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

/// How long a stop waits for clients that are still sending or receiving.
const GRACE: Duration = Duration::from_secs(5);

/// What the operator chooses for the server.
#[derive(Clone)]
#[cfg_attr(test, derive(Debug))]
pub struct Options {
    /// Who may call it.
    pub access: Access,
    /// Without it, plain HTTP is spoken.
    pub tls: Option<Tls>,
    /// What clients may ask of it.
    pub limits: Limits,
    /// The most streams that have metrics of their own.
    pub max_reported_streams: usize,
}

/// What the handlers share.
struct App {
    streams: Streams,
    options: Options,
    metrics: Metrics,
    openapi: axum::body::Bytes,
    budget: Arc<Budget>,
    turns: Turns,
    links: Arc<Links>,
    /// The tasks of connections and WebSockets.
    conversations: TaskTracker,
    stopping: CancellationToken,
}

/// Serves until `stop` completes. Then it accepts no more, and waits a little for what is under way.
pub async fn serve(
    listener: TcpListener,
    streams: Streams,
    options: Options,
    registry: Registry,
    stop: impl Future<Output = ()>,
) {
    let (routes, description) = routes::all().split_for_parts();
    let app = Arc::new(App {
        streams,
        budget: Arc::new(Budget::new(options.limits.bytes_in_flight)),
        turns: Turns::new(),
        links: Arc::default(),
        options,
        metrics: Metrics::new(registry),
        openapi: openapi::describe(description).into(),
        conversations: TaskTracker::new(),
        stopping: CancellationToken::new(),
    });
    let mut chores = JoinSet::new();
    chores.spawn(connection::accept(listener, app.clone(), router(routes, app.clone())));
    chores.spawn(connection::sweep(app.clone()));
    if let Access::Tokens(tokens) = &app.options.access {
        chores.spawn(tokens.clone().follow());
    }
    if let Some(tls) = &app.options.tls {
        chores.spawn(tls.clone().follow());
    }

    stop.await;
    chores.shutdown().await;
    app.stopping.cancel();
    app.links.finish();
    app.conversations.close();
    if tokio::time::timeout(GRACE, app.conversations.wait()).await.is_err() {
        tracing::warn!("stopping without the clients that are still connected");
    }
}

fn router(routes: Router<Arc<App>>, app: Arc<App>) -> Router {
    routes
        .merge(dashboard::routes())
        .fallback(async || Problem::new(Code::NotFound, "there is no such route; /openapi.json lists them"))
        .method_not_allowed_fallback(async || Problem::wrong_method())
        .layer(axum::middleware::from_fn_with_state(app.clone(), gate::routed))
        .with_state(app)
}

impl Default for Options {
    fn default() -> Self {
        Self { access: Access::Local, tls: None, limits: Limits::default(), max_reported_streams: 100 }
    }
}
