//! Who may call the service.

use super::problem::{Code, Problem};
use super::tokens::{Rights, Tokens};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Uri, header};
use std::net::{IpAddr, SocketAddr};

/// Paths that hold no data, and need no token.
const PUBLIC_PATHS: [&str; 4] = ["/", "/healthz", "/readyz", "/openapi.json"];
/// The files of the dashboard and of the API's page.
const PUBLIC_PREFIXES: [&str; 2] = ["/dashboard/", "/docs"];
/// A WebSocket subprotocol that begins so carries the token, percent-encoded.
pub const TOKEN_PROTOCOL: &str = "bearer.";

/// Who may call the service. A web page of another origin never may.
#[derive(Clone, Debug)]
pub enum Access {
    /// Whoever has one of these tokens.
    Tokens(Tokens),
    /// Programs on this machine.
    Local,
    /// Whoever can reach it.
    Anyone,
}

/// An address that would leave the data open to the network by oversight.
#[derive(Debug, thiserror::Error)]
#[error(
    "{0} is not a loopback address, so anyone who can reach it could read and erase all data; set PORTENT_TOKEN or \
     PORTENT_TOKEN_FILE, or if that is what you want, pass --allow-unauthenticated"
)]
pub struct Exposed(SocketAddr);

impl Access {
    /// The access that is safe on an address.
    pub fn new(address: SocketAddr, tokens: Option<Tokens>, allow_unauthenticated: bool) -> Result<Self, Exposed> {
        match tokens {
            Some(tokens) => Ok(Self::Tokens(tokens)),
            None if address.ip().to_canonical().is_loopback() => Ok(Self::Local),
            None if allow_unauthenticated => Ok(Self::Anyone),
            None => Err(Exposed(address)),
        }
    }

    pub(super) fn check(&self, uri: &Uri, headers: &HeaderMap) -> Result<Rights, Problem> {
        let host = headers.get(header::HOST);
        if headers.get(header::ORIGIN).is_some_and(|origin| !is_same_origin(origin, host)) {
            return Err(Problem::new(Code::Forbidden, "a web page of another origin may not use this service"));
        }
        match self {
            // A page can have its own name resolve to this machine, and is then of the same origin.
            Self::Local if !host.is_none_or(is_loopback) => Err(Problem::new(
                Code::Forbidden,
                "without a token the `Host` must be localhost or a loopback address; \
                 set PORTENT_TOKEN to serve other names",
            )),
            Self::Tokens(_) if is_public(uri.path()) => Ok(Rights::ReadOnly),
            Self::Tokens(tokens) => rights(headers, tokens).ok_or_else(|| {
                Problem::new(Code::Unauthorized, "send the service's token as `Authorization: Bearer <token>`")
            }),
            _ => Ok(Rights::Full),
        }
    }
}

pub fn read_only() -> Problem {
    Problem::new(Code::Forbidden, "this token is read-only; changes and backups need a full one")
}

pub fn is_public(path: &str) -> bool {
    PUBLIC_PATHS.contains(&path) || PUBLIC_PREFIXES.iter().any(|prefix| path.starts_with(prefix))
}

fn is_same_origin(origin: &HeaderValue, host: Option<&HeaderValue>) -> bool {
    let origin = Uri::try_from(origin.as_bytes()).ok().filter(|origin| origin.scheme().is_some());
    let authority = origin.as_ref().and_then(Uri::authority);
    authority.zip(host).is_some_and(|(origin, host)| origin.as_str().as_bytes().eq_ignore_ascii_case(host.as_bytes()))
}

fn is_loopback(host: &HeaderValue) -> bool {
    Authority::try_from(host.as_bytes()).is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse().is_ok_and(|ip: IpAddr| ip.to_canonical().is_loopback())
    })
}

fn rights(headers: &HeaderMap, tokens: &Tokens) -> Option<Rights> {
    let texts = |name| headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    let bearers = (texts(header::AUTHORIZATION).filter_map(|value| value.split_once(' ')))
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map(|(_, given)| tokens.rights(given.trim().as_bytes()));
    let protocols = (texts(header::SEC_WEBSOCKET_PROTOCOL).flat_map(|list| list.split(',')))
        .filter_map(|protocol| protocol.trim().strip_prefix(TOKEN_PROTOCOL))
        .map(|given| tokens.rights(&Vec::from_iter(percent_encoding::percent_decode_str(given))));
    bearers.chain(protocols).flatten().next()
}
