//! Finding the cases nearest to a situation, in a time that hardly grows with their number.

mod cells;
mod kd_tree;
mod ranking;

pub use cells::{Neighbour, Point};
pub use kd_tree::{Axis, Index};
