//! Reading the parts of a request. Whatever is wrong with one becomes a problem document.

use super::problem::{Code, Problem};
use crate::observation::Name;
use crate::streams::{InvalidName, StreamName, blocking};
use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, RawPathParams, Request};
use axum::http::request::Parts;
use axum::http::{HeaderMap, Uri, header};
use encoding_rs::Encoding;
use http_body_util::BodyExt;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use std::borrow::Cow;

/// Windows gives the last to any CSV file.
const TABLE_TYPES: [&str; 4] = ["text/csv", "text/tab-separated-values", "application/csv", "application/vnd.ms-excel"];
/// How many predictions are given unless `top` says otherwise.
pub const DEFAULT_TOP: usize = 5;
const MAX_PAGE_ITEMS: usize = 1_000;
const MAX_KEY_BYTES: usize = 256;
const MAX_QUESTION_BYTES: usize = 4 << 20;
/// Decoding more bytes than this would hold up the other tasks of an async thread.
pub const INLINE_BYTES: usize = 128 << 10;

/// The stream named in the path.
pub struct Named(pub StreamName);

/// The query string. An unknown parameter is refused, since to ignore it could do what the sender did not mean.
pub struct Params<T>(pub T);

/// The body, which the gate has already received and bounded.
pub struct Content(pub Bytes);

/// The content type of a table.
#[derive(Clone, Copy)]
pub struct TableType {
    pub encoding: Option<&'static Encoding>,
}

/// A body that is a JSON object, or empty for the defaults.
pub struct Question<T>(pub T);

/// A whole number from `MIN` up to what a setting allows, which is checked where the settings are known.
#[derive(Clone, Copy, Default)]
pub struct Count<const MIN: usize = 0>(pub usize);

/// The most items of a page.
#[derive(Clone, Copy)]
pub struct Limit(pub usize);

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
        Self::of(&parts.uri)
    }
}

impl<T: DeserializeOwned> Params<T> {
    pub fn of(uri: &Uri) -> Result<Self, Problem> {
        let pairs = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs))
            .map(Self)
            .map_err(|error| Problem::in_field("parameter", &error.path().to_string(), error.inner()))
    }
}

impl<S: Sync> FromRequest<S> for Content {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        let received = request.into_body().collect().await.map_err(|error| Problem::new(Code::Fault, error))?;
        Ok(Self(received.to_bytes()))
    }
}

impl<S: Sync, T: DeserializeOwned + Default> FromRequest<S> for Question<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, state: &S) -> Result<Self, Problem> {
        let Content(body) = Content::from_request(request, state).await?;
        question(&crate::input::text(&body)?).map(Self)
    }
}

/// Reads a JSON object. No text at all asks for the defaults.
pub fn question<T: DeserializeOwned + Default>(text: &str) -> Result<T, Problem> {
    if text.len() > MAX_QUESTION_BYTES {
        return Err(Problem::new(Code::TooLarge, format!("a question may have at most {MAX_QUESTION_BYTES} bytes")));
    }
    match text.trim_start().chars().next() {
        None => Ok(T::default()),
        Some('{') => blocking(text.len() > INLINE_BYTES, || crate::input::document(text)).map_err(Problem::from),
        Some(_) => Err(Problem::new(Code::BadInput, "the question must be a JSON object")),
    }
}

/// What the content type says, if it is that of a table.
pub fn table_type(headers: &HeaderMap) -> Result<Option<TableType>, Problem> {
    let content_type = headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let mut parts = content_type.split(';').map(str::trim);
    if !parts.next().is_some_and(|essence| TABLE_TYPES.iter().any(|it| it.eq_ignore_ascii_case(essence))) {
        return Ok(None);
    }
    let charset = parts.filter_map(|part| part.split_once('=')).find(|(key, _)| key.eq_ignore_ascii_case("charset"));
    let encoding = charset.map(|(_, label)| {
        Encoding::for_label_no_replacement(label.trim_matches('"').as_bytes())
            .ok_or_else(|| Problem::new(Code::UnsupportedType, format!("the charset {label} is not known; send UTF-8")))
    });
    Ok(Some(TableType { encoding: encoding.transpose()? }))
}

/// The key in a header, whose standard form is a quoted string.
pub fn unquoted(header: &[u8]) -> Cow<'_, [u8]> {
    let quoted = header.starts_with(b"\"").then(|| serde_json::from_slice::<String>(header).ok()).flatten();
    quoted.map_or(header.into(), |key| key.into_bytes().into())
}

/// Checks an idempotency key from the header or field of this name.
pub fn idempotency_key(kind: &str, field: &str, key: &[u8]) -> Result<Name, Problem> {
    let key = Name::from_utf8(key).ok().filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len()));
    key.ok_or_else(|| Problem::in_field(kind, field, format!("must be 1 to {MAX_KEY_BYTES} bytes of text")))
}

impl Default for Limit {
    fn default() -> Self {
        Self(100)
    }
}

impl<'de> Deserialize<'de> for Limit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = usize::deserialize(deserializer).ok().filter(|number| (1..=MAX_PAGE_ITEMS).contains(number));
        number.map(Self).ok_or_else(|| D::Error::custom(format!("must be a whole number from 1 to {MAX_PAGE_ITEMS}")))
    }
}

impl<'de, const MIN: usize> Deserialize<'de> for Count<MIN> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = usize::deserialize(deserializer).ok().filter(|&number| number >= MIN);
        number.map(Self).ok_or_else(|| D::Error::custom(format!("must be a whole number from {MIN}")))
    }
}
