//! Hashing the contexts that learners look things up by. Snapshots hold these hashes, so the function is ours and the
//! same on every machine. Names that clients choose never go through it.

/// Adds a value to a hash.
#[inline]
pub fn mix(hash: u64, value: impl Into<u64>) -> u64 {
    let product = u128::from(hash ^ value.into() ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

#[inline]
pub fn fold<T: Copy + Into<u64>>(hash: u64, values: &[T]) -> u64 {
    values.iter().fold(hash, |hash, &value| mix(hash, value))
}

/// Hashes a list of symbols, small numbers and other hashes into one context.
macro_rules! key {
    ($($part:expr),*) => {{
        let hash = 0;
        $(let hash = $crate::hash::mix(hash, $part);)*
        hash
    }};
}
pub(crate) use key;
