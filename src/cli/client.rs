//! Calling a running service.

use super::output::plain;
use crate::streams::StreamName;
use anyhow::{Context, ensure};
use serde_json::Value;
use std::io::Read;
use std::time::Duration;
use ureq::http::{Method, Request, Uri};

const CONNECT_TIME: Duration = Duration::from_secs(10);

/// The flags of every command that calls a service. The token is not among them, as others can see a command line.
#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// The service. If it needs a token, set PORTENT_TOKEN
    #[arg(long, global = true, env = "PORTENT_URL", default_value = "http://127.0.0.1:7470", value_parser = base_url)]
    url: String,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

pub struct Client {
    pub url: String,
    pub authorization: Option<String>,
    agent: ureq::Agent,
}

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{}", plain(&problem["detail"]))]
    Refused { status: u16, problem: Value },
    #[error("no answer from {url}: {cause}; start the service with `portent serve`, or give its address with --url")]
    Unreachable { url: String, cause: String },
}

/// Query parameters. Those with no value are left out.
pub type Query<'a> = &'a [(&'a str, Option<String>)];

impl Flags {
    pub fn client(&self) -> Client {
        let config = ureq::Agent::config_builder().http_status_as_error(false).timeout_connect(Some(CONNECT_TIME));
        let authorization = std::env::var("PORTENT_TOKEN").ok().map(|token| format!("Bearer {token}"));
        Client { url: self.url.clone(), authorization, agent: config.proxy(None).max_redirects(0).build().into() }
    }
}

impl Client {
    pub fn get(&self, path: &str) -> Result<Value, Failure> {
        self.call(Method::GET, path, None, &[])
    }

    /// The reply, or null if it has no body.
    pub fn call(&self, method: Method, path: &str, key: Option<&str>, body: &[u8]) -> Result<Value, Failure> {
        let mut text = String::new();
        self.open(method, path, key, body)?.read_to_string(&mut text).map_err(|error| self.unreachable(error))?;
        let reply = if text.is_empty() { Ok(Value::Null) } else { serde_json::from_str(&text) };
        reply.map_err(|_| self.unreachable("what answers there is not Portent"))
    }

    /// The body of the reply, as it arrives.
    pub fn open(
        &self,
        method: Method,
        path: &str,
        key: Option<&str>,
        body: &[u8],
    ) -> Result<impl Read + use<>, Failure> {
        let headers = [("Authorization", self.authorization.as_deref()), ("Idempotency-Key", key)];
        let request =
            headers.into_iter().filter_map(|(name, value)| Some((name, value?))).fold(
                Request::builder().method(method).uri(format!("{}{path}", self.url)),
                |request, (name, value)| request.header(name, value),
            );
        let response = request.body(body).map_err(ureq::Error::from).and_then(|request| self.agent.run(request));
        let (parts, mut body) = response.map_err(|error| self.unreachable(error))?.into_parts();
        if parts.status.is_success() {
            return Ok(body.into_reader());
        }
        Err(Failure::refusal(parts.status, &body.read_to_vec().unwrap_or_default()))
    }

    pub fn unreachable(&self, cause: impl ToString) -> Failure {
        Failure::Unreachable { url: self.url.clone(), cause: cause.to_string() }
    }
}

impl Failure {
    pub fn refusal(status: ureq::http::StatusCode, body: &[u8]) -> Self {
        let problem = serde_json::from_slice(body).ok().filter(|problem: &Value| problem["detail"].is_string());
        let mut problem = problem.unwrap_or_else(|| serde_json::json!({"detail": format!("the answer was {status}")}));
        if status == 401 {
            problem["detail"] = "the service needs its token; set PORTENT_TOKEN to it".into();
        }
        Self::Refused { status: status.as_u16(), problem }
    }

    /// Whether the same call may succeed later.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Refused { status, problem } => matches!(status, 502..=504) || problem["code"] == "busy",
            Self::Unreachable { .. } => true,
        }
    }
}

/// The path of a stream's route, such as `/history`.
pub fn path(stream: &StreamName, route: &str, query: Query) -> String {
    let pairs = query.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    format!("/v1/streams/{stream}{route}{}{query}", if query.is_empty() { "" } else { "?" })
}

fn base_url(text: &str) -> anyhow::Result<String> {
    let url = if text.contains("://") { text.into() } else { format!("http://{text}") };
    let uri: Uri = url.parse().context("expected an address such as http://127.0.0.1:7470")?;
    ensure!(uri.scheme_str() == Some("http"), "only http:// is spoken; reach a TLS service through a tunnel");
    Ok(url.trim_end_matches('/').into())
}
