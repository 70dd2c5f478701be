//! Goodman's orbits: a body starts from a random place with a fixed velocity, and goes once around a mass.

use crate::observation::{End, Frame, Observation};
use compact_str::format_compact;
use fastrand::Rng;
use std::f64::consts::TAU;

/// The paper gives no constants. These make an orbit last about as long as its 44.75 steps.
const SPEED: f64 = 0.7;
const STEP: f64 = 0.078;
const SUBSTEPS: usize = 200;

/// An endless run of orbits. Each is a track of frames with `x` and `y`, one second apart.
pub struct Orbits {
    random: Rng,
    count: usize,
}

impl Orbits {
    /// The orbits of this seed.
    pub fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), count: 0 }
    }
}

impl Iterator for Orbits {
    type Item = Vec<Observation>;

    fn next(&mut self) -> Option<Vec<Observation>> {
        let mut place = [0.8 + 0.4 * self.random.f64(), 0.4 * self.random.f64() - 0.2];
        let mut velocity = [0.0, SPEED];
        let semi_major_axis = (2.0 / place[0].hypot(place[1]) - SPEED * SPEED).recip();
        let steps = (TAU * semi_major_axis.powf(1.5) / STEP).ceil() as usize;
        let track = format_compact!("orbit-{}", self.count);
        self.count += 1;
        let frame = |step: usize| {
            let frame = Frame::of([("x", place[0]), ("y", place[1])]);
            (0..SUBSTEPS).for_each(|_| leapfrog(&mut place, &mut velocity, STEP / SUBSTEPS as f64));
            let end = (step + 1 == steps).then_some(End::Cut);
            Observation { time: Some(step as f64), track: track.clone(), end, ..frame.into() }
        };
        Some((0..steps).map(frame).collect())
    }
}

fn leapfrog(place: &mut [f64; 2], velocity: &mut [f64; 2], time: f64) {
    let halfway = [0, 1].map(|axis| place[axis] + velocity[axis] * time / 2.0);
    let pull = halfway[0].hypot(halfway[1]).powi(-3);
    *velocity = [0, 1].map(|axis| velocity[axis] - halfway[axis] * pull * time);
    *place = [0, 1].map(|axis| halfway[axis] + velocity[axis] * time / 2.0);
}
