//! Simulated worlds for tests and benchmarks. A seed fixes everything that happens in one.

mod dungeon;

pub use dungeon::Dungeon;
