//! What every request passes through: it is checked for access, received whole, and counted.

use super::problem::Code;
use super::tokens::Rights;
use super::{App, access, body};
use axum::extract::{MatchedPath, Request};
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Instant;
use tower::{Service, ServiceExt};

#[derive(Clone)]
pub struct Gate<S> {
    pub app: Arc<App>,
    pub route: S,
}

impl<S> Service<Request> for Gate<S>
where
    S: Service<Request, Response = Response, Error = Infallible, Future: Send> + Clone + Send + 'static,
{
    type Response = Response;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let Self { app, route } = self.clone();
        Box::pin(async move {
            let (started, path) = (Instant::now(), request.extensions().get::<MatchedPath>().cloned());
            let (parts, mut incoming) = request.into_parts();
            let received = match app.options.access.check(&parts.uri, &parts.headers) {
                Ok(Rights::ReadOnly)
                    if !access::is_reading(
                        &parts.method,
                        path.as_ref().map_or("", MatchedPath::as_str),
                        &parts.uri,
                    ) =>
                {
                    Err(access::read_only())
                }
                Ok(_) => body::receive(&mut incoming, &parts.headers, app.options.max_body_bytes).await,
                Err(problem) => Err(problem),
            };
            let response = match received {
                Ok(bytes) => route.oneshot(Request::from_parts(parts, bytes.into())).await?,
                Err(problem) => {
                    body::discard(incoming);
                    problem.into_response()
                }
            };
            let path = path.as_ref().map_or("unknown", MatchedPath::as_str);
            app.metrics.count_request(path, response.status(), started.elapsed());
            if let Some(&code) = response.extensions().get::<Code>() {
                app.metrics.count_refusal(code);
                tracing::debug!(route = path, ?code, "refused");
            }
            Ok(response)
        })
    }
}
