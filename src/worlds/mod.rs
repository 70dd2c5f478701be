//! Simulated worlds for tests and benchmarks. A seed fixes everything that happens in one.

mod dungeon;
mod home;
mod noise;
mod robot;

pub use dungeon::Dungeon;
pub use home::Home;
pub use noise::Noise;
pub use robot::Robot;
