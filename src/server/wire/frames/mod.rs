//! Projections and decisions, as they are asked for and answered, over HTTP and WebSocket alike.

mod decision;
mod projection;
mod steps;

pub use decision::{Decision, DecisionRequest};
pub use projection::{Projection, ProjectionQuery, ProjectionRequest};
pub use steps::{Atom, Named, Plain};
