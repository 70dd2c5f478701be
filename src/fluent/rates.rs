//! How fast things change, from which the slack of relations and the rate of coincidences follow.

use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

const SPELLS: usize = 32;
const GAPS: usize = 63;
/// Once its window is full, an estimate is worked out anew only so often.
const REFRESH_EVERY: u64 = 8;

/// Quantiles, each as the one in so many values that are below it.
pub const MEDIAN: usize = 2;
const LOWER_QUARTILE: usize = 4;
const LOWER_OCTILE: usize = 8;

/// How long one sensor has lately stayed on and off.
#[derive(Default, Serialize, Deserialize)]
pub struct RecentSpells {
    recent: VecDeque<SpellLength>,
    count: u64,
}

#[derive(Serialize, Deserialize)]
struct SpellLength {
    seconds: f32,
    was_on: bool,
}

/// How fast one track changes.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ChangeRate {
    gaps: VecDeque<Gap>,
    steps: u64,
    last_changes: u32,
    usual_gap: f64,
    short_gap: f64,
}

/// The time between two changing vectors.
#[derive(Clone, Serialize, Deserialize)]
struct Gap {
    seconds: f32,
    changes_before: u32,
}

/// Seconds between the changing vectors of a track.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct TypicalGaps {
    /// Seven in eight exceed it, so it says how finely time is told.
    pub short: f64,
    /// The median.
    pub usual: f64,
}

/// Totals over all tracks, whose differences say how much room there has been for coincidences.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Exposure {
    pub seconds: f64,
    pub changes: u64,
    /// The sum, over changes, of the rate of change around them.
    summed_rate: f64,
}

impl RecentSpells {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Takes in a spell, and says whether it is time to work the estimates out anew.
    pub fn add(&mut self, seconds: f64, was_on: bool) -> bool {
        push_within(&mut self.recent, SpellLength { seconds: seconds as f32, was_on }, SPELLS);
        self.count += 1;
        is_due(self.count, SPELLS)
    }

    /// How far apart an edge of this sensor and another's may be and still come together.
    pub fn tolerance(&self) -> f64 {
        quantile(self.recent.iter().map(|spell| spell.seconds), LOWER_QUARTILE) / 5.0
    }

    pub fn median_off_time(&self) -> f64 {
        quantile(self.recent.iter().filter(|spell| !spell.was_on).map(|spell| spell.seconds), MEDIAN)
    }
}

impl ChangeRate {
    pub fn typical_gaps(&self) -> TypicalGaps {
        TypicalGaps { short: self.short_gap, usual: self.usual_gap }
    }

    /// Takes in a changing vector, and returns the rate of change that led up to it.
    pub fn step(&mut self, gap: f64, changes: usize) -> f64 {
        if gap > 0.0 {
            let changes_before = std::mem::take(&mut self.last_changes);
            push_within(&mut self.gaps, Gap { seconds: gap as f32, changes_before }, GAPS);
            self.steps += 1;
            if is_due(self.steps, GAPS) {
                [self.usual_gap, self.short_gap] =
                    [MEDIAN, LOWER_OCTILE].map(|parts| quantile(self.gaps.iter().map(|gap| gap.seconds), parts));
            }
        }
        self.last_changes = self.last_changes.saturating_add(changes as u32);
        let add = |(seconds, changes), gap: &Gap| (seconds + gap.seconds, changes + gap.changes_before as f32);
        let (seconds, changes) = self.gaps.iter().fold((0.0_f32, 0.0), add);
        if seconds > 0.0 { f64::from(changes / seconds) } else { 0.0 }
    }
}

impl Exposure {
    pub fn add(&mut self, gap: f64, changes: usize, rate: f64) {
        self.seconds += gap;
        self.changes += changes as u64;
        self.summed_rate += changes as f64 * rate;
    }

    /// The seconds since `then`, shortened as far as changes have bunched together, as they do by day in a home.
    pub fn busy_seconds_since(&self, then: &Self) -> f64 {
        let (changes, summed_rate) = ((self.changes - then.changes) as f64, self.summed_rate - then.summed_rate);
        if summed_rate > 0.0 { (self.seconds - then.seconds).min(changes * changes / summed_rate) } else { 0.0 }
    }
}

fn is_due(count: u64, window: usize) -> bool {
    count <= window as u64 || count.is_multiple_of(REFRESH_EVERY)
}

fn push_within<T>(window: &mut VecDeque<T>, item: T, len: usize) {
    if window.len() == len {
        window.pop_front();
    }
    window.push_back(item);
}

/// The value with one in `parts` of the others below it; 0 if there are none.
pub fn quantile(values: impl Iterator<Item = f32>, parts: usize) -> f64 {
    let mut values: smallvec::SmallVec<[f32; 64]> = values.collect();
    let rank = values.len() / parts;
    if values.is_empty() { 0.0 } else { (*values.select_nth_unstable_by(rank, f32::total_cmp).1).into() }
}
