//! Receiving the body of a request, also of one that is refused.

use super::app::App;
use super::budget::Reservation;
use super::connection::BusyGuard;
use super::extract::INLINE_BYTES;
use super::limits::{Bound, Limits, MIN_BYTES_PER_SECOND};
use super::problem::{Code, Problem};
use axum::body::{Bytes, HttpBody};
use axum::http::{HeaderMap, header};
use flate2::bufread::MultiGzDecoder;
use futures_util::FutureExt;
use http_body_util::BodyExt;
use std::io::Read;
use std::time::Duration;
use tokio::time::{Instant, timeout, timeout_at};

/// How long the rest of a refused body is waited for.
const DISCARD_TIMEOUT: Duration = Duration::from_secs(5);
/// Gzip of more bytes than this may hold up an async thread even if it expands to nothing.
const INLINE_GZIP_BYTES: usize = 16 << 10;

pub trait RequestBody: HttpBody<Data = Bytes, Error: Send> + Unpin + Send + 'static {}

impl<B: HttpBody<Data = Bytes, Error: Send> + Unpin + Send + 'static> RequestBody for B {}

/// The whole body, with its content encoding undone. Bytes are reserved as they come, and not as they are declared.
pub async fn receive(
    app: &App,
    body: &mut impl RequestBody,
    headers: &HeaderMap,
    reservation: &mut Reservation,
) -> Result<Bytes, Problem> {
    let (limits, is_gzip) = (&app.options.limits, is_gzip(headers)?);
    check_size(usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX), limits)?;
    let bytes = collect(body, limits, reservation).await?;
    if is_gzip { Box::pin(inflate(app, &bytes, reservation)).await } else { Ok(bytes) }
}

/// Reads and drops the rest of a refused or needless body while the reply goes out. To close instead would show a client that is
/// still sending a broken pipe, and not the reason.
pub fn discard(mut body: impl RequestBody, busy: impl FnOnce() -> BusyGuard) {
    if !body.is_end_stream() {
        let busy = busy();
        tokio::spawn(timeout(DISCARD_TIMEOUT, async move {
            while let Some(Ok(_)) = body.frame().await {}
            drop(busy);
        }));
    }
}

/// Most bodies are there at once and in one piece, and need neither a timer nor a copy.
async fn collect(
    body: &mut impl RequestBody,
    limits: &Limits,
    reservation: &mut Reservation,
) -> Result<Bytes, Problem> {
    let (mut all, mut deadline) = (Vec::new(), None);
    while !body.is_end_stream() {
        let frame = match body.frame().now_or_never() {
            Some(frame) => frame,
            None => {
                let deadline = *deadline.get_or_insert_with(|| Instant::now() + limits.body_timeout);
                timeout_at(deadline, body.frame()).await.map_err(|_| too_slow(limits))?
            }
        };
        let Some(frame) = frame else { break };
        let frame = frame.map_err(|_| Problem::new(Code::BadInput, "the body broke off before its end"))?;
        let piece = frame.into_data().unwrap_or_default();
        check_size(all.len() + piece.len(), limits)?;
        reservation.grow(piece.len())?;
        if all.is_empty() && body.is_end_stream() {
            return Ok(piece);
        }
        all.extend_from_slice(&piece);
        // Each byte extends the deadline, though never to more than the timeout from now.
        let extension = Duration::from_secs_f64(piece.len() as f64 / MIN_BYTES_PER_SECOND);
        deadline = deadline.map(|deadline| (deadline + extension).min(Instant::now() + limits.body_timeout));
    }
    Ok(all.into())
}

async fn inflate(app: &App, gzip: &[u8], reservation: &mut Reservation) -> Result<Bytes, Problem> {
    let (mut decoder, mut plain) = (MultiGzDecoder::new(gzip), Vec::new());
    let mut advance = || {
        let bytes = decoder.by_ref().take(INLINE_BYTES as u64).read_to_end(&mut plain).map_err(|error| {
            Problem::in_field("header", "Content-Encoding", format!("the body is not whole gzip: {error}"))
        })?;
        check_size(plain.len(), &app.options.limits)?;
        reservation.grow(bytes).map(|()| bytes == INLINE_BYTES)
    };
    if gzip.len() > INLINE_GZIP_BYTES || advance()? {
        let finish = || std::iter::repeat_with(advance).find(|has_more| !matches!(has_more, Ok(true))).transpose();
        app.blocking_work.run(gzip.len(), true, finish).await?;
    }
    Ok(plain.into())
}

fn check_size(bytes: usize, &Limits { body_bytes, .. }: &Limits) -> Result<(), Problem> {
    if bytes <= body_bytes {
        return Ok(());
    }
    let detail =
        format!("the body is over {body_bytes} bytes; split it over several requests, or raise `max_body_bytes`");
    Err(Problem::new(Code::TooLarge, detail).past(Bound::MaxBodyBytes))
}

fn too_slow(limits: &Limits) -> Problem {
    let detail = format!(
        "the body stalled for {} s, or fell that far behind {MIN_BYTES_PER_SECOND} bytes a second; \
         send it all at once, or raise `body_timeout_seconds`",
        limits.body_timeout.as_secs()
    );
    Problem::new(Code::TooSlow, detail).past(Bound::BodyTimeoutSeconds)
}

fn is_gzip(headers: &HeaderMap) -> Result<bool, Problem> {
    match headers.get(header::CONTENT_ENCODING).map(|encoding| encoding.as_bytes().to_ascii_lowercase()).as_deref() {
        None | Some(b"identity") => Ok(false),
        Some(b"gzip" | b"x-gzip") => Ok(true),
        Some(_) => Err(Problem::new(Code::UnsupportedType, "the only `Content-Encoding` that is understood is gzip")),
    }
}
