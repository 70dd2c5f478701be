//! Someone at home among motion and contact sensors. They keep to no schedule, and motion sensors chatter.

use crate::observation::{Observation, Vector};
use fastrand::Rng;

/// A sensor that an activity uses: with what probability, and from and until what shares of the activity's time.
type Use = (&'static str, f64, f64, f64);

/// Each activity's room sensor, its usual seconds, the usual seconds between movements, and what it uses.
const ACTIVITIES: [(&str, f64, f64, &[Use]); 6] = [
    ("bedroom", 20_000.0, 1_500.0, &[("bed", 1.0, 0.02, 0.97)]),
    ("kitchen", 1_800.0, 20.0, &[("fridge", 0.9, 0.1, 0.11), ("stove", 0.8, 0.3, 0.7), ("dishwasher", 0.6, 0.9, 0.93)]),
    ("toilet", 240.0, 15.0, &[("flush", 0.9, 0.5, 0.52), ("tap", 0.8, 0.7, 0.76)]),
    ("bathroom", 900.0, 25.0, &[("shower", 1.0, 0.2, 0.7), ("dryer", 0.7, 0.8, 0.86)]),
    ("lounge", 4_000.0, 120.0, &[("tv", 0.9, 0.02, 0.92), ("sofa", 0.8, 0.03, 0.9)]),
    ("study", 3_000.0, 60.0, &[("computer", 0.9, 0.02, 0.92)]),
];

/// A stretch of life at home.
pub struct Home {
    /// A vector for each change. A pet trips one sensor at random.
    pub vectors: Vec<Observation>,
    /// The time of the first change of each activity.
    pub beginnings: Vec<f64>,
}

impl Home {
    /// So many activities, one after another.
    pub fn new(seed: u64, activities: usize) -> Self {
        let mut random = Rng::with_seed(seed);
        let (mut spells, mut beginnings, mut now, mut kind) = (Vec::new(), Vec::new(), 1.0, 0);
        for _ in 0..activities {
            kind = (kind + random.usize(1..ACTIVITIES.len())) % ACTIVITIES.len();
            let (room, usual, stillness, uses) = ACTIVITIES[kind];
            let (start, seconds) = (now, usual * (0.6 + 0.8 * random.f64()));
            beginnings.push(start);
            for &(sensor, _, from, until) in Vec::from_iter(uses.iter().filter(|used| random.f64() < used.1)) {
                let start = start + seconds * 0.1 * (1.0 - until) * random.f64();
                spells.push((sensor, start + seconds * from, start + seconds * until));
            }
            while now < start + seconds {
                let end = now + 2.0 + 6.0 * random.f64();
                spells.push((room, now, end));
                now = end + 1.0 + 2.0 * stillness * random.f64();
            }
        }
        let outings = (0..activities).map(|outing| (outing as f64 + 0.9 * random.f64()) * now / activities as f64);
        spells.extend(Vec::from_iter(outings.map(|start| ("cat flap", start, start + 3.0))));
        let mut changes: Vec<_> =
            spells.iter().flat_map(|&(sensor, start, end)| [(start, sensor, true), (end, sensor, false)]).collect();
        changes.sort_by(|a, b| a.0.total_cmp(&b.0));
        let report = |(time, sensor, is_on): (f64, &str, bool)| Observation {
            time: Some(time),
            ..Vector::Values(vec![(sensor.into(), Some(is_on))]).into()
        };
        let vectors = std::iter::once(Vector::On(Vec::new()).into()).chain(changes.into_iter().map(report)).collect();
        Self { vectors, beginnings }
    }
}
