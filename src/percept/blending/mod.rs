//! Single-scope blending: find the past situation that has most in common with the present, map its constants to the
//! present's, and carry over what followed it.

mod concept;
mod index;
mod mapping;
mod retrieval;
mod search;
mod structural;
#[cfg(test)]
mod tests;

pub use index::{Index, Sketch};
pub use retrieval::{MappedFollower, Precedent, Retrieval};
