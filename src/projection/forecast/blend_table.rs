//! The blends of every target in every band, for new tracks and for settled ones.

use super::band::BANDS;
use super::blend::Blend;
use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub struct BlendTable([BandBlends; BANDS.len()]);

/// One for each target.
#[derive(Default, Serialize, Deserialize)]
struct BandBlends {
    new: Vec<Blend>,
    settled: Vec<Blend>,
}

impl BlendTable {
    /// Adds untested blends for new targets.
    pub fn widen(&mut self, targets: usize) {
        for BandBlends { new, settled } in &mut self.0 {
            new.resize(targets, Blend::default());
            settled.resize(targets, Blend::default());
        }
    }

    /// One for each target.
    pub fn get(&self, band: usize, is_settled: bool) -> &[Blend] {
        if is_settled { self.settled(band) } else { &self.0[band].new }
    }

    pub fn get_mut(&mut self, band: usize, is_settled: bool) -> &mut [Blend] {
        if is_settled { &mut self.0[band].settled } else { &mut self.0[band].new }
    }

    pub fn settled(&self, band: usize) -> &[Blend] {
        &self.0[band].settled
    }
}
