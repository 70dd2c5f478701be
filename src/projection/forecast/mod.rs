//! Projecting frames. A projector for each band of steps guesses in several ways, which are called experts. They are
//! tested as outcomes come in, and blended by their errors.

mod band;
mod blend;
mod blend_table;
mod branches;
mod evaluation;
mod expert;
mod extrapolator;
mod forecaster;
mod losses;
mod margins;
mod projector;
mod recent_errors;

pub use band::LAST_STEP;
pub use extrapolator::Extrapolator;
pub use forecaster::{Forecaster, Horizon, PendingFrames};
