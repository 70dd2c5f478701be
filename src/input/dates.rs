//! Dates and times as people, programs and spreadsheets spell them.

use crate::observation::Name;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::{Offset, TimeZone};

const CLOCKS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S%.f%p", "%I:%M%p"];
/// What these directives of `strptime` stand for, in the C locale.
const SHORTHANDS: [(&str, &str); 5] =
    [("%c", "%a %b %e %T %Y"), ("%x", "%D"), ("%X", "%T"), ("%r", "%I:%M:%S %p"), ("%Z", "%Q")];
/// A date that lacks its year is held in this one, which has every date.
const LEAP_YEAR: i16 = 2000;

/// A time as its text gives it.
#[derive(Clone, Debug, PartialEq)]
pub enum Written {
    Seconds(f64),
    /// What a clock and a calendar showed. Which moment that was depends on the zone, and may on the times before it.
    Civil(DateTime, Lacks, ZoneName),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lacks {
    Nothing,
    Year,
    Date,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ZoneName {
    Unstated,
    Known(TimeZone),
    /// Such as CST, which has several meanings.
    Abbreviated(Name),
}

/// A `strptime` format.
pub struct Format {
    /// One for each way to write an offset.
    patterns: Vec<String>,
    /// The zone that is spelled out in it.
    zone: ZoneName,
}

impl Format {
    pub fn new(format: &str) -> Self {
        let format = SHORTHANDS.iter().fold(format.to_owned(), |format, (short, long)| format.replace(short, long));
        let offsets = [format.replace("%:z", "%z"), format.replace("%z", "%:::z").replace("%:z", "%:::z")];
        let mut patterns = vec![format.clone()];
        patterns.extend(offsets.into_iter().chain([format.replace("%z", "Z").replace("%:z", "Z")]));
        patterns.dedup();
        let literals = format.split('%').enumerate().map(|(at, piece)| match at {
            0 => piece,
            _ => piece.split_once(char::is_alphabetic).map_or("", |(_, literal)| literal),
        });
        let words = literals.flat_map(|literal| literal.split(|it: char| it.is_whitespace() || ";,|()[]".contains(it)));
        let stated = words.map(|word| word.trim_start_matches(['.', '0']).trim_matches('_')).find_map(stated_zone);
        let has_offset = format.contains("%z") || format.contains(":z");
        Self {
            patterns,
            zone: stated.unwrap_or(if has_offset { ZoneName::Known(TimeZone::UTC) } else { ZoneName::Unstated }),
        }
    }

    pub fn read(&self, text: &str) -> Result<Written, jiff::Error> {
        let parse = |pattern| strtime::parse(pattern, text);
        let other = |error| self.patterns[1..].iter().find_map(|pattern| parse(pattern).ok()).ok_or(error);
        let mut parts = parse(&self.patterns[0]).or_else(other)?;
        if let Some(whole) = parts.timestamp().map(seconds) {
            let fraction = f64::from(parts.subsec_nanosecond().unwrap_or_default()) / 1e9;
            return Ok(Written::Seconds(whole + fraction.copysign(whole)));
        }
        let zone = match (parts.offset(), parts.iana_time_zone()) {
            (Some(offset), _) => ZoneName::Known(TimeZone::fixed(offset)),
            (None, Some(name)) => zone_name(name).unwrap_or_else(|| ZoneName::Abbreviated(name.into())),
            (None, None) => self.zone.clone(),
        };
        let lacks = complete(&mut parts)?;
        Ok(written(parts.to_datetime()?, lacks, zone))
    }
}

/// Fills in what a format leaves out with the first that it can be.
fn complete(parts: &mut BrokenDownTime) -> Result<Lacks, jiff::Error> {
    let has_week = parts.iso_week().or(parts.sunday_based_week()).or(parts.monday_based_week()).is_some();
    let lacks = match (parts.year().or(parts.iso_week_year()), parts.month(), parts.day()) {
        (None, Some(_), _) => Lacks::Year,
        (None, None, None) if !has_week && parts.day_of_year().is_none() => Lacks::Date,
        _ => Lacks::Nothing,
    };
    if lacks != Lacks::Nothing {
        parts.set_year(Some(LEAP_YEAR))?;
        parts.set_weekday(None);
    }
    if has_week {
        let first = if parts.sunday_based_week().is_some() { Weekday::Sunday } else { Weekday::Monday };
        parts.set_weekday(parts.weekday().or(Some(first)));
    } else if parts.day_of_year().is_none() {
        parts.set_month(parts.month().or(Some(1)))?;
        parts.set_day(parts.day().or(Some(1)))?;
    }
    parts.set_hour(parts.hour().or(Some(0)))?;
    parts.set_minute(parts.minute().or(Some(0)))?;
    Ok(lacks)
}

pub fn iso(text: &str) -> Option<Written> {
    let pieces = Pieces::parse(text).ok().filter(|_| text.len() >= "2026-03-04".len())?;
    let zone = match pieces.to_numeric_offset() {
        Some(offset) => ZoneName::Known(TimeZone::fixed(offset)),
        None => pieces.to_time_zone().ok()?.map_or(ZoneName::Unstated, ZoneName::Known),
    };
    Some(written(pieces.date().to_datetime(pieces.time().unwrap_or_default()), Lacks::Nothing, zone))
}

/// Reads any usual spelling but ISO 8601's: with the day before the month, and with the month before the day. The two
/// differ only for a date such as 03/04/2026.
pub fn spelled(text: &str) -> Option<[Option<Written>; 2]> {
    let (date, clock, zone) = parts(text);
    let time = if clock.is_empty() { Time::midnight() } else { time_of_day(clock)? };
    let zone = if zone.is_empty() { ZoneName::Unstated } else { zone_name(zone)? };
    let on = |year: &str, month: &str, day: &str, lacks| {
        let year_format = if year.len() == 2 { "%y" } else { "%Y" };
        let (month_format, month) = if is_word(month) { ("%b", month.get(..3)?) } else { ("%m", month) };
        let day = day.trim_end_matches(char::is_alphabetic);
        let date = Date::strptime(format!("{year_format} {month_format} %d"), format!("{year} {month} {day}"));
        Some(written(date.ok().filter(|_| matches!(year.len(), 2 | 4))?.to_datetime(time), lacks, zone.clone()))
    };
    let is_year = |word: &str| word.len() == 4 && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_filler = |word: &str| word.is_empty() || ["at", "of"].contains(&word) || is_weekday(word);
    let words = Vec::from_iter(date.split(|it: char| !it.is_alphanumeric()).filter(|word| !is_filler(word)));
    let only = match words[..] {
        [] if !clock.is_empty() => on("2000", "1", "1", Lacks::Date),
        [year, month] | [month, year] if is_year(year) && !date.contains(['.', ',']) => {
            on(year, month, "1", Lacks::Nothing)
        }
        [month, day] | [day, month] if is_word(month) && !clock.is_empty() => on("2000", month, day, Lacks::Year),
        [year, month, day] if is_year(year) => on(year, month, day, Lacks::Nothing),
        [month, day, year] if is_word(month) => on(year, month, day, Lacks::Nothing),
        // Nobody who writes dates with dots puts the month first.
        [day, month, year] if is_word(month) || date.contains('.') => on(year, month, day, Lacks::Nothing),
        // With a short year and dashes, the year may as well be first.
        [_, _, year] if year.len() == 2 && date.contains('-') => None,
        [one, other, year] => {
            let both = [on(year, other, one, Lacks::Nothing), on(year, one, other, Lacks::Nothing)];
            return both.iter().any(Option::is_some).then_some(both);
        }
        _ => None,
    }?;
    Some([Some(only.clone()), Some(only)])
}

pub fn seconds(moment: Timestamp) -> f64 {
    moment.as_duration().as_secs_f64()
}

fn written(civil: DateTime, lacks: Lacks, zone: ZoneName) -> Written {
    let offset =
        if let (ZoneName::Known(zone), Lacks::Nothing) = (&zone, lacks) { zone.to_fixed_offset().ok() } else { None };
    let moment = offset.and_then(|offset| offset.to_timestamp(civil).ok());
    moment.map_or(Written::Civil(civil, lacks, zone), |moment| Written::Seconds(seconds(moment)))
}

/// The date, the time of day with any AM or PM, and what follows.
fn parts(text: &str) -> (&str, &str, &str) {
    let Some(colon) = text.find(':') else {
        return text.strip_suffix(" UTC").map_or((text, "", ""), |it| (it, "", "Z"));
    };
    let hour = text[..colon].trim_end_matches(|it: char| it.is_ascii_digit()).len();
    // Web servers put a colon between the year and the hour.
    let (date, rest) = text.split_at(if colon - hour == 4 { colon + 1 } else { hour });
    let after_digits =
        rest.trim_start_matches(|it: char| it.is_ascii_digit() || it.is_whitespace() || ":.,".contains(it));
    let word = after_digits.split(|it: char| !it.is_alphabetic() && it != '.').next().unwrap_or_default();
    let is_half_of_day = ["am", "pm", "a.m.", "p.m."].iter().any(|half| half.eq_ignore_ascii_case(word));
    let (clock, zone) = rest.split_at(rest.len() - after_digits.len() + if is_half_of_day { word.len() } else { 0 });
    (date.strip_suffix('T').unwrap_or(date), clock, zone.trim())
}

fn time_of_day(clock: &str) -> Option<Time> {
    let clock = clock.to_lowercase().replace(char::is_whitespace, "").replace(".m.", "m").replace(',', ".");
    CLOCKS.iter().find_map(|format| Time::strptime(format, &clock).ok())
}

/// The zone that a word of a format names. Neither the `-01` of a fixed day nor just any word in capitals does.
fn stated_zone(word: &str) -> Option<ZoneName> {
    match TimeZone::get(word).ok().filter(|zone| zone.iana_name().is_some()) {
        Some(zone) if word.len() > 4 => Some(ZoneName::Known(zone)),
        Some(_) if word.len() > 2 => zone_name(&word.to_ascii_uppercase()),
        _ if word.len() > 4 && !word.bytes().all(|byte| byte.is_ascii_alphabetic()) => zone_name(word),
        _ if word.starts_with('+') || word.ends_with('T') || ["Z", "MSK"].contains(&word) => zone_name(word),
        _ => None,
    }
}

/// Reads an offset, the name of an IANA zone, or what looks like an abbreviation.
fn zone_name(text: &str) -> Option<ZoneName> {
    let name = text.trim_matches(['(', ')', '[', ']', ',']);
    let fixed = |offset: Offset| ZoneName::Known(TimeZone::fixed(offset));
    let offset = ["UTC", "GMT", "Z"].iter().find_map(|utc| name.strip_prefix(utc)).unwrap_or(name).trim();
    let is_abbreviation = (3..=5).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_uppercase());
    match ["%z", "%:::z"].iter().find_map(|format| strtime::parse(format, offset).ok()?.offset()) {
        Some(offset) => Some(fixed(offset)),
        None if offset.is_empty() && !name.is_empty() => Some(fixed(Offset::UTC)),
        None if is_abbreviation => Some(ZoneName::Abbreviated(name.into())),
        None if is_word(name) && name.contains('/') => {
            Some(TimeZone::get(name).map_or_else(|_| ZoneName::Abbreviated(name.into()), ZoneName::Known))
        }
        None => None,
    }
}

fn is_word(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
}

fn is_weekday(word: &str) -> bool {
    is_word(word) && ["%a", "%A"].iter().any(|format| strtime::parse(format, word).is_ok())
}
