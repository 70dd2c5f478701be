//! The one value that tells a learner when a record happened.

use super::settings::Zone;
use jiff::civil::Weekday;
use jiff::{SignedDuration, Timestamp};
use std::time::Duration;

/// A gap of more than ten years comes from a wrong time.
pub const LONGEST_GAP: Duration = Duration::from_hours(10 * 365 * 24);

/// When a record happened. Times are in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RecordTime {
    /// As given, or else the track's last time plus 1; 0 for the first.
    pub seconds: f64,
    /// Whether the record gave it.
    pub is_given: bool,
    /// How it follows the track's earlier records.
    pub order: Order,
    /// The track's present, with this record. It is `seconds` unless the record is late.
    pub present: f64,
    /// By how much the present has moved on.
    pub gap: Duration,
    /// How long the stream had run before this record. It never runs backward.
    pub stream_age: f64,
    /// Where the gap began.
    pub(super) previous: f64,
}

/// How a record's time follows those before it on its track.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// It is the first, or after the present.
    #[default]
    InOrder,
    /// It is at the present.
    Repeated,
    /// It is before the present, which stays where it is.
    Late,
    /// It is further ahead than the track's pace explains. The next records show whether it was right.
    Wild,
    /// It is before the present, and has shown that to be wrong or the clock to have started again.
    SetBack,
}

/// A time's place in the day and week of a zone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LocalTime {
    /// The day of the week.
    pub weekday: Weekday,
    /// What a clock on the wall shows, in seconds from midnight.
    pub second_of_day: f64,
}

impl RecordTime {
    /// A time of which only the gap is known.
    pub const fn of_gap(gap: Duration) -> Self {
        Self { seconds: 0.0, is_given: false, order: Order::InOrder, present: 0.0, gap, stream_age: 0.0, previous: 0.0 }
    }

    /// None if the record gave no time, or one beyond the calendar.
    pub fn local(&self, zone: &Zone) -> Option<LocalTime> {
        let since_epoch = SignedDuration::try_from_secs_f64(self.seconds).ok().filter(|_| self.is_given)?;
        let local = zone.rules().to_datetime(Timestamp::from_duration(since_epoch).ok()?);
        let second_of_day = local.time().duration_since(jiff::civil::Time::midnight()).as_secs_f64();
        Some(LocalTime { weekday: local.weekday(), second_of_day })
    }

    /// Whether it is before what was the track's present.
    pub fn is_backward(&self) -> bool {
        matches!(self.order, Order::Late | Order::SetBack)
    }

    /// The same record, for a learner that takes only some of a track's records. `last` is that learner's present,
    /// and moves on.
    #[inline]
    pub fn after(self, last: &mut Option<f64>) -> Self {
        let time = match *last {
            None if self.order == Order::Late => Self { present: self.seconds, order: Order::InOrder, ..self },
            None => self,
            Some(last) if last > self.present => Self { order: Order::SetBack, ..self },
            Some(last) if last == self.previous && self.order != Order::SetBack => self,
            Some(last) if last > self.seconds => Self { present: last, ..self },
            Some(last) => {
                let order = match self.order {
                    _ if last == self.seconds => Order::Repeated,
                    Order::Wild => Order::Wild,
                    _ => Order::InOrder,
                };
                Self { order, present: self.seconds, gap: gap_between(last, self.seconds), previous: last, ..self }
            }
        };
        *last = Some(time.present);
        time
    }

    /// The same record, as the first of a new track.
    pub fn as_first(self) -> Self {
        Self { order: Order::InOrder, gap: Duration::ZERO, previous: self.present, ..self }
    }

    /// The time of a record that came halfway through this one's gap, and this one after that.
    pub fn halved(self) -> [Self; 2] {
        let (middle, gap) = (self.previous.midpoint(self.present), self.gap / 2);
        [Self { seconds: middle, present: middle, gap, ..self }, Self { previous: middle, gap, ..self }]
    }

    /// The same record, with its gap counted from an earlier present, which moves on.
    #[inline]
    pub fn since(self, earlier: &mut Option<f64>) -> Self {
        match earlier.replace(self.present) {
            Some(previous) if previous < self.previous => {
                Self { gap: gap_between(previous, self.present), previous, ..self }
            }
            _ => self,
        }
    }
}

/// Zero if `to` is the earlier.
#[inline]
pub(super) fn gap_between(from: f64, to: f64) -> Duration {
    Duration::try_from_secs_f64((to - from).max(0.0)).unwrap_or(Duration::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_local_time_follows_the_zone_through_a_change_of_clocks() {
        let berlin = Zone::try_from("Europe/Berlin".to_owned()).unwrap();
        let local = |seconds, is_given| RecordTime { seconds, is_given, ..RecordTime::default() }.local(&berlin);
        // 2026-03-29T01:00Z, when 02:00 became 03:00.
        let change = 1_774_746_000.0;
        assert_eq!(local(change - 0.5, true), Some(LocalTime { weekday: Weekday::Sunday, second_of_day: 7_199.5 }));
        assert_eq!(local(change, true), Some(LocalTime { weekday: Weekday::Sunday, second_of_day: 10_800.0 }));
        assert_eq!([local(change, false), local(1e300, true)], [None; 2]);
    }
}
