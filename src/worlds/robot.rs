//! Cohen's robot, which finds an object, drives up to it, pushes until it stalls, and backs away.

use crate::observation::{Name, Observation, Vector};
use fastrand::Rng;
use std::collections::VecDeque;
use std::ops::RangeInclusive;

/// An endless stream of the robot's nine sensors, with a vector for every tick. A sensor may report a tick late, and
/// the sonar loses the object now and then.
pub struct Robot {
    random: Rng,
    tick: u64,
    /// What is truly so at each tick to come.
    plan: VecDeque<Vec<&'static str>>,
    /// What was truly so at the last tick.
    before: Vec<&'static str>,
}

const SENSORS: [&str; 9] =
    ["backward", "forward", "near", "push", "rotate-left", "rotate-right", "stall", "stop", "touch"];

impl Robot {
    /// The robot of this seed, before its first trial.
    pub fn new(seed: u64) -> Self {
        Self { random: Rng::with_seed(seed), tick: 0, plan: VecDeque::new(), before: Vec::new() }
    }

    fn plan_trial(&mut self) {
        self.hold(&["stop"], 15..=30);
        for _ in 0..self.random.u8(1..=3) {
            let turn = self.turn();
            self.hold(&[turn], 12..=35);
        }
        self.hold(&["forward"], 30..=80);
        if self.random.bool() {
            let turn = self.turn();
            self.hold(&["forward", turn], 8..=16);
        }
        self.hold(&["forward"], 40..=80);
        self.hold(&["forward", "near"], 7..=10);
        self.hold(&["stop", "near"], 10..=16);
        self.hold(&["forward", "near"], 30..=60);
        self.hold(&["stop", "near", "touch"], 8..=15);
        for shove in 0..self.random.u8(1..=3) {
            if shove > 0 {
                self.hold(&["near", "touch"], 5..=7);
            }
            self.hold(&["forward", "push", "near", "touch"], 8..=12);
            let sonar = if self.random.u8(..4) == 0 { &[][..] } else { &["near"] };
            self.hold(&[&["forward", "push", "touch"], sonar].concat(), 5..=7);
            self.hold(&["forward", "push", "near", "touch"], 10..=25);
        }
        self.hold(&["backward", "stall", "near"], 7..=9);
        self.hold(&["backward", "stall"], 9..=21);
    }

    fn hold(&mut self, sensors: &[&'static str], ticks: RangeInclusive<usize>) {
        self.plan.extend(std::iter::repeat_n(sensors.to_vec(), self.random.usize(ticks)));
    }

    fn turn(&mut self) -> &'static str {
        if self.random.bool() { "rotate-left" } else { "rotate-right" }
    }
}

impl Iterator for Robot {
    type Item = Observation;

    fn next(&mut self) -> Option<Observation> {
        if self.plan.is_empty() {
            self.plan_trial();
        }
        let now = self.plan.pop_front()?;
        let reads_on = |sensor: &&str| if self.random.bool() { &self.before } else { &now }.contains(sensor);
        let on = SENSORS.into_iter().filter(reads_on).map(Name::from).collect();
        self.before = now;
        self.tick += 1;
        Some(Observation { time: Some(self.tick as f64), ..Vector::On(on).into() })
    }
}
