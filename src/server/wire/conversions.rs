//! Small conversions that many replies need.

use crate::observation::Name;

/// The default track is null on the wire.
pub fn track_name(track: Name) -> Option<Name> {
    Some(track).filter(|track| !track.is_empty())
}

pub fn convert<A, B: From<A>>(items: impl IntoIterator<Item = A>) -> Vec<B> {
    items.into_iter().map(B::from).collect()
}
