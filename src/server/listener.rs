//! Accepting connections, and serving HTTP on each.

use super::admission;
use super::app::App;
use super::connection::{OVERFLOW_CONNECTIONS, Slot, TICK, TrackedBody, TrackedIo};
use super::limits::Bound;
use axum::Router;
use futures_util::FutureExt;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use std::convert::Infallible;
use std::future::poll_fn;
use std::io::ErrorKind;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};

const MAX_HEADER_BYTES: usize = 128 << 10;
/// How long to wait after the system has run out of something that a connection needs.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// Accepts connections until it is dropped.
pub async fn accept(listener: TcpListener, app: Arc<App>, router: Router) {
    let mut has_warned = false;
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                has_warned = false;
                if let Some(slot) = acquire_slot(&app) {
                    app.tasks.spawn(serve_connection(stream, slot, app.clone(), router.clone()));
                }
            }
            Err(error) if matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) => {}
            Err(error) => {
                if !std::mem::replace(&mut has_warned, true) {
                    tracing::warn!(%error, "cannot accept connections for now");
                }
                app.connections.evict();
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
    }
}

/// Closes connections that have timed out, until it is dropped.
pub async fn enforce_timeouts(app: Arc<App>) {
    loop {
        tokio::time::sleep(TICK).await;
        app.connections.tick(&app.options.limits, |bound| app.metrics.count_hit(bound));
    }
}

fn acquire_slot(app: &App) -> Option<Slot> {
    let (connections, most) = (&app.connections, app.options.limits.connections);
    if connections.len() >= most {
        let has_evicted = connections.evict();
        let is_full = connections.len() >= most + OVERFLOW_CONNECTIONS;
        // An overflow connection is counted when its request is refused.
        if has_evicted || is_full {
            app.metrics.count_hit(Bound::MaxConnections);
        }
        if is_full {
            return None;
        }
    }
    Some(connections.admit(connections.len() >= most))
}

async fn serve_connection(stream: TcpStream, slot: Slot, app: Arc<App>, router: Router) {
    // Small pushes must not wait for the acknowledgement of the one before.
    let _ = stream.set_nodelay(true);
    let Some(tls) = &app.options.tls else { return serve_http(stream, slot, &app, &router).boxed().await };
    let cancelled = poll_fn(|context| match slot.connection.poll_close(context) {
        Poll::Pending if !slot.connection.is_draining() => Poll::Pending,
        _ => Poll::Ready(()),
    });
    let handshake = tokio::select! {
        handshake = tls.accept(stream).boxed() => handshake,
        () = cancelled => return,
    };
    match handshake {
        Ok(stream) => serve_http(stream, slot, &app, &router).boxed().await,
        Err(error) => tracing::debug!(%error, "a TLS handshake failed"),
    }
}

async fn serve_http<T>(transport: T, slot: Slot, app: &App, router: &Router)
where
    T: AsyncRead + AsyncWrite + Unpin + Send + 'static,
{
    let connection = &slot.connection.clone();
    let service = service_fn(|request| {
        let _busy = connection.busy();
        admission::handle(app, router, connection, request)
            .map(|response| Ok::<_, Infallible>(response.map(|body| TrackedBody { body, _busy })))
    });
    // With half-closing, a request runs to its end even if its client leaves, and so keeps its reservation and its slot.
    let mut http = pin!(
        http1::Builder::new()
            .half_close(true)
            .header_read_timeout(None)
            .max_header_size(MAX_HEADER_BYTES)
            .serve_connection(TokioIo::new(TrackedIo { transport, slot }), service)
            .with_upgrades()
    );
    let outcome = poll_fn(|context| {
        if connection.poll_close(context).is_ready() {
            return Poll::Ready(Ok(()));
        }
        if connection.is_draining() {
            http.as_mut().graceful_shutdown();
        }
        http.as_mut().poll(context)
    });
    if let Err(error) = outcome.await {
        tracing::debug!(%error, "a connection failed");
    }
}
