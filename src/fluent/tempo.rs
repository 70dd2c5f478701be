//! How fast things change, from which the slack of relations and the rate of coincidences follow.

use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

const SPELLS: usize = 32;
const GAPS: usize = 63;
/// Once its window is full, an estimate is worked out anew only so often.
const REFRESH_EVERY: u64 = 8;

/// How long one sensor has lately stayed on and off.
#[derive(Default, Serialize, Deserialize)]
pub struct Spells {
    /// Each with whether it was on.
    recent: VecDeque<(f32, bool)>,
    count: u64,
}

/// The pace of one track.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pace {
    /// The last gaps between changing vectors, each with the number of changes before it.
    gaps: VecDeque<(f32, u32)>,
    steps: u64,
    last_changes: u32,
    /// The median gap, and one that seven in eight exceed, which says how finely time is told.
    pub usual_gap: f64,
    pub short_gap: f64,
}

/// Totals over all tracks, whose differences say how much room there has been for coincidences.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Exposure {
    pub seconds: f64,
    pub changes: u64,
    /// The sum, over changes, of the rate of change around them.
    crowding: f64,
}

impl Spells {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Takes in a spell. Now and then it returns a new tolerance, and a new typical time spent off.
    pub fn add(&mut self, seconds: f64, was_on: bool) -> Option<(f64, f64)> {
        push_within(&mut self.recent, (seconds as f32, was_on), SPELLS);
        self.count += 1;
        is_due(self.count, SPELLS)
            .then(|| (quantile(self.recent.iter().map(|spell| spell.0), 4) / 5.0, self.typical_rest()))
    }

    pub fn typical_rest(&self) -> f64 {
        quantile(self.recent.iter().filter(|spell| !spell.1).map(|spell| spell.0), 2)
    }
}

impl Pace {
    /// Takes in a changing vector, and returns the rate of change that led up to it.
    pub fn step(&mut self, gap: f64, changes: usize) -> f64 {
        if gap > 0.0 {
            push_within(&mut self.gaps, (gap as f32, std::mem::take(&mut self.last_changes)), GAPS);
            self.steps += 1;
            if is_due(self.steps, GAPS) {
                [self.usual_gap, self.short_gap] =
                    [2, 8].map(|parts| quantile(self.gaps.iter().map(|gap| gap.0), parts));
            }
        }
        self.last_changes = self.last_changes.saturating_add(changes as u32);
        let (seconds, changes) = self.gaps.iter().fold((0.0, 0.0), |sum, gap| (sum.0 + gap.0, sum.1 + gap.1 as f32));
        if seconds > 0.0 { f64::from(changes / seconds) } else { 0.0 }
    }
}

impl Exposure {
    pub fn add(&mut self, gap: f64, changes: usize, rate: f64) {
        self.seconds += gap;
        self.changes += changes as u64;
        self.crowding += changes as f64 * rate;
    }

    /// The seconds since `then`, shortened as far as changes have bunched together, as they do by day in a home.
    pub fn busy_seconds_since(&self, then: &Self) -> f64 {
        let (changes, crowding) = ((self.changes - then.changes) as f64, self.crowding - then.crowding);
        if crowding > 0.0 { (self.seconds - then.seconds).min(changes * changes / crowding) } else { 0.0 }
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
