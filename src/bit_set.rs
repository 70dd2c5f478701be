//! Small sets kept as the bits of a number.

/// The places of the bits that are set, from the lowest.
#[inline]
pub fn members(set: impl Into<u128>) -> impl Iterator<Item = usize> {
    let mut rest = set.into();
    std::iter::from_fn(move || {
        let place = (rest != 0).then(|| rest.trailing_zeros() as usize);
        rest &= rest.wrapping_sub(1);
        place
    })
}
