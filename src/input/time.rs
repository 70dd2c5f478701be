//! Times written as text.

use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

/// Reads seconds, or an ISO 8601 date and time. With no offset it is UTC.
pub fn seconds(text: &str) -> Option<f64> {
    let text = text.trim();
    if let Ok(seconds) = text.parse::<f64>() {
        return (seconds.is_finite() && !is_compact_date(text)).then_some(seconds);
    }
    let text = text.strip_suffix(" UTC").unwrap_or(text).replace(" +", "+").replace(" -", "-");
    let pieces = Pieces::parse(&text).ok()?;
    let offset = match (pieces.to_numeric_offset(), pieces.time_zone_annotation()) {
        (Some(offset), _) => offset,
        (None, None) => Offset::UTC,
        (None, Some(_)) => return None,
    };
    let moment = offset.to_timestamp(pieces.date().to_datetime(pieces.time().unwrap_or_default())).ok()?;
    Some(moment.as_duration().as_secs_f64())
}

/// Whether a number, such as 20260304, may as well be a date.
pub fn is_compact_date(text: &str) -> bool {
    matches!(text.len(), 8 | 14)
        && text.starts_with(['1', '2'])
        && text.get(..8).is_some_and(|date| Pieces::parse(date).is_ok())
}
