//! Weights that learn by AdaGrad.

use crate::math::Quad;
use serde::{Deserialize, Serialize};

/// Old gradients decay, so that a weight can still follow drift after a year.
const GRADIENTS_KEPT: f32 = 0.9999;
/// Keeps what decays clear of the subnormal range, where arithmetic is slow.
pub const TINY: f32 = 1e-9;

/// How fast a weight moves.
#[derive(Clone, Copy)]
pub struct LearningRate {
    pub rate: f32,
    /// Added to the sum of squared gradients: the more, the gentler its first steps.
    pub damping: f32,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Weight {
    pub value: f32,
    squared_gradients: f32,
}

impl Weight {
    pub fn new(value: f32) -> Self {
        Self { value, squared_gradients: 0.0 }
    }

    #[inline]
    pub fn step(&mut self, gradient: f32, LearningRate { rate, damping }: LearningRate) {
        self.squared_gradients = self.squared_gradients * GRADIENTS_KEPT + gradient * gradient;
        self.value += rate * gradient / (self.squared_gradients + damping).sqrt();
    }
}

/// Four weights that move together.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Weights {
    pub value: [f32; 4],
    squared_gradients: [f32; 4],
}

impl Weights {
    pub fn new(value: [f32; 4]) -> Self {
        Self { value, squared_gradients: [0.0; 4] }
    }

    #[inline]
    pub fn value(&self) -> Quad {
        Quad(self.value)
    }

    #[inline]
    pub fn step(&mut self, gradient: Quad, LearningRate { rate, damping }: LearningRate) {
        let squared_gradients = Quad(self.squared_gradients) * GRADIENTS_KEPT + gradient * gradient + TINY;
        self.value = (self.value() + gradient * rate / (squared_gradients + damping).sqrt()).0;
        self.squared_gradients = squared_gradients.0;
    }
}
