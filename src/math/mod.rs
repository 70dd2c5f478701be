//! The learners' numerical tools. They know nothing of streams, and give the same bits on every processor: a stream
//! must give the same answers wherever its log is replayed.

mod cholesky;
mod index;
mod lanes;
mod logarithm;
mod quad;
mod ridge;
mod simd;
mod statistics;
pub mod tree;

pub use cholesky::LinearSystem;
pub use index::{Axis, Index, Neighbour, Point};
pub use lanes::{Floats, Lanes, Matrix, Padded, WIDTH, dot, padded, weighted_sum};
pub use logarithm::{log_steps, rough_log2};
pub use quad::Quad;
pub use ridge::Ridge;
pub use statistics::{Scale, medians, quantile, sample_indices};
