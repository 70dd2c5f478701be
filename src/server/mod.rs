//! HTTP and WebSocket: routes, wire types, access and metrics.

mod access;
mod body;
mod dashboard;
mod extract;
mod gate;
mod json;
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
pub use secrets::Unusable;
pub use tls::Tls;
pub(crate) use tls::certificates_in;
pub(crate) use tokens::tokens_in;
pub use tokens::{TokenSettings, Tokens};

use crate::streams::Streams;
use axum::Router;
use axum::serve::ListenerExt;
use gate::Gate;
use metrics::Metrics;
use problem::{Code, Problem};
use prometheus::Registry;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::layer::layer_fn;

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
    /// The largest body, after gzip too, and the largest WebSocket message.
    pub max_body_bytes: usize,
    /// The most streams that have metrics of their own.
    pub max_reported_streams: usize,
}

/// What the handlers share.
struct App {
    streams: Streams,
    options: Options,
    metrics: Metrics,
    openapi: axum::body::Bytes,
    sockets: TaskTracker,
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
        options,
        metrics: Metrics::new(registry),
        openapi: openapi::describe(description).into(),
        sockets: TaskTracker::new(),
        stopping: CancellationToken::new(),
    });
    // Small pushes must not wait for the acknowledgement of the one before.
    let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
    let server = axum::serve(listener, router(routes, app.clone()))
        .with_graceful_shutdown(app.stopping.clone().cancelled_owned());
    let server = tokio::spawn(server.into_future());

    stop.await;
    app.stopping.cancel();
    app.sockets.close();
    let finished = async { tokio::join!(server, app.sockets.wait()) };
    if tokio::time::timeout(GRACE, finished).await.is_err() {
        tracing::warn!("stopping without the clients that are still connected");
    }
}

fn router(routes: Router<Arc<App>>, app: Arc<App>) -> Router {
    let state = app.clone();
    routes
        .merge(dashboard::routes())
        .fallback(async || Problem::new(Code::NotFound, "there is no such route; /openapi.json lists them"))
        .method_not_allowed_fallback(async || {
            Problem::new(Code::MethodNotAllowed, "the `Allow` header lists this route's methods")
        })
        .layer(layer_fn(move |route| Gate { app: app.clone(), route }))
        .with_state(state)
}

impl Default for Options {
    fn default() -> Self {
        Self { access: Access::Local, tls: None, max_body_bytes: 128 << 20, max_reported_streams: 100 }
    }
}
