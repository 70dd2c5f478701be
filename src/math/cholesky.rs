//! Small symmetric systems. The general libraries round differently from one processor to the next.

use super::lanes::{Lanes, WIDTH, scaled, scaled_sum};
use super::simd::simd_dispatch;
use pulp::Simd;
use serde::{Deserialize, Serialize};

/// Does something for each lane in turn, with no loop, so that a block can stay in registers.
macro_rules! unrolled {
    (|$at:ident| $work:expr) => {
        unrolled!($at, $work, 0 1 2 3 4 5 6 7)
    };
    (backward |$at:ident| $work:expr) => {
        unrolled!($at, $work, 7 6 5 4 3 2 1 0)
    };
    ($at:ident, $work:expr, $($lane:literal)*) => {{
        $({
            let $at: usize = $lane;
            $work
        })*
    }};
}

/// So many rows of a panel are worked on at once, in registers.
type Block = [Lanes; WIDTH];

/// The upper triangle of a system and then its right-hand sides, in panels of [`WIDTH`] columns.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LinearSystem {
    /// Panel after panel, each from the top down to the diagonal.
    blocks: Vec<Block>,
    /// How many blocks the diagonal has.
    depth: usize,
}

impl LinearSystem {
    /// Both counts are rounded up to whole panels.
    #[inline(always)]
    pub fn zeros(unknowns: usize, sides: usize) -> Self {
        let depth = unknowns.div_ceil(WIDTH);
        Self { blocks: vec![[[0.0; WIDTH]; WIDTH]; start(depth) + depth * sides.div_ceil(WIDTH)], depth }
    }

    pub fn unknowns(&self) -> usize {
        self.depth * WIDTH
    }

    /// The same with more unknowns, which have no part in it yet.
    pub fn widened(&self, unknowns: usize, sides: usize) -> Self {
        let mut wider = Self::zeros(unknowns, sides);
        let (triangle, sides) = wider.blocks.split_at_mut(start(wider.depth));
        triangle[..start(self.depth)].copy_from_slice(&self.blocks[..start(self.depth)]);
        for (new, old) in sides.as_flattened_mut().chunks_mut(wider.depth * WIDTH).zip(self.sides()) {
            new[..old.len()].copy_from_slice(old);
        }
        wider
    }

    /// The row must not be after the column.
    #[inline(always)]
    pub fn get(&self, row: usize, column: usize) -> f64 {
        self.blocks[start(column / WIDTH) + row / WIDTH][row % WIDTH][column % WIDTH]
    }

    #[inline(always)]
    pub fn diagonal_mut(&mut self, at: usize) -> &mut f64 {
        &mut self.blocks[start(at / WIDTH) + at / WIDTH][at % WIDTH][at % WIDTH]
    }

    /// The panels of right-hand sides.
    #[inline(always)]
    pub fn sides(&self) -> impl ExactSizeIterator<Item = &[Lanes]> {
        self.blocks[start(self.depth)..].as_flattened().chunks_exact(self.unknowns().max(1))
    }

    #[inline(always)]
    pub fn sides_mut(&mut self) -> &mut [Lanes] {
        self.blocks[start(self.depth)..].as_flattened_mut()
    }

    /// Puts in each place what `transform` makes of it.
    pub fn map(&mut self, transform: impl Fn(f64) -> f64 + Copy) {
        let values = self.blocks.as_flattened_mut().as_flattened_mut();
        simd_dispatch!(|_simd| {
            // A copy cannot be among the values, so the loop can work on many at once.
            let own_transform = transform;
            for value in values {
                *value = own_transform(*value);
            }
        });
    }

    /// Adds the products of each two columns of some samples. Those come in panels too, each `height` rows high, of
    /// which the first `count` are in use.
    pub fn add_products(&mut self, samples: &[Lanes], height: usize, count: usize) {
        let mut blocks = self.blocks.iter_mut();
        simd_dispatch!(|simd| for (panel, columns) in samples.chunks_exact(height).enumerate() {
            for (rows, block) in samples.chunks_exact(height).take(self.depth.min(panel + 1)).zip(&mut blocks) {
                *block = accumulated(simd, *block, 1.0, &rows[..count], columns);
            }
        });
    }

    /// Turns the right-hand sides into solutions, by Cholesky's method, and overwrites the rest. An unknown that the
    /// others already determine comes out as 0.
    pub fn solve(&mut self) {
        simd_dispatch!(|simd| self.solve_with(simd));
    }

    #[inline(always)]
    fn solve_with(&mut self, simd: impl Simd) {
        let depth = self.depth;
        for level in 0..depth {
            let (above, rest) = self.blocks[start(level)..].split_at_mut(level);
            let (above, Some((diagonal, mut rest))) = (above.as_flattened(), rest.split_first_mut()) else { return };
            factor(simd, accumulated(simd, *diagonal, -1.0, above, above), diagonal);
            let mut height = level + 1;
            while !rest.is_empty() {
                height = depth.min(height + 1);
                let panel;
                (panel, rest) = rest.split_at_mut(height);
                let mut rows = accumulated(simd, panel[level], -1.0, above, panel.as_flattened());
                unrolled!(|at| {
                    unrolled!(|later| if later > at {
                        rows[later] = scaled_sum(simd, rows[later], -diagonal[at][later], rows[at]);
                    });
                    panel[level][at] = scaled(simd, rows[at], diagonal[at][at]);
                });
            }
        }
        let (triangle, sides) = self.blocks.split_at_mut(start(depth));
        for side in sides.chunks_exact_mut(depth.max(1)) {
            substitute(simd, triangle, side);
        }
    }
}

/// Where a panel of the triangle begins.
#[inline(always)]
fn start(panel: usize) -> usize {
    panel * (panel + 1) / 2
}

#[inline(always)]
fn accumulated(simd: impl Simd, mut sums: Block, sign: f64, factors: &[Lanes], terms: &[Lanes]) -> Block {
    for (factors, &terms) in factors.iter().zip(terms) {
        unrolled!(|at| sums[at] = scaled_sum(simd, sums[at], sign * factors[at], terms));
    }
    sums
}

/// Factors a block of the diagonal into the place where it was `before` the rows above were taken off, which tells what
/// is rounding. Each row is kept over its diagonal, and there is the inverse of that.
#[inline(always)]
fn factor(simd: impl Simd, mut diagonal: Block, before: &mut Block) {
    // Or the sums that made it would be taken apart too.
    std::hint::black_box(&mut diagonal);
    let mut inverses = [0.0; WIDTH];
    unrolled!(|at| {
        let (row, pivot) = (diagonal[at], diagonal[at][at]);
        inverses[at] = if pivot > 1e-14 * before[at][at].abs() { pivot.recip() } else { 0.0 };
        diagonal[at] = scaled(simd, row, inverses[at]);
        unrolled!(|later| if later > at {
            diagonal[later] = scaled_sum(simd, diagonal[later], -row[later], diagonal[at]);
        });
    });
    *before = diagonal;
    unrolled!(|at| before[at][at] = inverses[at].sqrt());
}

/// Solves for one panel of sides, from the last unknown back.
#[inline(always)]
fn substitute(simd: impl Simd, triangle: &[Block], side: &mut [Block]) {
    for level in (0..side.len()).rev() {
        let (diagonal, mut rows) = (&triangle[start(level) + level], side[level]);
        for (panel, solved) in side.iter().enumerate().skip(level + 1) {
            let factors = &triangle[start(panel) + level];
            for (later, &solved) in solved.iter().enumerate() {
                unrolled!(|at| rows[at] = scaled_sum(simd, rows[at], -factors[at][later], solved));
            }
        }
        unrolled!(
            backward | at | {
                rows[at] = scaled(simd, rows[at], diagonal[at][at]);
                unrolled!(
                    backward
                        | later
                        | if later > at {
                            rows[at] = scaled_sum(simd, rows[at], -diagonal[at][later], rows[later]);
                        }
                );
            }
        );
        side[level] = rows;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_samples_give_their_coefficients_and_the_same_bits_at_any_width() {
        let (mut random, height) = (fastrand::Rng::with_seed(1), 40);
        let mut samples = Vec::from_iter((0..3 * height).map(|_| [(); WIDTH].map(|()| random.f64() - 0.5)));
        let input = |row: usize, at: usize| samples[at / WIDTH * height + row][at % WIDTH];
        let output = |row, side: usize| (0..24).map(|at| (at + side) as f64 * input(row, at)).sum();
        let outputs = Vec::from_iter((0..height).map(|row| std::array::from_fn(|side| output(row, side))));
        samples.extend(outputs);
        let mut system = LinearSystem::zeros(24, WIDTH);
        system.add_products(&samples, height, height);
        let mut narrow = system.clone();
        system.solve();
        narrow.solve_with(pulp::Scalar::new());
        assert_eq!(system.sides_mut(), narrow.sides_mut());
        for (at, solutions) in system.sides_mut().iter().enumerate() {
            assert!((at..).zip(solutions).all(|(expected, solution)| (solution - expected as f64).abs() < 1e-9));
        }
    }
}
