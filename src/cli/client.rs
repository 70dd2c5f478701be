//! Calling a running service.

use super::output::{items, plain};
use crate::ingest::Handover;
use crate::model::Settings;
use crate::server::{certificates_in, crypto_provider, tokens_in};
use crate::streams::StreamName;
use anyhow::{Context, ensure};
use serde_json::Value;
use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;
use tokio_rustls::rustls::pki_types::CertificateDer;
use ureq::config::ConfigBuilder;
use ureq::http::{Method, Request, Uri};
use ureq::tls::{Certificate, TlsConfig, TlsConfigBuilder};
use ureq::typestate::AgentScope;

pub const CONNECT_TIME: Duration = Duration::from_secs(10);

/// The flags of every command that calls a service. The token is not among them, as others can see a command line.
#[derive(clap::Args)]
#[group(skip)]
pub struct Flags {
    /// The service. If it needs a token, set PORTENT_TOKEN or PORTENT_TOKEN_FILE
    #[arg(long, global = true, env = "PORTENT_URL", default_value = "http://127.0.0.1:7470", value_parser = base_url)]
    url: String,
    /// For https://, the certificates to trust in place of the system's, as PEM
    #[arg(long, global = true, value_name = "FILE", env = "PORTENT_CA_FILE")]
    ca_file: Option<PathBuf>,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

pub struct Client {
    pub url: String,
    pub authorization: Option<String>,
    /// The certificates that are trusted; none without TLS.
    pub roots: Vec<CertificateDer<'static>>,
    agent: ureq::Agent,
}

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{}", plain(&problem["detail"]))]
    Refused { status: u16, problem: Value },
    #[error("no answer from {url}: {cause}; start the service with `portent serve`, or give its address with --url")]
    Unreachable { url: String, cause: String },
    #[error("{url} is not trusted: {cause}; use a name in its certificate, and give its authority's with --ca-file")]
    Untrusted { url: String, cause: String },
}

/// Query parameters. Those with no value are left out.
pub type Query<'a> = &'a [(&'a str, Option<String>)];

impl Flags {
    pub fn client(&self) -> anyhow::Result<Client> {
        let roots = match &self.ca_file {
            _ if !self.url.starts_with("https:") => Vec::new(),
            Some(file) => certificates_in(file)?,
            None => rustls_native_certs::load_native_certs().certs,
        };
        let trusted = roots.iter().map(|root| Certificate::from_der(root).to_owned());
        let agent = agent().tls_config(tls().root_certs(trusted.into()).build()).build().into();
        let authorization = token()?.map(|token| format!("Bearer {token}"));
        Ok(Client { url: self.url.clone(), authorization, roots, agent })
    }
}

pub fn agent() -> ConfigBuilder<AgentScope> {
    let config = ureq::Agent::config_builder().http_status_as_error(false).timeout_connect(Some(CONNECT_TIME));
    config.proxy(None).max_redirects(0)
}

pub fn tls() -> TlsConfigBuilder {
    TlsConfig::builder().unversioned_rustls_crypto_provider(crypto_provider())
}

fn token() -> anyhow::Result<Option<String>> {
    match (std::env::var("PORTENT_TOKEN"), std::env::var_os("PORTENT_TOKEN_FILE")) {
        (Err(_), Some(file)) => {
            let first = tokens_in(file.as_ref())?.into_iter().next();
            first.with_context(|| format!("{} has no token", file.display())).map(Some)
        }
        (token, _) => Ok(token.ok()),
    }
}

impl Client {
    pub fn get(&self, path: &str) -> Result<Value, Failure> {
        self.call(Method::GET, path, None, &[])
    }

    /// What a stream's records are read by. A dry run tells that even of a stream that has yet to be made.
    pub fn terms(&self, stream: &StreamName) -> anyhow::Result<(Settings, Handover)> {
        let route = path(stream, "/percepts?dry_run=true&mapping=false&handover=true", &[]);
        let mut trial = self.call(Method::POST, &route, None, br#"{"end": true}"#)?;
        serde_json::from_value(Value::Array(vec![trial["settings"].take(), trial["state"].take()]))
            .context("the service has settings that this program does not know; use the same version of both")
    }

    /// The items under `key`, from all pages of a list.
    pub fn all(&self, path: &str, key: &str) -> Result<Vec<Value>, Failure> {
        let (mut all, mut cursor) = (Vec::new(), Some(String::new()));
        while let Some(after) = cursor {
            let page = self.get(&format!("{path}?limit=1000{after}"))?;
            all.extend_from_slice(items(&page[key]));
            cursor = page["next_cursor"].as_str().map(|next| format!("&cursor={next}"));
        }
        Ok(all)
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
        let (url, cause) = (self.url.clone(), cause.to_string());
        if cause.contains("invalid peer certificate") {
            return Failure::Untrusted { url, cause };
        }
        Failure::Unreachable { url, cause }
    }
}

impl Failure {
    pub fn refusal(status: ureq::http::StatusCode, body: &[u8]) -> Self {
        let problem = serde_json::from_slice(body).ok().filter(|problem: &Value| problem["detail"].is_string());
        let mut problem = problem.unwrap_or_else(|| serde_json::json!({"detail": format!("the answer was {status}")}));
        if status == 401 {
            problem["detail"] = "the service needs its token; set PORTENT_TOKEN to it, or PORTENT_TOKEN_FILE".into();
        }
        Self::Refused { status: status.as_u16(), problem }
    }

    /// Whether the same call may succeed later.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Refused { status, problem } => matches!(status, 502..=504) || problem["code"] == "busy",
            Self::Unreachable { .. } => true,
            Self::Untrusted { .. } => false,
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
    ensure!(matches!(uri.scheme_str(), Some("http" | "https")), "only http:// and https:// are spoken");
    Ok(uri.to_string().trim_end_matches('/').into())
}
