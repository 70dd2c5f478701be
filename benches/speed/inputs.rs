//! The streams that are timed. No learner was tuned on their seed.

use crate::harness::{Service, to_json};
use portent::model::{Model, Settings};
use portent::observation::{Frame, Name, Observation, Percept};
use portent::worlds::{Duel, Dungeon, Noise, Orbits, Robot};
use serde_json::{Value, json};

pub const SEED: u64 = 311;
/// How many records go into one request.
pub const BATCH: usize = 1_000;

pub type Records = Box<dyn Iterator<Item = Observation>>;

pub struct Input {
    pub name: &'static str,
    pub route: &'static str,
    /// It is also timed at ten and a hundred times this.
    pub small: usize,
    pub make: fn() -> Records,
    pub settings: Value,
}

impl Input {
    pub fn named(name: &str) -> Self {
        all().into_iter().find(|input| input.name == name).expect("there is such an input")
    }

    pub fn sizes(&self) -> [usize; 3] {
        [1, 10, 100].map(|times| times * self.small)
    }

    pub fn model(&self) -> Model {
        Model::new(&Settings::default().merged(self.settings.as_object().unwrap()).unwrap())
    }

    pub fn post(&self, service: &Service, stream: &str, batches: &[String]) {
        batches.iter().for_each(|batch| _ = service.post(&format!("{stream}/{}", self.route), batch));
    }
}

pub fn batches(records: &[Observation]) -> Vec<String> {
    records.chunks(BATCH).map(|batch| to_json(batch).to_string()).collect()
}

pub fn all() -> Vec<Input> {
    let input = |name, route, small, make| Input { name, route, small, make, settings: json!({}) };
    let watching = |name, watch: Value| Input {
        settings: json!({"watches": {"watch": watch}}),
        ..input(name, "percepts", 1_000, dungeon)
    };
    vec![
        input("dungeon", "percepts", 2_500, dungeon),
        watching("dungeon, rarity watch", json!({"rarity_below": 0.005})),
        watching("dungeon, chance watch", json!({"atom": "(die ?)", "within": 5, "above": 0.5})),
        input("20 symbols", "percepts", 2_500, || chain(20, 0, 1)),
        input("5,000 predicates", "percepts", 2_500, || chain(5_000, 1, 1)),
        input("12 arguments", "percepts", 1_000, || chain(20, 12, 1)),
        input("20,000 tracks", "percepts", 2_500, || chain(20, 2, 20_000)),
        input("robot", "vectors", 2_500, || Box::new(Robot::new(SEED))),
        input("100 sensors", "vectors", 1_000, || Box::new(Noise::new(SEED, 100))),
        input("1,000 sensors", "vectors", 1_000, || Box::new(Noise::new(SEED, 1_000))),
        input("orbits", "frames", 1_000, || Box::new(Orbits::new(SEED).flatten())),
        input("8 features", "frames", 300, || springs(8)),
        input("200 features", "frames", 20, || springs(200)),
        input("duels", "frames", 200, duels),
    ]
}

pub fn dungeon() -> Records {
    Box::new(Dungeon::new(SEED))
}

/// On each track, a predicate follows from the last four times in five. Half of the arguments stay as they were.
fn chain(predicates: usize, arity: usize, tracks: usize) -> Records {
    let (mut random, mut states) = (fastrand::Rng::with_seed(SEED), vec![(0, vec![Name::from("c"); arity]); tracks]);
    Box::new(std::iter::repeat_with(move || {
        let track = random.usize(..tracks);
        let (predicate, args) = &mut states[track];
        *predicate = if random.u8(..5) > 0 { (*predicate * 7 + 3) % predicates } else { random.usize(..predicates) };
        args.iter_mut().skip(1).step_by(2).for_each(|arg| *arg = format!("c{}", random.u16(..500)).into());
        let percept = Percept { predicate: format!("p{predicate}").into(), args: args.clone() };
        Observation { track: track.to_string().into(), ..percept.into() }
    }))
}

/// A ring of masses, each pulled toward its place and by a neighbour, and jostled.
pub fn springs(count: usize) -> Records {
    let (mut random, mut masses) = (fastrand::Rng::with_seed(SEED), vec![[0.0; 2]; count]);
    let names = Vec::from_iter((0..count).map(|at| format!("x{at}")));
    Box::new(std::iter::repeat_with(move || {
        for at in 0..count {
            let ([place, speed], [neighbour, _]) = (masses[at], masses[(at + 1) % count]);
            let speed = 0.95 * speed - 0.05 * (2 + at % 5) as f64 * place + 0.01 * neighbour + 0.1 * random.f64();
            masses[at] = [place + speed, speed];
        }
        Frame::of(names.iter().zip(&masses).map(|(name, [place, _])| (name.as_str(), *place))).into()
    }))
}

/// Frames with controls and rewards.
fn duels() -> Records {
    let mut duel = Duel::new(SEED);
    Box::new(std::iter::repeat_with(move || duel.watch().frames).flatten())
}
