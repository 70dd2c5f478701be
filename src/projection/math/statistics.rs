//! Summaries of a few numbers.

use super::matrix::{Floats, WIDTH};
use wide::f32x8;

/// The most rows that medians are taken of.
const MOST_ROWS: usize = 32;

/// For each lane, the median of what the first rows know of it.
pub fn medians(rows: impl ExactSizeIterator<Item = Floats>) -> Floats {
    let count = rows.len().next_power_of_two().clamp(2, MOST_ROWS);
    let (mut sorted, mut ends) = ([f32x8::ZERO; MOST_ROWS], f32x8::splat(f32::INFINITY));
    // What is unknown goes to either end in turn.
    for (sorted, row) in sorted[..count].iter_mut().zip(rows.chain(std::iter::repeat([f32::NAN; WIDTH]))) {
        let (row, is_unknown) = (f32x8::from(row), f32x8::from(row).is_nan());
        *sorted = is_unknown & ends | !is_unknown & row;
        ends ^= is_unknown & f32x8::splat(-0.0);
    }
    sort_lanes(&mut sorted, count);
    let (lower, upper) = (sorted[count / 2 - 1].to_array(), sorted[count / 2].to_array());
    std::array::from_fn(
        |lane| if ends.to_array()[lane] < 0.0 { lower[lane] } else { lower[lane] / 2.0 + upper[lane] / 2.0 },
    )
}

/// A bitonic sort of `count` rows, which is a power of two. It does not branch on what it finds.
fn sort_lanes(rows: &mut [f32x8; MOST_ROWS], count: usize) {
    for stage in 0..count.ilog2() {
        for power in (0..=stage).rev() {
            let gap = 1 << power;
            let flip = if power == stage { 2 * gap - 1 } else { gap };
            for pair in 0..count / 2 {
                let lower = (pair + (pair & !(gap - 1))) % MOST_ROWS;
                let upper = (lower ^ flip) % MOST_ROWS;
                let (one, other) = (rows[lower], rows[upper]);
                rows[lower] = one.fast_min(other);
                rows[upper] = one.fast_max(other);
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

/// The median and standard deviation of sorted values, with the wildest drawn in.
pub fn robust_scale(sorted: &[f64]) -> (f64, f64) {
    let Some(&centre) = sorted.get(sorted.len() / 2) else { return (0.0, 0.0) };
    let tail = sorted.len() / 32;
    let (low, high) = (sorted[tail], sorted[sorted.len() - 1 - tail]);
    let margin = if high > low { high - low } else { f64::INFINITY };
    let offsets = || sorted.iter().map(|value| value.clamp(low - margin, high + margin) - centre);
    let mean = offsets().sum::<f64>() / sorted.len() as f64;
    (centre, (offsets().map(|offset| (offset - mean).powi(2)).sum::<f64>() / sorted.len() as f64).sqrt())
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
