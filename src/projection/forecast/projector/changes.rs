//! What followed a situation, and what several such come to together.

use crate::math::{Floats, Padded, WIDTH, medians, weighted_sum};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// Target after target, the change at each step of a band. NaN is unknown, as it is for a feature that appeared later.
#[derive(Serialize, Deserialize)]
pub struct Changes(Box<[Floats]>);

impl Changes {
    pub fn new(count: usize, changes: impl Iterator<Item = f32>) -> Self {
        let mut chunks = vec![[f32::NAN; WIDTH]; count.div_ceil(WIDTH)];
        chunks.as_flattened_mut().iter_mut().zip(changes).for_each(|(place, change)| *place = change);
        Self(chunks.into())
    }

    /// With some that are unknown at the end.
    pub fn all(&self) -> &[f32] {
        self.0.as_flattened()
    }

    #[inline]
    pub fn get(&self, place: usize) -> f32 {
        self.chunk(place / WIDTH)[place % WIDTH]
    }

    /// The median at each of the places; NaN where nothing is known.
    pub fn medians(rows: &[&Self], places: Range<usize>) -> impl Iterator<Item = f32> {
        let chunks = (places.start / WIDTH..).flat_map(|at| medians(rows.iter().map(move |row| *row.chunk(at))));
        chunks.skip(places.start % WIDTH).take(places.len())
    }

    /// The places must begin at a multiple of [`WIDTH`]. What a row does not know is taken from the first that does.
    pub fn weighted(rows: &[&Self], shares: &[f64], places: Range<usize>) -> Padded {
        let chunks = places.start / WIDTH..places.end.div_ceil(WIDTH);
        let mut sums = Padded::from_iter(chunks.map(|at| weighted_sum(rows.iter().map(|row| row.chunk(at)), shares)));
        for (sum, place) in sums.as_flattened_mut().iter_mut().zip(places).filter(|(sum, _)| sum.is_nan()) {
            let known = |row: &&Self| Some(row.get(place)).filter(|change| !change.is_nan());
            let first = rows.iter().find_map(known).unwrap_or(0.0);
            *sum = rows.iter().zip(shares).map(|(row, share)| share * f64::from(known(row).unwrap_or(first))).sum();
        }
        sums
    }

    #[inline]
    fn chunk(&self, at: usize) -> &Floats {
        self.0.get(at).unwrap_or(&[f32::NAN; WIDTH])
    }
}
