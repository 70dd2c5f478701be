//! The weights that a stream starts from. They are fitted on made-up logs, so that they say only what holds of logs in
//! general. After changing the evidence, run `UPDATE_PRIORS=1 cargo test --lib priors`.

#[cfg(test)]
mod fitting;
#[cfg(test)]
mod logs;

use super::mixer::CASES;

/// In hundredths: a row for each source, with four weights for each degree of trust, and then a row for each flag.
pub type Priors = [[i16; CASES]];

pub const PREDICATES: &Priors = &include!("predicates.txt");
pub const ARGUMENTS: &Priors = &include!("arguments.txt");

pub fn weights(rows: &Priors) -> impl Iterator<Item = f32> {
    rows.as_flattened().iter().map(|&hundredths| f32::from(hundredths) / 100.0)
}
