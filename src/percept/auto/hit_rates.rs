//! Hit rates kept for one context. Each turns into four features of a candidate.

use super::argument::Pointer;
use crate::math::{Quad, rough_log2};
use serde::{Deserialize, Serialize};

/// A pointer's hits and tries are fixed-point numbers, and this is one.
const ONE: u16 = 512;
/// The share of them that survives each later try.
const KEPT: f32 = 0.99;
/// How far an error moves a cue's weight at its first try. Later ones move it less.
const CUE_RATE: f32 = 0.12;
/// A cue's hit rate is a mean over about its last so many tries.
const MAX_TRIES: usize = 127;

/// What follows from a cue's number of tries. Looking it up saves dividing.
static TRY_FACTORS: [TryFactors; MAX_TRIES + 1] = {
    let (mut all, mut tries) = ([TryFactors::after(0.0); _], 1);
    while tries <= MAX_TRIES {
        all[tries] = TryFactors::after(tries as f32);
        tries += 1;
    }
    all
};

#[derive(Clone, Copy)]
struct TryFactors {
    /// The last try's part in the hit rate, out of 2¹⁵.
    share: i32,
    step: f32,
    smoothing: f32,
    confidence: f32,
}

/// How often the candidates that carry a cue have turned out right, and the cue's own weight.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct CueStats {
    /// Out of `u16::MAX`.
    rate: u16,
    tries: u8,
    pub weight: f32,
}

impl TryFactors {
    const fn after(tries: f32) -> Self {
        // `sqrt` cannot be used in a constant, and a table made at run time would cost each cue a test.
        let root = (((tries as u128 + 1) << 100).isqrt() as f64 / (1_u64 << 50) as f64) as f32;
        let (share, step) = ((32_768.0 / (tries + 0.3)) as i32, CUE_RATE / root);
        Self { share, step, smoothing: 0.5 / (tries + 1.0), confidence: tries / (tries + 0.5) }
    }
}

impl CueStats {
    /// The error is positive for a hit.
    #[inline]
    pub fn learn(&mut self, error: f32) {
        self.tries += u8::from(usize::from(self.tries) < MAX_TRIES);
        let (TryFactors { share, step, .. }, rate) = (self.factors(), i32::from(self.rate));
        self.rate = (rate + (((i32::from(u16::MAX) * i32::from(error > 0.0) - rate) * share) >> 15)) as u16;
        self.weight += error * step;
    }

    #[inline]
    pub fn features(&self) -> Quad {
        let TryFactors { smoothing, confidence, .. } = *self.factors();
        rate_features(f32::from(self.rate) / 65_536.0, smoothing) * confidence
    }

    #[inline]
    fn factors(&self) -> &'static TryFactors {
        &TRY_FACTORS[usize::from(self.tries) % (MAX_TRIES + 1)]
    }
}

/// How often each pointer has led to the right constant in a context.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PointerRates {
    hits: [u16; Pointer::COUNT],
    tries: [u16; Pointer::COUNT],
    total: f32,
}

impl PointerRates {
    /// For each pointer: whether it led anywhere, and whether to the constant that came.
    #[inline]
    pub fn add(&mut self, tried: &[bool; Pointer::COUNT], hit: &[bool; Pointer::COUNT]) {
        for pointer in 0..Pointer::COUNT {
            let (hits, tries) = (self.hits[pointer], self.tries[pointer]);
            self.hits[pointer] = if tried[pointer] { decay(hits, KEPT) + ONE * u16::from(hit[pointer]) } else { hits };
            self.tries[pointer] = if tried[pointer] { decay(tries, KEPT) + ONE } else { tries };
        }
        self.total = self.total * KEPT + 1.0;
    }

    #[inline]
    pub fn rates(&self) -> [f32; Pointer::COUNT] {
        std::array::from_fn(|pointer| f32::from(self.hits[pointer]) / f32::from(self.tries[pointer] + ONE / 2))
    }

    pub fn level(&self) -> usize {
        trust(self.total)
    }

    #[inline]
    pub fn features(&self, rate: f32) -> Quad {
        rate_features(rate, 0.5 / (self.total + 1.0))
    }
}

/// What is left of a fixed-point count.
#[inline]
pub fn decay(count: u16, kept: f32) -> u16 {
    ((u32::from(count) * u32::from((kept * 65536.0) as u16)) >> 16) as u16
}

/// Sorts a count of occurrences into four classes.
#[inline]
pub fn trust(seen: f32) -> usize {
    usize::from(seen >= 1.5) + usize::from(seen >= 3.5) + usize::from(seen >= 12.0)
}

#[inline]
fn rate_features(rate: f32, smoothing: f32) -> Quad {
    Quad([rate * 2.0, rough_log2(rate + smoothing) * 0.3, 0.8, rate * rate])
}
