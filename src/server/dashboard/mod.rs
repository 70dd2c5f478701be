//! The dashboard and the API's page, served from the binary. They hold no data, and load nothing from elsewhere.

use super::app::App;
use super::problem::{Code, Problem};
use axum::Router;
use axum::extract::Path;
use axum::http::header;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use std::borrow::Cow;
use std::sync::Arc;

const POLICY: &str = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'";
const SCRIPT: &str = "text/javascript; charset=utf-8";

struct Asset {
    name: &'static str,
    content_type: &'static str,
    text: &'static str,
}

macro_rules! embedded {
    ($($name:literal: $kind:expr),* $(,)?) => { [$(Asset { name: $name, content_type: $kind, text: include_str!($name) }),*] };
}

const FILES: &[Asset] = &embedded! {
    "icon.svg": "image/svg+xml",
    "style.css": "text/css; charset=utf-8",
    "accuracy.js": SCRIPT,
    "api.js": SCRIPT,
    "app.js": SCRIPT,
    "chart.js": SCRIPT,
    "dom.js": SCRIPT,
    "events.js": SCRIPT,
    "predictions.js": SCRIPT,
    "projection.js": SCRIPT,
    "situations.js": SCRIPT,
    "timeline.js": SCRIPT,
    "upload.js": SCRIPT,
};

/// All but the dashboard's own page, which is among the described routes.
pub fn routes() -> Router<Arc<App>> {
    Router::new()
        .route("/dashboard/{file}", get(async |Path(name): Path<String>| dashboard_file(&name)))
        .route("/docs", get(async || Redirect::permanent("docs/")))
        .route("/docs/", get(async || docs_file("")))
        .route("/docs/{file}", get(async |Path(name): Path<String>| docs_file(&name)))
}

pub fn page() -> Response {
    file("text/html; charset=utf-8", include_bytes!("index.html").into())
}

fn dashboard_file(name: &str) -> Result<Response, Problem> {
    let asset = FILES.iter().find(|asset| asset.name == name).ok_or_else(no_such_file)?;
    Ok(file(asset.content_type, asset.text.as_bytes().into()))
}

fn docs_file(name: &str) -> Result<Response, Problem> {
    // Its validator would send the description to a third party.
    let config = utoipa_swagger_ui::Config::from("../openapi.json").use_base_layout().validator_url("none");
    let found = utoipa_swagger_ui::serve(name, config.into()).map_err(|error| Problem::new(Code::Fault, error))?;
    found.map(|found| file(&found.content_type, found.bytes)).ok_or_else(no_such_file)
}

fn file(kind: &str, content: Cow<'static, [u8]>) -> Response {
    let headers = [
        (header::CONTENT_TYPE, kind),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, content).into_response()
}

fn no_such_file() -> Problem {
    Problem::new(Code::NotFound, "there is no such file")
}
