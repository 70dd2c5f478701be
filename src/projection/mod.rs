//! Learning from frames of numbers and categories, projecting them and choosing controls, after Goodman's projective
//! visualization.
//!
//! A [`Learner`] is a plain state machine: it reads no clock and no unseeded randomness, so the same frames always
//! give the same answers. Its caller keeps a [`Track`] for each ongoing sequence.

mod answer;
mod column;
mod control_values;
mod decision;
mod feature;
mod forecast;
mod label;
mod layout;
mod learner;
mod question;
mod recent_frames;
mod settings;
mod slots;
mod step_reader;
mod term;
#[cfg(test)]
mod tests;
mod window;

pub use answer::{Alternative, Estimate, Precedent, Projection, Step};
pub use decision::{Candidate, Decision, Options, Request, Target};
pub use learner::{FrameInput, Learner, Track};
pub use question::{Extent, MAX_STEPS, Method, Question, QuestionError};
pub use settings::{FeatureSettings, FrameLimits, FrameSettings, Kind, ProjectorKind, Proposition};
