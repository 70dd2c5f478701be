//! A track's time, which users may leave out, repeat, reverse or get wildly wrong.

use serde::{Deserialize, Serialize};
use std::time::Duration;

/// The time of one track.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Clock {
    last: Option<f64>,
    /// The time before the last, if the last ran backward from it.
    overshoot: Option<f64>,
}

/// What the time of an observation comes to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tick {
    /// As given, or the last time plus 1; 0 for the first.
    pub time: f64,
    /// How much time has passed.
    pub pause: Duration,
    /// Whether the time is earlier than the last.
    pub is_backward: bool,
}

impl Clock {
    /// The last time, in seconds.
    pub fn time(&self) -> Option<f64> {
        self.last
    }

    /// What [`Clock::tick`] would say.
    pub fn peek(mut self, given: Option<f64>) -> Tick {
        self.tick(given)
    }

    /// Takes in the time of the next observation.
    pub fn tick(&mut self, given: Option<f64>) -> Tick {
        let time = given.unwrap_or(self.last.map_or(0.0, |last| last + 1.0));
        let is_implied = given.is_none() && self.last.is_some();
        let last = self.last.replace(time).unwrap_or(time);
        // After a step back, the next time shows which of the two before it was the stray one.
        let from = self.overshoot.take().filter(|&overshoot| overshoot <= time).unwrap_or(last);
        let is_backward = time < last;
        self.overshoot = is_backward.then_some(last);
        // Adding 1 to a huge time does not change it, but a second has passed all the same.
        let seconds = if is_implied && from == last { 1.0 } else { (time - from).max(0.0) };
        let pause = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        Tick { time, pause, is_backward }
    }
}

impl AsRef<Self> for Clock {
    fn as_ref(&self) -> &Self {
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pauses(times: &[f64]) -> Vec<u64> {
        let mut clock = Clock::default();
        times.iter().map(|&time| clock.tick(Some(time)).pause.as_secs()).collect()
    }

    #[test]
    fn one_wild_time_spoils_nothing_after_it() {
        assert_eq!(pauses(&[100.0, 0.0, 102.0, 103.0]), [0, 0, 2, 1]);
        assert_eq!(pauses(&[100.0, 1e300, 102.0, 103.0]), [0, u64::MAX, 0, 1]);
    }

    #[test]
    fn a_second_passes_when_the_time_is_left_out_after_a_huge_one() {
        let mut clock = Clock::default();
        clock.tick(Some(1.7e18));
        assert_eq!(clock.tick(None).pause, Duration::from_secs(1));
    }

    #[test]
    fn a_time_left_out_after_a_step_back_counts_as_if_it_were_given() {
        let mut clock = Clock::default();
        [100.0, 99.0].into_iter().for_each(|time| _ = clock.tick(Some(time)));
        assert_eq!(clock.peek(None), clock.peek(Some(100.0)));
    }

    #[test]
    fn a_clock_that_is_set_back_runs_on_from_there() {
        assert_eq!(pauses(&[100.0, 100.0, 40.0, 42.0, 45.0]), [0, 0, 0, 2, 3]);
    }
}
