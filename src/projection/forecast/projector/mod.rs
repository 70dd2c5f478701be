//! A case projector: from the present it guesses every feature's changes over one band of steps, in several ways.

mod band_projector;
mod cases;
mod changes;
mod indexes;
mod linear;
mod precedents;
mod rebuild;
mod surface;
mod target;

pub use band_projector::Projector;
pub use cases::{Case, Cases, Source};
pub use changes::Changes;
pub use precedents::Found;
pub use target::GROUP;
