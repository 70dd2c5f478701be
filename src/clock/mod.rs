//! Time, as all learners take it. Nothing here reads the machine's clock.

mod settings;

pub use settings::{TimeSettings, Zone};
