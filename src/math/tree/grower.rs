//! Finding and making the splits of a tree, from histograms of its rows. Each kind of tree says what is summed, what a
//! split gains, and in which order its leaves are split.

use std::ops::AddAssign;

/// The most bins that a key has.
pub const BINS: usize = 32;

/// What a tree learns from. Each row has a bin for each key.
pub trait Rows {
    type Sums: Sums;

    fn bins(&self, row: u32) -> &[u8];

    fn sums(&self, row: u32) -> Self::Sums;
}

/// What is added up over the rows of a bin or a leaf.
pub trait Sums: Copy + Default + AddAssign {
    /// How many rows.
    fn count(self) -> f32;

    /// What it gains to split these rows off from all of a leaf's, as a numerator and a denominator: most splits are
    /// then rejected without a division.
    fn gain(self, total: Self) -> (f32, f32);
}

/// The sums of each bin of one key.
pub type Histogram<S> = [S; BINS];

pub struct Grower<R> {
    pub rows: R,
    /// No split leaves fewer rows on either side.
    pub least_rows: f32,
    /// Every split gains more than this.
    pub least_gain: f32,
}

/// Rows whose `key` is in a bin up to `bin` go to the lower side.
#[derive(Clone, Copy)]
pub struct Split {
    pub key: usize,
    pub bin: u8,
    pub gain: f32,
}

impl<R: Rows> Grower<R> {
    /// Adds the rows of a leaf to a histogram for each of the keys.
    #[inline]
    pub fn accumulate(
        &self,
        leaf: &[u32],
        keys: impl Iterator<Item = usize> + Clone,
        histograms: &mut [Histogram<R::Sums>],
    ) {
        for &row in leaf {
            let (bins, sums) = (self.rows.bins(row), self.rows.sums(row));
            for (histogram, key) in histograms.iter_mut().zip(keys.clone()) {
                histogram[usize::from(bins[key]) % BINS] += sums;
            }
        }
    }

    pub fn can_split(&self, total: R::Sums) -> bool {
        total.count() >= 2.0 * self.least_rows
    }

    /// The split that gains most, given the sums of a leaf and the histograms of some keys.
    #[inline]
    pub fn best_split(
        &self,
        total: R::Sums,
        keys: impl Iterator<Item = usize>,
        histograms: &[Histogram<R::Sums>],
    ) -> Option<Split> {
        let (mut best, mut best_gain) = (None, self.least_gain);
        for (histogram, key) in histograms.iter().zip(keys) {
            let mut lower = R::Sums::default();
            for (bin, &sums) in histogram.iter().enumerate() {
                lower += sums;
                if total.count() - lower.count() < self.least_rows {
                    break;
                }
                let (numerator, denominator) = lower.gain(total);
                if numerator > best_gain * denominator && lower.count() >= self.least_rows {
                    best_gain = numerator / denominator;
                    best = Some(Split { key, bin: bin as u8, gain: best_gain });
                }
            }
        }
        best
    }

    /// Moves the rows of the lower side to the front, and returns how many they are.
    #[inline]
    pub fn partition(&self, leaf: &mut [u32], split: Split) -> usize {
        let mut lower = 0;
        for at in 0..leaf.len() {
            let is_lower = self.rows.bins(leaf[at])[split.key] <= split.bin;
            leaf.swap(lower, at);
            lower += usize::from(is_lower);
        }
        lower
    }
}
