//! A track's time, which users may leave out, repeat, reverse or get wildly wrong.

use super::gaps::{Gaps, KEPT};
use super::record_time::{Order, RecordTime, gap_between};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// A gap is wild if it is so many times the track's long ones.
const WILD: f64 = 8.0;
/// After so many late records in a row that move forward, the clock has been set back. Fewer may be a batch sent again.
const SET_BACK_AFTER: u32 = 32;
/// The same, for records that begin near zero or no later than the track did, as after a device's restart.
const RESTARTED_AFTER: u32 = 4;

/// The time of one track.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct TrackClock {
    /// That of the last record, late or not.
    last: Option<f64>,
    present: f64,
    /// That of the first record, or of the earliest since the clock was set back.
    first: f64,
    gaps: Gaps,
    /// The last wild gap, from where it began.
    jump: Run,
    /// The late records in a row, from the earliest of them.
    late: Run,
}

/// Records in a row.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Run {
    from: f64,
    /// How many times they have moved forward; 0 if there is no run.
    steps: u32,
}

impl TrackClock {
    /// The time of the last record, which one that is left out follows.
    pub fn last(&self) -> Option<f64> {
        self.last
    }

    /// The latest time that it believes; 0 before the first record.
    pub fn present(&self) -> f64 {
        self.present
    }

    /// The median of the last gaps, in seconds.
    pub fn usual_gap(&self) -> Option<f64> {
        self.gaps.median()
    }

    /// Whether its last several records were late.
    pub fn is_running_late(&self) -> bool {
        self.late.steps >= RESTARTED_AFTER
    }

    /// Takes in the time of the next record.
    #[inline]
    pub fn read(&mut self, given: Option<f64>) -> RecordTime {
        let seconds = given.unwrap_or(self.last.map_or(0.0, |last| last + 1.0));
        let (order, previous) = match self.last.replace(seconds) {
            None => {
                (self.first, self.present) = (seconds, seconds);
                (Order::InOrder, seconds)
            }
            Some(last) if seconds < self.present => self.take_earlier(seconds, last),
            Some(_) => self.take_later(seconds),
        };
        let (present, is_given) = (self.present, given.is_some());
        let gap = gap_between(previous, present);
        let time = RecordTime { seconds, is_given, order, present, gap, stream_age: 0.0, previous };
        // Adding 1 to a huge time does not change it, but a second has passed all the same.
        if order == Order::Repeated && !is_given && seconds + 1.0 == seconds {
            return RecordTime { order: Order::InOrder, gap: Duration::from_secs(1), ..time };
        }
        time
    }

    /// The record's order, and where its gap began.
    #[inline]
    fn take_later(&mut self, seconds: f64) -> (Order, f64) {
        let previous = std::mem::replace(&mut self.present, seconds);
        self.late.steps = 0;
        if seconds == previous {
            return (Order::Repeated, previous);
        }
        let gap = seconds - previous;
        let is_wild = !self.gaps.reach(gap / WILD);
        self.gaps.add(gap);
        match self.jump.steps {
            1 if gap * WILD < previous - self.jump.from => self.jump.steps += 1,
            _ if is_wild => self.jump = Run { from: previous, steps: 1 },
            1..SET_BACK_AFTER => self.jump.steps += 1,
            _ => {}
        }
        (if is_wild { Order::Wild } else { Order::InOrder }, previous)
    }

    #[cold]
    fn take_earlier(&mut self, seconds: f64, last: f64) -> (Order, f64) {
        let Self { present, first, jump, late, .. } = *self;
        let is_restart = |time: f64| time <= first || time.abs() * WILD < present;
        self.late = match late.steps {
            steps if steps == 0 || is_restart(seconds) && !is_restart(late.from) => Run { from: seconds, steps: 1 },
            steps => Run { from: late.from.min(seconds), steps: steps + u32::from(seconds > last) },
        };
        // Records that go on from before a jump outweigh as many after it.
        let undoes_jump = jump.steps > 0 && seconds > jump.from && (seconds - jump.from) * WILD < present - jump.from;
        let needed = match self.late.from {
            from if is_restart(from) => RESTARTED_AFTER,
            // More than the track ever had in that span, so they are not sent again. Rounding may have shortened it.
            from if present - from < self.gaps.span() * 1.000_001 => KEPT as u32 + 1,
            _ => SET_BACK_AFTER,
        };
        if self.late.steps < if undoes_jump { jump.steps.min(needed) } else { needed } {
            return (Order::Late, present);
        }
        let previous = if undoes_jump && jump.steps == 1 {
            self.gaps.correct_newest(seconds - jump.from);
            jump.from
        } else {
            self.gaps.add(seconds - last);
            last
        };
        (self.present, self.first) = (seconds, first.min(self.late.from));
        (self.jump.steps, self.late.steps) = (0, 0);
        (Order::SetBack, previous)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The present and the gap at each of these times, on a track that has counted from 0 to 200.
    fn after_200(times: impl IntoIterator<Item = f64>) -> Vec<(f64, u64)> {
        let mut clock = TrackClock::default();
        let all = (0..=200).map(f64::from).chain(times).map(|time| clock.read(Some(time)));
        all.skip(201).map(|time| (time.present, time.gap.as_secs())).collect()
    }

    #[test]
    fn late_records_never_move_the_present_back() {
        let read = after_200((150..180).map(f64::from).chain([0.0, 201.0]));
        assert_eq!((&read[..31], read[31]), (&[(200.0, 0); 31][..], (201.0, 1)));
    }

    #[test]
    fn a_wild_time_is_undone_by_the_next_that_goes_on_from_before_it() {
        for wild in [300.0, 1e9, 1e300] {
            assert_eq!(after_200([wild, 150.0, 202.0, 203.0])[1..], [(wild, 0), (202.0, 2), (203.0, 1)]);
            assert_eq!(after_200([wild, wild * 1.001, 203.0, 204.0, 205.0])[4], (205.0, 1));
        }
    }

    #[test]
    fn a_wild_first_or_second_time_spoils_only_a_few() {
        for times in [[1e12, 1.0, 2.0, 3.0, 4.0, 5.0], [0.0, 1e12, 2.0, 3.0, 4.0, 5.0]] {
            let mut clock = TrackClock::default();
            assert_eq!(times.map(|time| clock.read(Some(time)).order)[5], Order::InOrder);
        }
    }

    #[test]
    fn a_real_gap_stands_though_a_late_record_follows_it() {
        assert_eq!(after_200([900.0, 200.0, 901.0, 201.0, 902.0])[4], (902.0, 1));
    }

    #[test]
    fn a_clock_that_starts_again_or_is_set_back_for_good_is_followed() {
        assert_eq!(after_200((0..5).map(f64::from))[2..], [(200.0, 0), (3.0, 1), (4.0, 1)]);
        assert_eq!(after_200((5..10).map(f64::from))[2..], [(200.0, 0), (8.0, 1), (9.0, 1)]);
        assert_eq!(after_200((50..83).map(f64::from))[30..], [(200.0, 0), (81.0, 1), (82.0, 1)]);
    }

    #[test]
    fn several_wrong_times_in_a_row_are_outlived_within_eight_records() {
        for wrong in [&[1e6, 1e9][..], &[1e9, 1e6], &[1e3, 2e3, 3e3, 3.5e3], &[207.5]] {
            let read = after_200(wrong.iter().copied().chain((202..=210).map(f64::from)));
            assert_eq!(read.last().unwrap().0, 210.0, "{wrong:?}");
        }
    }

    #[test]
    fn a_second_passes_when_the_time_is_left_out_after_a_huge_one() {
        let mut clock = TrackClock::default();
        clock.read(Some(1.7e18));
        assert_eq!(clock.read(None).gap, Duration::from_secs(1));
    }

    #[test]
    fn a_time_left_out_after_a_step_back_counts_as_if_it_were_given() {
        let mut clock = TrackClock::default();
        [100.0, 99.0].into_iter().for_each(|time| _ = clock.read(Some(time)));
        assert_eq!(RecordTime { is_given: true, ..{ clock }.read(None) }, clock.read(Some(100.0)));
    }

    #[test]
    fn a_learner_s_records_are_in_order_though_another_source_is_ahead_of_them() {
        let (mut clock, mut last) = (TrackClock::default(), None);
        let mut read = |seconds: f64| {
            clock.read(Some(seconds + 25.0));
            let time = clock.read(Some(seconds)).after(&mut last);
            (time.order, time.present, time.gap.as_secs())
        };
        let expected = [(Order::InOrder, 0.0, 0), (Order::InOrder, 10.0, 10), (Order::Late, 10.0, 0)];
        assert_eq!([0.0, 10.0, 5.0].map(&mut read), expected);
    }
}
