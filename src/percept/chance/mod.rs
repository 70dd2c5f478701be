//! The chance that some percept comes on a track in time.
//!
//! Nothing is learned for a question until it is asked. Then the journal's moments are labelled with what followed
//! them, and a forest is grown to tell them apart. Rollouts of the predictor are mixed in, the more so the fewer
//! precedents there are.

mod cases;
mod features;
mod forest;
mod last_seen;
mod model;
mod pattern;
mod rollout;
mod row;

pub use model::{Chance, ChanceModel};
pub use pattern::Pattern;
