//! Choosing controls: generate actions, project each, evaluate where it leads, and look further while there is time.

mod actions;
mod basis;
mod dynamics;
mod endings;
mod experience;
mod generators;
mod goal;
mod planner;
mod predictability;
mod relevance;
mod search;
mod transition;
mod values;

pub use actions::Options;
pub use experience::{Experience, RecentTransitions};
pub use goal::Target;
pub use planner::{Candidate, Decision, Planner, Request};
pub use search::MOST_STEPS;
