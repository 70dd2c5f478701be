//! The bands of steps that each have a projector.

use serde::{Deserialize, Serialize};
use std::ops::Range;

pub const BANDS: [Band; 5] = [
    Band { first: 1, last: 1 },
    Band { first: 2, last: 5 },
    Band { first: 6, last: 10 },
    Band { first: 11, last: 20 },
    Band { first: 21, last: 40 },
];
/// The end of the last band. A longer projection is made in segments of this length.
pub const LAST_STEP: usize = BANDS[BANDS.len() - 1].last;
/// The number of steps in the longest band.
pub const MOST_BAND_STEPS: usize = BANDS[BANDS.len() - 1].len();

/// Some consecutive steps ahead.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Band {
    pub first: usize,
    pub last: usize,
}

impl Band {
    pub fn steps(self) -> Range<usize> {
        self.first..self.last + 1
    }

    pub const fn len(self) -> usize {
        self.last + 1 - self.first
    }
}
