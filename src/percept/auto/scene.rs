//! Everything that a choice is weighed against: a track, real or imagined, among its stream's names.

use super::profile::{Profile, Profiles};
use super::trail::Trail;
use crate::percept::present::Present;
use crate::percept::symbol::Symbol;
use crate::percept::vocabulary::Vocabulary;

#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub vocabulary: &'a Vocabulary,
    pub profiles: &'a Profiles,
    /// Profiles as they would be after the imagined part of the track.
    pub imagined: &'a [(Symbol, Profile)],
    /// The opening predicates last used on any track, newest first.
    pub openers: &'a [Symbol],
    /// Whether any track of the stream has come to an end.
    pub tracks_end: bool,
    pub present: &'a Present,
    pub trail: &'a Trail,
}

impl<'a> Scene<'a> {
    #[inline]
    pub fn profile(&self, constant: Symbol) -> &'a Profile {
        let imagined = self.imagined.iter().find(|(symbol, _)| *symbol == constant);
        imagined.map_or_else(|| self.profiles.get(constant), |(_, profile)| profile)
    }
}
