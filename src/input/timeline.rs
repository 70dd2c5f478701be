//! Which moment a time means, where its text leaves out the zone, the year or the date.

use super::dates::{self, Lacks, Written, ZoneName};
use super::days::{DAY, Days, MOST_SERIES, SLACK};
use super::entry::Entry;
use super::error::Reason;
use crate::clock::Zone;
use crate::mapping::LastTime;
use crate::observation::Name;
use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use std::collections::HashMap;

/// Times that go back by more than this, in the hour that comes twice, have begun it again.
const JITTER: f64 = 60.0;

pub struct Timeline<'a> {
    zone: &'a TimeZone,
    now: f64,
    /// The last time with no offset, of this text or an earlier one.
    pub last: Option<LastTime>,
    /// Whether the meaning of any time depended on those before it.
    pub has_inferred: bool,
    /// By series, its last time and the step to that.
    series: HashMap<Name, (f64, f64)>,
    has_gone_back: bool,
    days: Days,
    /// The midnight before the first time of day, as if in UTC.
    first_day: Option<f64>,
}

/// Reads seconds, or an ISO 8601 date and time. With no offset it is in this zone.
pub fn seconds(text: &str, zone: &Zone) -> Option<f64> {
    let number = text.trim().parse().ok().filter(|seconds: &f64| seconds.is_finite());
    let usual = || dates::spelled(text.trim()).filter(|[one, other]| one == other)?[0].take();
    number.or_else(|| match dates::iso(text.trim()).or_else(usual)? {
        Written::Seconds(seconds) => Some(seconds),
        Written::Civil(civil, Lacks::Nothing, name) => Some(moments(civil, &name, zone.rules()).ok()?[0]),
        Written::Civil(..) => None,
    })
}

impl<'a> Timeline<'a> {
    pub fn new(zone: &'a TimeZone, now: f64, last: Option<LastTime>) -> Self {
        let (has_inferred, series, has_gone_back, days, first_day) = Default::default();
        Self { zone, now, last, has_inferred, series, has_gone_back, days, first_day }
    }

    /// The seconds of the next entry's time.
    #[inline]
    pub fn place(&mut self, time: &Written, entry: &Entry) -> Result<f64, Reason> {
        match time {
            Written::Seconds(seconds) => Ok(*seconds),
            Written::Civil(civil, lacks, name) => self.place_civil(*civil, *lacks, name, entry),
        }
    }

    fn place_civil(&mut self, civil: DateTime, lacks: Lacks, name: &ZoneName, entry: &Entry) -> Result<f64, Reason> {
        let (series, last) = (entry.series(), self.last.as_ref().map(|last| last.time));
        let civil = match lacks {
            Lacks::Nothing => Some(civil),
            Lacks::Year => nearest_year(civil, last.unwrap_or(self.now + DAY - 182.5 * DAY)),
            Lacks::Date => {
                let (clock, last) = (clock_of(civil), last.map_or(SLACK, |last| self.local(last, name)));
                let first_day = *self.first_day.get_or_insert_with(|| day_from(last - SLACK, clock));
                on_day(first_day + self.days.place(&series, clock).ok_or(Reason::UnclearDay)?, civil)
            }
        };
        let [earlier, later] = moments(civil.ok_or(Reason::NoSuchTime)?, name, self.zone)?;
        let has_changes = *self.zone != TimeZone::UTC || *name != ZoneName::Unstated;
        self.has_inferred |= lacks != Lacks::Nothing || earlier != later;
        // To remember it costs a little in the log, which plain JSON in UTC is spared.
        if !has_changes && !self.has_inferred && !entry.is_mapped {
            return Ok(earlier);
        }
        let of_last = self.last.as_ref().filter(|last| last.series == series).map(|last| (last.time, last.step));
        let before = of_last.or_else(|| self.series.get(&series).copied());
        let time = if earlier == later || !self.is_second_pass([earlier, later], before) { earlier } else { later };
        let step = before.map_or(0.0, |(before, step)| if time == before { step } else { time - before });
        if has_changes && self.series.len() < MOST_SERIES {
            self.has_gone_back |= !self.series.is_empty() && last.is_some_and(|last| time < last - JITTER);
            self.series.insert(series.clone(), (time, step));
        }
        self.last = Some(LastTime { time, step, series });
        Ok(time)
    }

    /// The seconds of an interval's end: the first that its text can mean, from the start on.
    pub fn until(&self, time: &Written, start: Option<f64>) -> Result<f64, Reason> {
        let start = start.ok_or(Reason::EndBeforeStart)?;
        let moments = match time {
            Written::Seconds(seconds) => [*seconds; 2],
            Written::Civil(civil, lacks, name) => {
                let civil = match lacks {
                    Lacks::Nothing => Some(*civil),
                    Lacks::Year => nearest_year(*civil, start + 180.0 * DAY),
                    Lacks::Date => on_day(day_from(self.local(start, name) - 1e-3, clock_of(*civil)), *civil),
                };
                moments(civil.ok_or(Reason::NoSuchTime)?, name, self.zone)?
            }
        };
        moments.into_iter().find(|&end| end >= start).ok_or(Reason::EndBeforeStart)
    }

    /// Whether a time in the hour that comes twice is the later, given the last time and step of its series.
    fn is_second_pass(&self, [earlier, later]: [f64; 2], before: Option<(f64, f64)>) -> bool {
        let last = self.last.as_ref().filter(|_| !self.has_gone_back).map(|last| last.time);
        let follows_last = last.is_some_and(|last| earlier < last - JITTER && last < later + SLACK);
        match before {
            Some((before, step)) if step < -JITTER => {
                later <= before + JITTER && (later, step) != (before, earlier - later)
            }
            Some((before, step)) => {
                follows_last || earlier < before - JITTER || (earlier, step) == (before, later - earlier)
            }
            None => follows_last,
        }
    }

    /// What the clock showed at a moment, in seconds as if in UTC.
    fn local(&self, time: f64, name: &ZoneName) -> f64 {
        let zone = if let ZoneName::Known(zone) = name { zone } else { self.zone };
        time + f64::from(zone.to_offset(Timestamp::from_second(time as i64).unwrap_or_default()).seconds())
    }
}

/// The first and the last moment at which a zone's clocks showed a time. They differ only as the clocks go back.
fn moments(civil: DateTime, name: &ZoneName, usual: &TimeZone) -> Result<[f64; 2], Reason> {
    let zone = if let ZoneName::Known(zone) = name { zone } else { usual };
    let offsets = match zone.to_ambiguous_timestamp(civil).offset() {
        AmbiguousOffset::Unambiguous { offset } => [offset; 2],
        AmbiguousOffset::Fold { before, after } => [before, after],
        // A date alone means the start of its day, even where clocks skip midnight.
        AmbiguousOffset::Gap { before, .. } if civil.time() == Time::midnight() => [before; 2],
        AmbiguousOffset::Gap { .. } => return Err(Reason::NoSuchTime),
    };
    let moment = |offset: Offset| offset.to_timestamp(civil).map_err(|_| Reason::NoSuchTime);
    let moments = [moment(offsets[0])?, moment(offsets[1])?];
    let ZoneName::Abbreviated(name) = name else { return Ok(moments.map(dates::seconds)) };
    let named = moments.into_iter().find(|&moment| zone.to_offset_info(moment).abbreviation() == name);
    named.map(|moment| [dates::seconds(moment); 2]).ok_or_else(|| Reason::UnknownZone(name.clone()))
}

fn nearest_year(civil: DateTime, time: f64) -> Option<DateTime> {
    let near = Offset::UTC.to_datetime(Timestamp::from_second(time as i64).ok()?);
    // The 29th of February may be years back.
    let candidates = (near.year() - 7..=near.year() + 1).filter_map(|year| civil.with().year(year).build().ok());
    candidates.min_by_key(|candidate| candidate.duration_since(near).abs())
}

fn clock_of(civil: DateTime) -> f64 {
    civil.time().duration_since(Time::midnight()).as_secs_f64()
}

/// The start of the first day on which a time of day is not before `time`.
fn day_from(time: f64, clock: f64) -> f64 {
    ((time - clock) / DAY).ceil() * DAY
}

fn on_day(midnight: f64, civil: DateTime) -> Option<DateTime> {
    let date = Offset::UTC.to_datetime(Timestamp::from_second(midnight as i64).ok()?).date();
    Some(date.to_datetime(civil.time()))
}
