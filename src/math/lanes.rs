//! Numbers in groups that a processor works on at once.

use super::simd::simd_dispatch;
use pulp::Simd;
use serde::{Deserialize, Serialize};

pub const WIDTH: usize = 8;

pub type Lanes = [f64; WIDTH];
pub type Floats = [f32; WIDTH];

/// Numbers in whole [`Lanes`], padded with zeros.
pub type Padded = smallvec::SmallVec<[Lanes; 8]>;

/// Panels of [`WIDTH`] columns, each from the top down.
#[derive(Clone, Serialize, Deserialize)]
pub struct Matrix {
    lanes: Vec<Lanes>,
    height: usize,
}

impl Matrix {
    pub fn from_panels(height: usize, lanes: Vec<Lanes>) -> Self {
        Self { lanes, height }
    }

    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.lanes[column / WIDTH * self.height + row][column % WIDTH]
    }

    /// The sum of the rows, each times its factor.
    pub fn combine(&self, factors: &[f64]) -> Padded {
        let mut sums = Padded::new();
        simd_dispatch!(|simd| for panel in self.lanes.chunks_exact(self.height) {
            let mut sum = [0.0; WIDTH];
            for (&row, &factor) in panel.iter().zip(factors) {
                sum = scaled_sum(simd, sum, factor, row);
            }
            sums.push(sum);
        });
        sums
    }
}

/// The sum of the rows, each times its weight.
pub fn weighted_sum<'a>(rows: impl Iterator<Item = &'a Floats>, weights: &[f64]) -> Lanes {
    simd_dispatch!(|simd| {
        let mut sum = [0.0; WIDTH];
        for (row, &weight) in rows.zip(weights) {
            sum = scaled_sum(simd, sum, weight, std::array::from_fn(|lane| row[lane].into()));
        }
        sum
    })
}

#[inline(always)]
pub fn scaled<S: Simd>(simd: S, mut lanes: Lanes, factor: f64) -> Lanes {
    for values in S::as_mut_simd_f64s(&mut lanes).0 {
        *values = simd.mul_f64s(*values, simd.splat_f64s(factor));
    }
    lanes
}

#[inline(always)]
pub fn padded(count: usize, values: impl Iterator<Item = f64>) -> Padded {
    let mut padded = Padded::from_elem([0.0; WIDTH], count.div_ceil(WIDTH));
    padded.as_flattened_mut().iter_mut().zip(values).for_each(|(place, value)| *place = value);
    padded
}

/// The sum of each value, after `transform`, times its factor.
#[inline(always)]
pub fn dot(values: &[f64], factors: &[f64], transform: impl Fn(f64) -> f64) -> f64 {
    let count = values.len().min(factors.len());
    let ((values, last_values), (factors, last_factors)) =
        (values[..count].as_chunks::<WIDTH>(), factors[..count].as_chunks::<WIDTH>());
    let mut sums = [0.0; WIDTH];
    for (values, factors) in values.iter().zip(factors) {
        for lane in 0..WIDTH {
            sums[lane] += transform(values[lane]) * factors[lane];
        }
    }
    last_values.iter().zip(last_factors).map(|(&value, factor)| transform(value) * factor).chain(sums).sum()
}

#[inline(always)]
pub fn scaled_sum<S: Simd>(simd: S, mut sum: Lanes, factor: f64, term: Lanes) -> Lanes {
    let term = scaled(simd, term, factor);
    for (sum, &term) in S::as_mut_simd_f64s(&mut sum).0.iter_mut().zip(S::as_simd_f64s(&term).0) {
        *sum = simd.add_f64s(*sum, term);
    }
    sum
}
