//! What every request passes through: it is checked for access and against the limits, received in full, and counted.

use super::access;
use super::app::App;
use super::body::{self, RequestBody};
use super::budget::Reservation;
use super::connection::Connection;
use super::limits::Bound;
use super::problem::{Code, Problem};
use super::routes::{self, WriteRoute, is_dry_run};
use super::tokens::Rights;
use axum::Router;
use axum::body::Bytes;
use axum::extract::{MatchedPath, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderValue, Method, Uri, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use hyper::body::Incoming;
use std::sync::Arc;
use std::time::Instant;
use tower::ServiceExt;

/// These are answered even beyond the limit of connections.
const PROBES: [&str; 3] = ["/healthz", "/readyz", "/metrics"];
/// The routes at which a POST changes nothing.
const QUERY_ROUTES: [&str; 2] = ["/v1/streams/{stream}/projection", "/v1/streams/{stream}/decision"];

/// A request that has passed the checks.
struct Admitted {
    rights: Rights,
    body: Bytes,
    reservation: Reservation,
}

/// Writes bypass the router, whose clones, boxes and maps add about a twentieth to the cost of a small one.
pub async fn handle(
    app: &App,
    router: &Router,
    connection: &Arc<Connection>,
    mut request: Request<Incoming>,
) -> Response {
    let mut response = match WriteRoute::of(request.uri().path()) {
        Some(route) => {
            let (started, (parts, body)) = (Instant::now(), request.into_parts());
            let response = match admit(app, connection, route.pattern, &parts, body).await {
                Ok(Admitted { body, mut reservation, .. }) if parts.method == Method::POST => {
                    routes::write(app, route, &parts, body, &mut reservation).await.into_response()
                }
                Ok(_) => ([(header::ALLOW, "POST")], Problem::wrong_method()).into_response(),
                Err(problem) => problem.into_response(),
            };
            app.metrics.count_write(route.kind, route.pattern, &response, started.elapsed());
            response
        }
        None => {
            request.extensions_mut().insert(connection.clone());
            Box::pin(router.clone().oneshot(request)).await.into_response()
        }
    };
    if connection.is_overflow {
        response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
    }
    response
}

/// The same for a request that the router has matched.
pub async fn middleware(State(app): State<Arc<App>>, request: Request, next: Next) -> Response {
    let (started, (mut parts, body)) = (Instant::now(), request.into_parts());
    let path = parts.extensions.get::<MatchedPath>().cloned();
    let route = path.as_ref().map_or("unknown", MatchedPath::as_str);
    let connection = parts.extensions.get().expect("`handle` has inserted it");
    let response = match admit(&app, connection, route, &parts, body).await {
        Ok(Admitted { rights, body, reservation: _held }) => {
            parts.extensions.insert(rights);
            next.run(Request::from_parts(parts, body.into())).await
        }
        Err(problem) => problem.into_response(),
    };
    app.metrics.count_request(route, &response, started.elapsed());
    response
}

async fn admit(
    app: &App,
    connection: &Arc<Connection>,
    route: &str,
    parts: &Parts,
    mut body: impl RequestBody,
) -> Result<Admitted, Problem> {
    let admitted = async {
        let (rights, path) = (check(app, connection, route, parts)?, parts.uri.path());
        let mut reservation = app.budget.reserve_for(rights, routes::stream_in(path));
        let needs_body = matches!(parts.method, Method::POST | Method::PUT) && !access::is_public(path);
        let body = if needs_body {
            body::receive(app, &mut body, &parts.headers, &mut reservation).await?
        } else {
            Bytes::new()
        };
        Ok(Admitted { rights, body, reservation })
    };
    let admitted = admitted.await;
    body::discard(body, || connection.busy());
    admitted
}

fn check(
    app: &App,
    connection: &Connection,
    route: &str,
    Parts { method, uri, headers, .. }: &Parts,
) -> Result<Rights, Problem> {
    let rights = app.options.access.check(uri, headers)?;
    if rights == Rights::ReadOnly && !is_read_only(method, route, uri) {
        return Err(access::read_only());
    }
    if connection.is_overflow && !PROBES.contains(&route) {
        let most = app.options.limits.connections;
        let detail = format!("all {most} connections are in use; try again shortly, or raise `max_connections`");
        return Err(Problem::new(Code::Unavailable, detail).past(Bound::MaxConnections));
    }
    Ok(rights)
}

/// Whether a request changes nothing and takes no more than a reader may. `route` is the pattern of its path.
fn is_read_only(method: &Method, route: &str, uri: &Uri) -> bool {
    match *method {
        Method::GET | Method::HEAD => uri.path() != "/v1/backup",
        Method::POST if WriteRoute::of(route).is_some() => is_dry_run(uri),
        Method::POST => QUERY_ROUTES.contains(&route),
        _ => access::is_public(uri.path()),
    }
}
