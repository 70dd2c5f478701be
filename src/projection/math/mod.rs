//! The numerical tools of the frame learners. They know nothing of frames.

mod index;
mod matrix;
mod ridge;
mod statistics;
mod tree;

pub use index::{Axis, Index, Neighbour, Point};
pub use matrix::{Matrix, WIDTH, dot, padded};
pub use ridge::Ridge;
pub use statistics::{median, quantile, robust_scale};
pub use tree::{Binned, Shape as TreeShape, Tree};

/// Compiles `work` for each width of vector that processors have, and runs the widest that this one has. Nothing is
/// fused or reordered, so the result is the same to the bit on all of them.
#[inline(always)]
pub fn widely<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}
