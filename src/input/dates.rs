//! Dates and times as people and spreadsheets spell them. With no offset they are UTC.

use super::time;
use jiff::civil::{Date, Time};
use jiff::fmt::strtime;
use jiff::tz::Offset;

const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f%p", "%I:%M%p"];
const EPOCH: Date = Date::constant(1970, 1, 1);

/// What a date comes to, in seconds.
pub enum Spelling {
    Plain(f64),
    /// It has no date, and is taken to be on the first day of 1970.
    TimeOfDay(f64),
    /// It ends with its year, and makes sense in at least one of these orders.
    Ordered {
        day_first: Option<f64>,
        month_first: Option<f64>,
    },
}

/// Reads by a `strptime` format.
pub fn formatted(format: &str, text: &str) -> Result<Spelling, jiff::Error> {
    let parts = strtime::parse(format, text)?;
    if let Some(moment) = parts.timestamp() {
        return Ok(Spelling::Plain(moment.as_duration().as_secs_f64()));
    }
    let has_date = parts.year().is_some() || parts.day().is_some() || parts.iso_week_year().is_some();
    let moment = if has_date { parts.to_datetime()? } else { EPOCH.to_datetime(parts.to_time()?) };
    let seconds = parts.offset().unwrap_or(Offset::UTC).to_timestamp(moment)?.as_duration().as_secs_f64();
    Ok(if has_date { Spelling::Plain(seconds) } else { Spelling::TimeOfDay(seconds) })
}

pub fn read(text: &str) -> Option<Spelling> {
    if let Some(seconds) = time::seconds(text).filter(|_| text.len() >= "2026-03-04".len()) {
        return Some(Spelling::Plain(seconds));
    }
    let (date, clock, zone) = parts(text);
    let (clock, offset) = (if clock.is_empty() { Time::midnight() } else { time_of_day(clock)? }, offset(zone)?);
    let seconds = |date: Date| Some(offset.to_timestamp(date.to_datetime(clock)).ok()?.as_duration().as_secs_f64());
    let on = |year: &str, month: &str, day: &str| {
        let year_format = if year.len() == 2 { "%y" } else { "%Y" };
        let month_format = if is_word(month) { "%b" } else { "%m" };
        let month = if is_word(month) { month.get(..3)? } else { month };
        let day = day.trim_end_matches(char::is_alphabetic);
        let date = Date::strptime(format!("{year_format} {month_format} %d"), format!("{year} {month} {day}"));
        seconds(date.ok().filter(|_| matches!(year.len(), 2 | 4))?)
    };
    let is_filler = |word: &str| word.is_empty() || ["at", "of"].contains(&word) || is_weekday(word);
    let words = Vec::from_iter(date.split(|it: char| !it.is_alphanumeric()).filter(|word| !is_filler(word)));
    match words[..] {
        [] if text.contains(':') => return seconds(EPOCH).map(Spelling::TimeOfDay),
        [year, month, day] if year.len() == 4 && year.bytes().all(|byte| byte.is_ascii_digit()) => on(year, month, day),
        [month, day, year] if is_word(month) => on(year, month, day),
        // Nobody who writes dates with dots puts the month first.
        [day, month, year] if is_word(month) || date.contains('.') => on(year, month, day),
        // With a short year and dashes, the year may as well be first.
        [_, _, year] if year.len() == 2 && date.contains('-') => None,
        [first, second, year] => {
            let (day_first, month_first) = (on(year, second, first), on(year, first, second));
            return day_first.or(month_first).map(|_| Spelling::Ordered { day_first, month_first });
        }
        _ => None,
    }
    .map(Spelling::Plain)
}

/// The date, the time of day with any AM or PM, and what follows.
fn parts(text: &str) -> (&str, &str, &str) {
    let Some(colon) = text.find(':') else { return (text, "", "") };
    let hour = text[..colon].trim_end_matches(|it: char| it.is_ascii_digit()).len();
    // Web servers put a colon between the year and the hour.
    let (date, rest) = text.split_at(if colon - hour == 4 { colon + 1 } else { hour });
    let is_in_clock = |it: char| it.is_ascii_digit() || it.is_whitespace() || ":.,aApPmM".contains(it);
    let (clock, zone) = rest.split_at(rest.find(|it| !is_in_clock(it)).unwrap_or(rest.len()));
    (date.strip_suffix('T').unwrap_or(date), clock, zone)
}

fn time_of_day(clock: &str) -> Option<Time> {
    let clock = clock.to_lowercase().replace(char::is_whitespace, "").replace(".m.", "m").replace(',', ".");
    CLOCKS.iter().find_map(|format| Time::strptime(format, &clock).ok())
}

/// A name such as CST is not read, as it has several meanings.
fn offset(zone: &str) -> Option<Offset> {
    let zone = ["UTC", "GMT", "Z"].iter().find_map(|name| zone.strip_prefix(name)).unwrap_or(zone).trim();
    if zone.is_empty() {
        return Some(Offset::UTC);
    }
    ["%z", "%:::z"].iter().find_map(|format| strtime::parse(format, zone).ok()?.offset())
}

fn is_word(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
}

fn is_weekday(word: &str) -> bool {
    is_word(word) && ["%a", "%A"].iter().any(|format| strtime::parse(format, word).is_ok())
}
