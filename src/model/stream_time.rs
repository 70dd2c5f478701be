//! The time of a whole stream, made from those of its observations. No single one of them can move it.

use crate::percept::LONGEST;
use serde::{Deserialize, Serialize};

/// After so many times in a row that lie behind the latest, the clock is taken to have been set back.
const PATIENCE: u32 = 64;

#[derive(Default, Serialize, Deserialize)]
pub struct StreamTime {
    /// Seconds since the stream began. It never runs backward.
    elapsed: f64,
    /// The latest time that two observations in a row have reached.
    latest: Option<f64>,
    last: Option<f64>,
    behind: u32,
}

impl StreamTime {
    pub fn elapsed(&self) -> f64 {
        self.elapsed
    }

    /// How far a time is from the latest, either way.
    pub fn distance(&self, time: f64) -> f64 {
        self.latest.map_or(0.0, |latest| (latest - time).abs())
    }

    #[inline]
    pub fn tick(&mut self, time: f64) {
        let Some(reached) = self.last.replace(time).map(|last| last.min(time)) else { return };
        let latest = self.latest.get_or_insert(reached);
        self.behind = if time < *latest { self.behind + 1 } else { 0 };
        let advance = reached - *latest;
        if advance > 0.0 || self.behind >= PATIENCE {
            (*latest, self.behind) = (reached, 0);
        }
        if (0.0..=LONGEST.as_secs_f64()).contains(&advance) {
            self.elapsed += advance;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn elapsed(times: impl IntoIterator<Item = f64>) -> f64 {
        let mut clock = StreamTime::default();
        times.into_iter().for_each(|time| clock.tick(time));
        clock.elapsed()
    }

    #[test]
    fn a_wild_time_moves_it_no_further_than_the_others() {
        for wild in [-1e300, 0.0, 5e6, 1e300] {
            assert_eq!(elapsed([100.0, 101.0, wild, 103.0, 104.0, 105.0]), 4.0);
        }
    }

    #[test]
    fn it_runs_on_after_a_clock_is_set_back() {
        let after = |len: u32| elapsed([5e6, 5e6].into_iter().chain((0..len).map(f64::from)));
        assert_eq!(after(300) - after(200), 100.0);
    }
}
