//! Summaries of a few numbers.

use super::lanes::{Floats, WIDTH};
use super::simd::simd_dispatch;
use serde::{Deserialize, Serialize};

/// The most rows that medians are taken of.
const MOST_ROWS: usize = 32;

/// The median and standard deviation of some values, with outliers clipped.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Scale {
    pub centre: f64,
    pub spread: f64,
}

impl Scale {
    pub fn of_sorted(sorted: &[f64]) -> Self {
        let Some(&centre) = sorted.get(sorted.len() / 2) else { return Self::default() };
        let tail = sorted.len() / 32;
        let (low, high) = (sorted[tail], sorted[sorted.len() - 1 - tail]);
        let margin = if high > low { high - low } else { f64::INFINITY };
        let offsets = || sorted.iter().map(|value| value.clamp(low - margin, high + margin) - centre);
        let mean = offsets().sum::<f64>() / sorted.len() as f64;
        let variance = offsets().map(|offset| (offset - mean).powi(2)).sum::<f64>() / sorted.len() as f64;
        Self { centre, spread: variance.sqrt() }
    }
}

/// For each lane, the median of what the first rows know of it.
pub fn medians(rows: impl ExactSizeIterator<Item = Floats>) -> Floats {
    let count = rows.len().next_power_of_two().clamp(2, MOST_ROWS);
    let mut table = [[f32::NAN; WIDTH]; MOST_ROWS];
    table.iter_mut().zip(rows).for_each(|(place, row)| *place = row);
    simd_dispatch!(|_simd| {
        // What is unknown goes to either end in turn.
        let mut ends = [f32::INFINITY; WIDTH];
        for row in &mut table[..count] {
            for (value, end) in row.iter_mut().zip(&mut ends) {
                (*value, *end) = if value.is_nan() { (*end, -*end) } else { (*value, *end) };
            }
        }
        sort_lanes(&mut table, count);
        let (lower, upper) = (table[count / 2 - 1], table[count / 2]);
        std::array::from_fn(|lane| if ends[lane] < 0.0 { lower[lane] } else { lower[lane] / 2.0 + upper[lane] / 2.0 })
    })
}

/// A bitonic sort of `count` rows, which is a power of two. It does not branch on what it finds.
#[inline(always)]
fn sort_lanes(rows: &mut [Floats; MOST_ROWS], count: usize) {
    for stage in 0..count.ilog2() {
        for power in (0..stage + 1).rev() {
            let gap = 1 << power;
            let flip = if power == stage { 2 * gap - 1 } else { gap };
            for pair in 0..count / 2 {
                let lower = (pair + (pair & !(gap - 1))) % MOST_ROWS;
                let upper = (lower ^ flip) % MOST_ROWS;
                let (mut lows, mut highs) = (rows[lower], rows[upper]);
                for lane in 0..WIDTH {
                    let (one, other) = (lows[lane], highs[lane]);
                    lows[lane] = if one < other { one } else { other };
                    highs[lane] = if one > other { one } else { other };
                }
                rows[lower] = lows;
                rows[upper] = highs;
            }
        }
    }
}

/// The value that one more sample stays under with the chance `share`, as far as the sorted values reach.
pub fn quantile(sorted: &[f32], share: f32) -> f32 {
    let place = (share * (sorted.len() + 1) as f32 - 1.0).clamp(0.0, (sorted.len() - 1) as f32);
    let lower = sorted[place as usize];
    lower + place.fract() * (sorted.get(place as usize + 1).unwrap_or(&lower) - lower)
}

/// Up to `most` of the numbers below `count`, at random and none twice.
pub fn sample_indices(count: usize, most: usize, seed: u64) -> Vec<usize> {
    fastrand::Rng::with_seed(seed).choose_multiple(0..count, count.min(most))
}

#[cfg(test)]
mod tests {
    #[test]
    fn medians_are_those_of_what_is_known() {
        let mut random = fastrand::Rng::with_seed(1);
        for count in 0..=32 {
            let mut value = |()| if random.u8(..4) == 0 { f32::NAN } else { f32::from(random.u8(..)) };
            let rows = Vec::from_iter((0..count).map(|_| [(); super::WIDTH].map(&mut value)));
            for (lane, median) in super::medians(rows.iter().copied()).into_iter().enumerate() {
                let mut known = Vec::from_iter(rows.iter().map(|row| row[lane]).filter(|value| !value.is_nan()));
                known.sort_by(f32::total_cmp);
                let expected = known.get(known.len() / 2).map(|&upper| upper.midpoint(known[(known.len() - 1) / 2]));
                assert_eq!(Some(median).filter(|median| !median.is_nan()), expected);
            }
        }
    }
}
