//! Learning composite fluents and episodes from on/off sensors, after Cohen's fluent learning.
//!
//! A [`Learner`] is a plain state machine, and its caller keeps a [`Track`] for each ongoing sequence. All its work is
//! done on changes, so sending every tick teaches the same as sending only those that differ.

mod baseline;
mod boundaries;
mod candidates;
mod catalog;
mod change_log;
mod contingency;
mod discovery;
mod episodes;
mod evidence;
mod findings;
mod learner;
mod limits;
mod matching;
mod occurrences;
mod pair_test;
mod rates;
mod relation;
mod report;
mod retention;
mod review;
mod sensor_states;
mod settings;
mod slack;
#[cfg(test)]
mod tests;
mod track;
mod under_way;
mod variant;

pub use candidates::Candidate;
pub use change_log::SensorForecast;
pub use contingency::{Contingency, Edges};
pub use episodes::{Episode, Segmentation, UnknownFluent};
pub use findings::{Findings, News};
pub use learner::{Learner, VectorInput};
pub use report::Description;
pub use sensor_states::Transition;
pub use settings::{Acceptance, VectorLimits, VectorSettings};
pub use track::Track;
pub use under_way::UnderWay;
