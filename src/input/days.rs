//! The day of each row, where rows have only a time of day.

use crate::observation::Name;
use std::collections::HashSet;

pub const DAY: f64 = 86_400.0;
/// Rows may be out of order by this much, and still tell where a day begins.
pub const SLACK: f64 = 3_600.0;
pub const MOST_SERIES: usize = 100_000;

#[derive(Default)]
pub struct Days {
    /// The series and the time of day of the row before.
    last: Option<(Name, f64)>,
    /// When the day of that row began.
    midnight: f64,
    is_falling: bool,
    /// Whether the last step took nearly a day, and so may as well have been a short one back across midnight.
    has_leapt: bool,
    /// The time of the first row, and the latest time.
    span: (f64, f64),
    seen: HashSet<Name>,
    has_runs: bool,
    is_interleaved: bool,
}

impl Days {
    /// When the day of the next row began, counted from that of the first row, if the order of the rows shows it.
    pub fn place(&mut self, series: &Name, clock: f64) -> Option<f64> {
        let is_new = !self.seen.contains(series);
        if is_new && self.seen.len() < MOST_SERIES {
            self.seen.insert(series.clone());
        }
        match self.last.replace((series.clone(), clock)) {
            None => self.span = (clock, clock),
            Some((last, _)) if last != series && is_new && self.has_runs && !self.is_interleaved => {
                self.start_over(clock)
            }
            Some((last, before)) => {
                self.has_runs |= last == series;
                self.is_interleaved |= last != series && !is_new;
                self.step(clock - before)?;
            }
        }
        self.span.1 = self.span.1.max(self.midnight + clock);
        Some(self.midnight)
    }

    /// In a table that lists one series after another, each begins on the first day unless only the second fits.
    fn start_over(&mut self, clock: f64) {
        let (first, latest) = self.span;
        let is_past_midnight = clock < first - SLACK && clock + DAY <= latest + SLACK;
        (self.midnight, self.is_falling, self.has_leapt) = (if is_past_midnight { DAY } else { 0.0 }, false, false);
    }

    /// Follows a change of the clock, if it can mean only one thing.
    fn step(&mut self, change: f64) -> Option<()> {
        let (is_far, is_around) = (change.abs() > DAY / 2.0, change.abs() >= DAY - SLACK);
        let days = match change < 0.0 {
            _ if is_far && !is_around && self.is_falling => return None,
            true if is_far => 1.0,
            true if change < -SLACK || self.has_leapt => return None,
            false if is_around && (self.is_falling || self.midnight > 0.0) => -1.0,
            _ => 0.0,
        };
        self.midnight += days * DAY;
        if change != 0.0 {
            self.is_falling = change + days * DAY < 0.0;
            self.has_leapt = is_around && days == 0.0;
        }
        Some(())
    }
}
