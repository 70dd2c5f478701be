//! Decision trees over keys that are sorted into bins.

mod grower;
mod regression;

pub use grower::{BINS, Grower, Rows, Split, Sums};
pub use regression::{BinnedRows, Tree, TreeLimits};
