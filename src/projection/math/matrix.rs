//! Small symmetric systems. The general libraries round differently from one processor to the next, and a stream must
//! give the same answers wherever its log is replayed.

use serde::{Deserialize, Serialize};
use std::slice::{ChunksExact, ChunksExactMut};

pub const WIDTH: usize = 8;
/// Rows are factored this many at a time, to keep their sums in registers.
const BLOCK: usize = 4;

pub type Lanes = [f64; WIDTH];

/// Numbers in whole [`Lanes`], padded with zeros.
pub type Padded = smallvec::SmallVec<[Lanes; 8]>;

/// Rows of whole [`Lanes`], padded with zeros.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Matrix {
    lanes: Vec<Lanes>,
    stride: usize,
}

impl Matrix {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let stride = columns.div_ceil(WIDTH);
        Self { lanes: vec![[0.0; WIDTH]; rows * stride], stride }
    }

    /// Adds a row of zeros.
    #[inline(always)]
    pub fn push_row(&mut self) -> &mut [f64] {
        let start = self.lanes.len();
        self.lanes.resize(start + self.stride, [0.0; WIDTH]);
        self.lanes[start..].as_flattened_mut()
    }

    pub fn clear(&mut self) {
        self.lanes.clear();
    }

    #[inline(always)]
    pub fn rows(&self) -> ChunksExact<'_, Lanes> {
        self.lanes.chunks_exact(self.stride.max(1))
    }

    #[inline(always)]
    pub fn rows_mut(&mut self) -> ChunksExactMut<'_, Lanes> {
        self.lanes.chunks_exact_mut(self.stride.max(1))
    }

    #[inline(always)]
    pub fn row(&self, row: usize) -> &[f64] {
        self.lanes[row * self.stride..][..self.stride].as_flattened()
    }

    #[inline(always)]
    pub fn row_mut(&mut self, row: usize) -> &mut [f64] {
        self.lanes[row * self.stride..][..self.stride].as_flattened_mut()
    }

    #[inline(always)]
    pub fn scale(&mut self, factor: f64) {
        self.lanes.as_flattened_mut().iter_mut().for_each(|value| *value *= factor);
    }

    /// The sum of the rows, each times its factor.
    #[inline(always)]
    pub fn combine(&self, factors: &[f64]) -> Padded {
        let mut sums = Padded::from_elem([0.0; WIDTH], self.stride);
        for (chunk, sum) in sums.iter_mut().enumerate() {
            for (row, &factor) in self.rows().zip(factors) {
                *sum = scaled_sum(*sum, factor, row[chunk]);
            }
        }
        sums
    }

    /// Adds to the upper triangle the products of each two columns of `factors`.
    #[inline(always)]
    pub fn add_products(&mut self, factors: &Self) {
        for (first, block) in (0..).step_by(BLOCK).zip(self.lanes.chunks_exact_mut(BLOCK * self.stride)) {
            for chunk in first / WIDTH..factors.stride {
                accumulate(block, first, chunk, 1.0, factors.rows());
            }
        }
    }

    /// Solves by Cholesky's method, in place. The rows must be a multiple of [`WIDTH`]; the upper triangle of their
    /// first columns is the system, and the columns after it are right-hand sides, which become the solutions. An
    /// unknown that the others already determine comes out as 0.
    #[inline(always)]
    pub fn solve(&mut self) {
        let (stride, size) = (self.stride, self.lanes.len() / self.stride);
        for first in (0..size).step_by(BLOCK) {
            let (done, rest) = self.lanes.split_at_mut(first * stride);
            let (block, start) = (&mut rest[..BLOCK * stride], first / WIDTH);
            let before = corner(block, first);
            for chunk in start..stride {
                accumulate(block, first, chunk, -1.0, done.chunks_exact(stride));
            }
            let factor = factor_corner(corner(block, first), before);
            for chunk in start..stride {
                let mut rows = gather(block, chunk);
                for at in 0..BLOCK {
                    for earlier in 0..at {
                        rows[at] = scaled_sum(rows[at], -factor[earlier][at], rows[earlier]);
                    }
                    rows[at] = scaled(rows[at], factor[at][at]);
                    block[at * stride + chunk] = rows[at];
                }
            }
            for at in 0..BLOCK {
                block[at * stride + start][(first + at) % WIDTH] = factor[at][at];
            }
        }
        for chunk in size / WIDTH..stride {
            for first in (0..size).step_by(BLOCK).rev() {
                let (earlier, rest) = self.lanes.split_at_mut(first * stride);
                let block = &mut rest[..BLOCK * stride];
                let (factor, mut solved) = (corner(block, first), gather(block, chunk));
                for at in (0..BLOCK).rev() {
                    for later in at + 1..BLOCK {
                        solved[at] = scaled_sum(solved[at], -factor[at][later], solved[later]);
                    }
                    solved[at] = scaled(solved[at], factor[at][at]);
                    block[at * stride + chunk] = solved[at];
                }
                for row in earlier.chunks_exact_mut(stride) {
                    let (factors, mut sum) = (part(row, first), row[chunk]);
                    for at in 0..BLOCK {
                        sum = scaled_sum(sum, -factors[at], solved[at]);
                    }
                    row[chunk] = sum;
                }
            }
        }
    }
}

type Corner = [[f64; BLOCK]; BLOCK];

/// Adds to one chunk of a block of rows, which begins at row `first`, the products of the columns of `rows`.
#[inline(always)]
fn accumulate(block: &mut [Lanes], first: usize, chunk: usize, sign: f64, rows: ChunksExact<'_, Lanes>) {
    let mut sums = gather(block, chunk);
    for row in rows {
        let factors = part(row, first);
        for at in 0..BLOCK {
            sums[at] = scaled_sum(sums[at], sign * factors[at], row[chunk]);
        }
    }
    for at in 0..BLOCK {
        block[at * (block.len() / BLOCK) + chunk] = sums[at];
    }
}

/// The Cholesky factor of a corner, with the inverses of its diagonal. `before` tells what is rounding error.
#[inline(always)]
fn factor_corner(mut corner: Corner, before: Corner) -> Corner {
    for at in 0..BLOCK {
        let pivot = corner[at][at];
        let inverse = if pivot > 1e-14 * before[at][at].abs() { pivot.recip() } else { 0.0 };
        for later in at + 1..BLOCK {
            for column in later..BLOCK {
                corner[later][column] -= corner[at][later] * corner[at][column] * inverse;
            }
        }
        corner[at] = corner[at].map(|value| value * inverse.sqrt());
        corner[at][at] = inverse.sqrt();
    }
    corner
}

/// The square of a block of rows that lies on the diagonal.
#[inline(always)]
fn corner(block: &[Lanes], first: usize) -> Corner {
    let stride = block.len() / BLOCK;
    [
        part(block, first),
        part(&block[stride..], first),
        part(&block[2 * stride..], first),
        part(&block[3 * stride..], first),
    ]
}

#[inline(always)]
fn gather(block: &[Lanes], chunk: usize) -> [Lanes; BLOCK] {
    let stride = block.len() / BLOCK;
    [block[chunk], block[stride + chunk], block[2 * stride + chunk], block[3 * stride + chunk]]
}

#[inline(always)]
fn part(row: &[Lanes], first: usize) -> [f64; BLOCK] {
    row.as_flattened().as_chunks().0[first / BLOCK]
}

#[inline(always)]
fn scaled(mut lanes: Lanes, factor: f64) -> Lanes {
    for value in &mut lanes {
        *value *= factor;
    }
    lanes
}

#[inline(always)]
pub fn padded(values: impl ExactSizeIterator<Item = f64>) -> Padded {
    let mut padded = Padded::from_elem([0.0; WIDTH], values.len().div_ceil(WIDTH));
    padded.as_flattened_mut().iter_mut().zip(values).for_each(|(place, value)| *place = value);
    padded
}

/// The sum of each value, as `shape` has it, times its factor.
#[inline(always)]
pub fn dot(values: &[f64], factors: &[f64], shape: impl Fn(f64) -> f64) -> f64 {
    let count = values.len().min(factors.len());
    let ((values, last_values), (factors, last_factors)) =
        (values[..count].as_chunks::<WIDTH>(), factors[..count].as_chunks::<WIDTH>());
    let mut sums = [0.0; WIDTH];
    for (values, factors) in values.iter().zip(factors) {
        for lane in 0..WIDTH {
            sums[lane] += shape(values[lane]) * factors[lane];
        }
    }
    last_values.iter().zip(last_factors).map(|(&value, factor)| shape(value) * factor).chain(sums).sum()
}

#[inline(always)]
fn scaled_sum(mut sum: Lanes, factor: f64, term: Lanes) -> Lanes {
    for lane in 0..WIDTH {
        sum[lane] += factor * term[lane];
    }
    sum
}
