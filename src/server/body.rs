//! Receiving the body of a request, also of one that is refused.

use super::problem::{Code, Problem};
use crate::streams::blocking;
use axum::body::{Body, Bytes, HttpBody};
use axum::http::{HeaderMap, header};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use std::io::Read;
use std::time::Duration;

/// How long the rest of a refused body is waited for.
const LINGER: Duration = Duration::from_secs(5);

/// The whole body, with its content encoding undone.
pub async fn receive(body: &mut Body, headers: &HeaderMap, limit: usize) -> Result<Bytes, Problem> {
    let too_large = || {
        let detail =
            format!("the body is over {limit} bytes; split it over several requests, or raise `max_body_bytes`");
        Problem::new(Code::TooLarge, detail)
    };
    let is_gzip = is_gzip(headers)?;
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let bytes = match Limited::new(body, limit).collect().await {
        Ok(collected) => collected.to_bytes(),
        Err(error) if error.is::<LengthLimitError>() => return Err(too_large()),
        Err(_) => return Err(Problem::new(Code::BadInput, "the body broke off before its end")),
    };
    if !is_gzip {
        return Ok(bytes);
    }
    let mut plain = Vec::new();
    blocking(true, || flate2::read::MultiGzDecoder::new(&bytes[..]).take(limit as u64 + 1).read_to_end(&mut plain))
        .map_err(|error| {
            Problem::in_field("header", "Content-Encoding", format!("the body is not whole gzip: {error}"))
        })?;
    if plain.len() > limit { Err(too_large()) } else { Ok(plain.into()) }
}

/// Reads the rest of a refused body away while the refusal goes out. To close instead would show a client that is
/// still sending a broken pipe, and not the reason.
pub fn discard(mut body: Body) {
    if !body.is_end_stream() {
        tokio::spawn(tokio::time::timeout(LINGER, async move { while let Some(Ok(_)) = body.frame().await {} }));
    }
}

fn is_gzip(headers: &HeaderMap) -> Result<bool, Problem> {
    match headers.get(header::CONTENT_ENCODING).map(|encoding| encoding.as_bytes().to_ascii_lowercase()).as_deref() {
        None | Some(b"identity") => Ok(false),
        Some(b"gzip" | b"x-gzip") => Ok(true),
        Some(_) => Err(Problem::new(Code::UnsupportedType, "the only `Content-Encoding` that is understood is gzip")),
    }
}
