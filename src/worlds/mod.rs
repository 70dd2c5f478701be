//! Simulated worlds for tests and benchmarks. A seed fixes everything that happens in one.

mod duel;
mod dungeon;
mod home;
mod noise;
mod orbits;
mod robot;

pub use duel::{Duel, Game, Sight, Stroke};
pub use dungeon::Dungeon;
pub use home::Home;
pub use noise::Noise;
pub use orbits::Orbits;
pub use robot::Robot;
