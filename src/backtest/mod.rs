//! Replaying observations through the service's own [`Model`](crate::model::Model), to see how well it predicts each
//! from those before it.

mod baselines;
mod events;
mod frames;
mod mean;
mod noise;
mod plan;
mod ranked;
mod replay;
mod scoreboard;
mod whole_frames;

pub use plan::Plan;
pub use replay::{NothingToPredict, run};
pub use scoreboard::{Column, Row, Scoreboard};
