//! The last few steps of a clock, which tell what is usual for it.

use serde::{Deserialize, Serialize};

pub const KEPT: usize = 7;

/// In seconds, newest first, and then zeros.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Gaps([f32; KEPT]);

impl Gaps {
    /// Only gaps of more than zero count.
    #[inline]
    pub fn add(&mut self, gap: f64) {
        if gap > 0.0 {
            self.0.copy_within(..KEPT - 1, 1);
            self.0[0] = gap as f32;
        }
    }

    pub fn correct_newest(&mut self, gap: f64) {
        self.0[0] = gap as f32;
    }

    /// The seconds that they cover together.
    pub fn span(&self) -> f64 {
        self.0.iter().copied().map(f64::from).sum()
    }

    pub fn median(&self) -> Option<f64> {
        let mut gaps = Vec::from_iter(self.0.into_iter().filter(|&gap| gap > 0.0));
        gaps.sort_unstable_by(f32::total_cmp);
        gaps.get(gaps.len().saturating_sub(1) / 2).map(|&gap| gap.into())
    }

    /// Whether gaps this long are known. One is not enough if there are more, since it may have been wrong.
    #[inline]
    pub fn reach(&self, gap: f64) -> bool {
        self.count_from(gap) > usize::from(self.0[1] > 0.0)
    }

    /// Whether at least two are this long.
    #[inline]
    pub fn confirm(&self, gap: f64) -> bool {
        self.count_from(gap) > 1
    }

    #[inline]
    fn count_from(&self, gap: f64) -> usize {
        self.0.iter().filter(|&&other| other >= gap as f32).count()
    }
}
