//! The numerical tools of the frame learners. They know nothing of frames.

mod index;
mod matrix;
mod ridge;
mod statistics;
mod system;
mod tree;

pub use index::{Axis, Index, Neighbour, Point};
pub use matrix::{Floats, Lanes, Matrix, Padded, WIDTH, dot, padded, weighted_sum};
pub use ridge::Ridge;
pub use statistics::{medians, quantile, robust_scale};
pub use system::System;
pub use tree::{Binned, Shape as TreeShape, Tree};

/// Compiles some work for each width of vector that processors have, and runs the widest that this one has. Nothing is
/// fused or reordered, so the result is the same to the bit on all of them. What it calls must be inlined.
macro_rules! widely {
    (|$simd:ident| $work:expr) => {
        match pulp::Arch::new() {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4($simd) => $crate::projection::math::compiled_for(
                $simd,
                #[inline(always)]
                || $work,
            ),
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3($simd) => $crate::projection::math::compiled_for(
                $simd,
                #[inline(always)]
                || $work,
            ),
            _ => {
                let $simd = pulp::Scalar::new();
                $work
            }
        }
    };
}
use widely;

/// A closure that could be called twice would not be inlined.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn compiled_for<T>(simd: impl pulp::Simd, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
}
