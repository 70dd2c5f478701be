//! Everything that a choice is scored by: a track, real or simulated, among its stream's names.

use super::history::History;
use super::profile::{Profile, Profiles, SimulatedProfiles};
use crate::percept::present::Present;
use crate::percept::symbol::Symbol;
use crate::percept::vocabulary::Vocabulary;

#[derive(Clone, Copy)]
pub struct State<'a> {
    pub vocabulary: &'a Vocabulary,
    pub profiles: &'a Profiles,
    /// Profiles as they would be after the simulated part of the track.
    pub simulated: &'a SimulatedProfiles,
    /// The opening predicates last used on any track, newest first.
    pub openers: &'a [Symbol],
    /// Whether any track of the stream has come to an end.
    pub tracks_end: bool,
    pub present: &'a Present,
    pub history: &'a History,
}

impl<'a> State<'a> {
    #[inline]
    pub fn profile(&self, constant: Symbol) -> &'a Profile {
        self.simulated.get(constant).unwrap_or_else(|| self.profiles.get(constant))
    }
}
