//! The shapes that more than one reply or message has.

mod conversions;
mod fluents;
mod frames;
mod liveness;
mod page;
mod receipt;
mod record;

pub use conversions::{convert, track_name};
pub use fluents::{Episode, Fluent, UnderWay};
pub use frames::{Atom, Decision, DecisionRequest, Named, Plain, Projection, ProjectionQuery, ProjectionRequest};
pub use liveness::Liveness;
pub use page::{Item, page};
pub use receipt::{Omissions, Prediction, Receipt, Scored};
pub use record::Record;
