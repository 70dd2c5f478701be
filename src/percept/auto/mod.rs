//! The default predictor. An atom is a chain of choices: its predicate, then each argument, as a pointer into the
//! present or a remembered constant. Each choice mixes many small tables with weights learned online.

mod argument;
mod argument_evidence;
mod argument_scoring;
mod calibration;
mod choice;
mod choice_model;
mod counts;
mod evidence;
mod facts;
mod guesses;
mod history;
mod hit_rates;
mod marginals;
mod mixer;
mod predicate_evidence;
mod predicate_scoring;
mod predictor;
mod priors;
mod profile;
mod reasons;
mod recency;
mod score_builder;
mod search;
mod state;
mod streak;
mod weight;

pub use history::History;
pub use predictor::{Auto, TrackView};
pub use profile::SimulatedProfiles;
