//! Someone at home among motion and contact sensors. They keep to no schedule, and motion sensors switch often.

use crate::observation::{Observation, Vector};
use fastrand::Rng;
use std::ops::Range;

const ACTIVITIES: [Activity; 6] = [
    Activity { room: "bedroom", seconds: 20_000.0, stillness: 1_500.0, uses: &[Use::new("bed", 1.0, 0.02..0.97)] },
    Activity {
        room: "kitchen",
        seconds: 1_800.0,
        stillness: 20.0,
        uses: &[
            Use::new("fridge", 0.9, 0.1..0.11),
            Use::new("stove", 0.8, 0.3..0.7),
            Use::new("dishwasher", 0.6, 0.9..0.93),
        ],
    },
    Activity {
        room: "toilet",
        seconds: 240.0,
        stillness: 15.0,
        uses: &[Use::new("flush", 0.9, 0.5..0.52), Use::new("tap", 0.8, 0.7..0.76)],
    },
    Activity {
        room: "bathroom",
        seconds: 900.0,
        stillness: 25.0,
        uses: &[Use::new("shower", 1.0, 0.2..0.7), Use::new("dryer", 0.7, 0.8..0.86)],
    },
    Activity {
        room: "lounge",
        seconds: 4_000.0,
        stillness: 120.0,
        uses: &[Use::new("tv", 0.9, 0.02..0.92), Use::new("sofa", 0.8, 0.03..0.9)],
    },
    Activity { room: "study", seconds: 3_000.0, stillness: 60.0, uses: &[Use::new("computer", 0.9, 0.02..0.92)] },
];

struct Activity {
    /// Its motion sensor.
    room: &'static str,
    /// How long it usually takes.
    seconds: f64,
    /// The usual seconds between movements.
    stillness: f64,
    uses: &'static [Use],
}

/// A sensor that an activity may turn on.
struct Use {
    sensor: &'static str,
    probability: f64,
    /// In shares of the activity's time.
    during: Range<f64>,
}

impl Use {
    const fn new(sensor: &'static str, probability: f64, during: Range<f64>) -> Self {
        Self { sensor, probability, during }
    }
}

/// A period of life at home.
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
        let (mut intervals, mut beginnings, mut now, mut kind) = (Vec::new(), Vec::new(), 1.0, 0);
        for _ in 0..activities {
            kind = (kind + random.usize(1..ACTIVITIES.len())) % ACTIVITIES.len();
            let Activity { room, seconds: usual, stillness, uses } = ACTIVITIES[kind];
            let (start, seconds) = (now, usual * (0.6 + 0.8 * random.f64()));
            beginnings.push(start);
            for &Use { sensor, during: Range { start: from, end: until }, .. } in
                Vec::from_iter(uses.iter().filter(|used| random.f64() < used.probability))
            {
                let start = start + seconds * 0.1 * (1.0 - until) * random.f64();
                intervals.push((sensor, start + seconds * from, start + seconds * until));
            }
            while now < start + seconds {
                let end = now + 2.0 + 6.0 * random.f64();
                intervals.push((room, now, end));
                now = end + 1.0 + 2.0 * stillness * random.f64();
            }
        }
        let outings = (0..activities).map(|outing| (outing as f64 + 0.9 * random.f64()) * now / activities as f64);
        intervals.extend(Vec::from_iter(outings.map(|start| ("cat flap", start, start + 3.0))));
        let mut changes: Vec<_> =
            intervals.iter().flat_map(|&(sensor, start, end)| [(start, sensor, true), (end, sensor, false)]).collect();
        changes.sort_by(|(a, ..), (b, ..)| a.total_cmp(b));
        let report = |(time, sensor, is_on): (f64, &str, bool)| Observation {
            time: Some(time),
            ..Vector::Values(vec![(sensor.into(), Some(is_on))]).into()
        };
        let vectors = std::iter::once(Vector::On(Vec::new()).into()).chain(changes.into_iter().map(report)).collect();
        Self { vectors, beginnings }
    }
}
