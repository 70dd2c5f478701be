//! Weights that learn by AdaGrad.

use crate::math::Quad;
use serde::{Deserialize, Serialize};

/// Old gradients fade, so that a weight can still follow drift after a year.
const ENERGY_KEPT: f32 = 0.9999;
/// Keeps what fades clear of the subnormal range, where arithmetic is slow.
pub const TINY: f32 = 1e-9;

/// How fast a weight moves.
#[derive(Clone, Copy)]
pub struct Pace {
    pub rate: f32,
    /// Energy that it starts with: the more, the gentler its first steps.
    pub damping: f32,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Weight {
    pub value: f32,
    energy: f32,
}

impl Weight {
    pub fn new(value: f32) -> Self {
        Self { value, energy: 0.0 }
    }

    #[inline]
    pub fn step(&mut self, gradient: f32, pace: Pace) {
        self.energy = self.energy * ENERGY_KEPT + gradient * gradient;
        self.value += pace.rate * gradient / (self.energy + pace.damping).sqrt();
    }
}

/// Four weights that move together.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Weights {
    pub value: [f32; 4],
    energy: [f32; 4],
}

impl Weights {
    pub fn new(value: [f32; 4]) -> Self {
        Self { value, energy: [0.0; 4] }
    }

    #[inline]
    pub fn value(&self) -> Quad {
        Quad(self.value)
    }

    #[inline]
    pub fn step(&mut self, gradient: Quad, pace: Pace) {
        let energy = Quad(self.energy) * ENERGY_KEPT + gradient * gradient + TINY;
        self.value = (self.value() + gradient * pace.rate / (energy + pace.damping).sqrt()).0;
        self.energy = energy.0;
    }
}
