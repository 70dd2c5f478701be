//! Where a prediction ranked what really came.

/// How many guesses a prediction has.
pub const RANKS: usize = 5;

/// How one observation was predicted.
pub struct Ranked {
    /// Its number in its batch, from 1.
    pub seq: usize,
    /// None if it was not among the guesses.
    pub rank: Option<usize>,
    pub is_unmatched: bool,
}

impl Ranked {
    pub fn is_hit(&self) -> bool {
        self.rank == Some(1)
    }
}
