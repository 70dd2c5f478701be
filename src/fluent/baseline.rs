//! Where the counting of evidence for a pair began.

use super::rates::Exposure;
use serde::{Deserialize, Serialize};

/// The totals when a test began, for the older fluent and the younger.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Baseline {
    pub counts: [u64; 2],
    pub seconds_on: [f64; 2],
    pub seconds_watched: [f64; 2],
    pub exposure: Exposure,
}
