//! The nine predictors of Tan and Darken. A stream has the tables of the one that it uses, and of no other.

mod atom_map;
mod bayes;
mod markov;
mod predictor;

pub use predictor::{Paper, Query, occasions};
