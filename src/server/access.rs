//! Who may call the service.

use super::problem::{Code, Problem};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, Uri, header};
use std::net::{IpAddr, SocketAddr};
use subtle::ConstantTimeEq;

/// Paths that hold no data, and need no token.
const PUBLIC_PATHS: [&str; 4] = ["/", "/healthz", "/readyz", "/openapi.json"];
/// A WebSocket subprotocol that begins so carries the token, percent-encoded.
pub const TOKEN_PROTOCOL: &str = "bearer.";

/// Who may call the service. A web page of another origin never may.
#[derive(Clone)]
#[cfg_attr(test, derive(Debug))]
pub enum Access {
    /// Whoever has this token.
    Token(String),
    /// Programs on this machine.
    Local,
    /// Whoever can reach it.
    Anyone,
}

/// An address that would leave the data open to the network by oversight.
#[derive(Debug, thiserror::Error)]
#[error(
    "{0} is not a loopback address, so anyone who can reach it could read and erase all data; set PORTENT_TOKEN, or \
     if that is what you want, pass --allow-unauthenticated"
)]
pub struct Exposed(SocketAddr);

impl Access {
    /// The access that is safe on an address.
    pub fn new(address: SocketAddr, token: Option<String>, allow_unauthenticated: bool) -> Result<Self, Exposed> {
        match token {
            Some(token) => Ok(Self::Token(token)),
            None if address.ip().to_canonical().is_loopback() => Ok(Self::Local),
            None if allow_unauthenticated => Ok(Self::Anyone),
            None => Err(Exposed(address)),
        }
    }

    pub(super) fn check(&self, uri: &Uri, headers: &HeaderMap) -> Result<(), Problem> {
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
            Self::Token(token) if !is_public(uri.path()) && !carries(headers, token.as_bytes()) => {
                Err(Problem::new(Code::Unauthorized, "send the service's token as `Authorization: Bearer <token>`"))
            }
            _ => Ok(()),
        }
    }
}

fn is_public(path: &str) -> bool {
    PUBLIC_PATHS.contains(&path) || super::dashboard::PREFIXES.iter().any(|prefix| path.starts_with(prefix))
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

fn carries(headers: &HeaderMap, token: &[u8]) -> bool {
    let texts = |name| headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    let mut bearers = texts(header::AUTHORIZATION).filter_map(|value| value.split_once(' '));
    let mut protocols = texts(header::SEC_WEBSOCKET_PROTOCOL).flat_map(|list| list.split(','));
    let is_token = |given: &[u8]| bool::from(given.ct_eq(token));
    bearers.any(|(scheme, given)| scheme.eq_ignore_ascii_case("bearer") && is_token(given.trim().as_bytes()))
        || protocols.any(|protocol| {
            let given = protocol.trim().strip_prefix(TOKEN_PROTOCOL);
            given.is_some_and(|given| is_token(&Vec::from_iter(percent_encoding::percent_decode_str(given))))
        })
}
