//! Reading the parts of a request. Whatever is wrong with one becomes a problem document.

use super::App;
use super::problem::{Code, Problem};
use crate::observation::Name;
use crate::streams::{InvalidName, StreamName, blocking};
use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, RawPathParams, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use std::io::Read;
use std::sync::Arc;

const MAX_KEY_BYTES: usize = 256;
/// Decoding more bytes than this would hold up the other tasks of an async thread.
pub const INLINE_BYTES: usize = 128 << 10;

/// The stream named in the path.
pub struct Named(pub StreamName);

/// The query string. An unknown parameter is refused, since to ignore it could do what the sender did not mean.
pub struct Params<T>(pub T);

/// The body, with its content encoding undone.
pub struct Content(pub Bytes);

/// A whole number from `MIN` to `MAX`, which is `DEFAULT` if it is left out.
#[derive(Clone, Copy)]
pub struct Bounded<const MIN: usize, const DEFAULT: usize, const MAX: usize>(pub usize);

pub type Top = Bounded<0, 5, 100>;
pub type Limit = Bounded<1, 100, 1_000>;

impl<S: Send + Sync> FromRequestParts<S> for Named {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Problem> {
        let params = RawPathParams::from_request_parts(parts, state).await.map_err(|_| InvalidName)?;
        Ok(Self(params.iter().next().ok_or(InvalidName)?.1.parse()?))
    }
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let pairs = form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes());
        serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs))
            .map(Self)
            .map_err(|error| Problem::in_field("parameter", &error.path().to_string(), error.inner()))
    }
}

impl FromRequest<Arc<App>> for Content {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Problem> {
        let (limit, is_gzip) = (app.options.max_body_bytes, is_gzip(request.headers())?);
        let too_large = || {
            let detail =
                format!("the body is over {limit} bytes; split it over several requests, or raise `max_body_bytes`");
            Problem::new(Code::TooLarge, detail)
        };
        if axum::body::HttpBody::size_hint(request.body()).lower() > limit as u64 {
            return Err(too_large());
        }
        let body = axum::body::to_bytes(request.into_body(), limit).await.map_err(|error| {
            match error.into_inner().is::<http_body_util::LengthLimitError>() {
                true => too_large(),
                false => Problem::new(Code::BadInput, "the body broke off before its end"),
            }
        })?;
        if !is_gzip {
            return Ok(Self(body));
        }
        let mut plain = Vec::new();
        blocking(true, || flate2::read::MultiGzDecoder::new(&body[..]).take(limit as u64 + 1).read_to_end(&mut plain))
            .map_err(|error| {
                Problem::in_field("header", "Content-Encoding", format!("the body is not whole gzip: {error}"))
            })?;
        if plain.len() > limit { Err(too_large()) } else { Ok(Self(plain.into())) }
    }
}

fn is_gzip(headers: &HeaderMap) -> Result<bool, Problem> {
    match headers.get(header::CONTENT_ENCODING).map(|encoding| encoding.as_bytes().to_ascii_lowercase()).as_deref() {
        None | Some(b"identity") => Ok(false),
        Some(b"gzip" | b"x-gzip") => Ok(true),
        Some(_) => Err(Problem::new(Code::UnsupportedType, "the only `Content-Encoding` that is understood is gzip")),
    }
}

/// Checks an idempotency key from the header or field of this name.
pub fn idempotency_key(kind: &str, field: &str, key: &[u8]) -> Result<Name, Problem> {
    let key = Name::from_utf8(key).ok().filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len()));
    key.ok_or_else(|| Problem::in_field(kind, field, format!("must be 1 to {MAX_KEY_BYTES} bytes of text")))
}

impl<const MIN: usize, const DEFAULT: usize, const MAX: usize> Default for Bounded<MIN, DEFAULT, MAX> {
    fn default() -> Self {
        Self(DEFAULT)
    }
}

impl<'de, const MIN: usize, const DEFAULT: usize, const MAX: usize> Deserialize<'de> for Bounded<MIN, DEFAULT, MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = usize::deserialize(deserializer).ok().filter(|number| (MIN..=MAX).contains(number));
        number.map(Self).ok_or_else(|| D::Error::custom(format!("must be a whole number from {MIN} to {MAX}")))
    }
}
