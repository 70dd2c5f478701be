//! Sensors that have nothing to do with each other. Any fluent found among them is false.

use crate::observation::{Observation, Vector};
use compact_str::format_compact;
use fastrand::Rng;

/// An endless stream with one change a second, however many sensors there are. Each is on a tenth of the time.
pub struct Noise {
    random: Rng,
    /// None until the first vector has said that all are off.
    states: Option<Vec<bool>>,
    sensors: usize,
}

impl Noise {
    /// So many sensors, all off.
    pub fn new(seed: u64, sensors: usize) -> Self {
        Self { random: Rng::with_seed(seed), states: None, sensors }
    }
}

impl Iterator for Noise {
    type Item = Observation;

    fn next(&mut self) -> Option<Observation> {
        let Some(states) = &mut self.states else {
            self.states = Some(vec![false; self.sensors]);
            return Some(Vector::On(Vec::new()).into());
        };
        let mut draws = std::iter::repeat_with(|| (self.random.usize(..self.sensors), self.random.u8(..9) == 0));
        let (sensor, _) = draws.find(|&(sensor, may_open)| states[sensor] || may_open)?;
        states[sensor] ^= true;
        Some(Vector::Values(vec![(format_compact!("n{sensor}"), Some(states[sensor]))]).into())
    }
}
