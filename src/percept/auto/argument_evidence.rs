//! The evidence for the next argument of an atom.

use super::argument::Argument;
use super::profile::Profile;
use super::recency::count_class;
use crate::hash::{fold, key};
use crate::percept::family::family;

family! {
    /// The context of a count table.
    pub enum Count {
        Role => "what has filled this place",
        Prefix => "what has filled this place after the same arguments",
        Previous => "what followed this place's last filler",
        LastPercept => "what filled this place after such a last percept",
        SubjectPast => "what filled this place when the subject had the same past",
        SubjectLink => "what went with the subject's partner",
        Neighbour => "what followed the constant before it",
        TwoBack => "what came two percepts after the same constant",
    }
}

family! {
    /// The context of the pointers' hit rates.
    pub enum PointerRate {
        LastPredicate => "where this place was copied from after the last predicate",
        LastTwoPercepts => "where this place was copied from after two such percepts",
    }
}

family! {
    pub enum Cue {
        RoleAndRecency => "its last role and its recency",
        KindAndOpenRoles => "its kind and its roles in open intervals",
        LastTwoRoles => "its last two roles",
        Places => "the places that it has filled",
        LastAtom => "what it last went with",
    }
}

family! {
    pub enum Flag {
        New => "the rival is a name never seen",
        Other => "the rival is a name that is not at hand",
        Excluded => "the rival is ruled out or far behind",
        Rank => "its place among the track's recent constants",
        RoleHistory => "whether it has had this role before",
        Similarity => "its likeness to this place's last filler",
        Age => "how many steps ago the track had it",
        SharedLinks => "its links with the constant before it",
        /// These two have a case for each pointer, for the first argument and for later ones.
        SubjectPointer => "where it stands in the present",
        ObjectPointer => "where it stands in the present",
    }
}

/// How a candidate is used in the track's present.
#[derive(Clone, Copy, Default)]
pub struct PresentUse {
    /// A sketch of the roles that it has in open relations.
    pub open_roles: u16,
    /// Its place among the track's recent constants, from 1.
    pub rank: u8,
    /// Whether it continues the arguments so far along an open interval of this predicate.
    pub is_open: bool,
}

impl Count {
    /// None if it does not apply.
    #[inline(always)]
    pub fn context(self, argument: &Argument, subject: &Profile) -> Option<u64> {
        let (role, place, history) = (argument.role, argument.place() as u64, argument.state.history);
        let prefix = || fold(key!(role), argument.bound);
        match self {
            Self::Role => Some(key!(role)),
            Self::Prefix => (place > 0).then(prefix),
            Self::Previous => Some(key!(prefix(), argument.previous)),
            Self::LastPercept => Some(key!(role, history.last.predicate, history.last.last_arg())),
            Self::SubjectPast => (place > 0).then(|| fold(key!(role), &subject.atom_hashes)),
            Self::SubjectLink => (place > 0).then(|| key!(place, subject.links[0])),
            Self::Neighbour => Some(key!(place, argument.neighbour())),
            Self::TwoBack => Some(key!(place, history.before_last.last_arg())),
        }
    }
}

impl PointerRate {
    #[inline(always)]
    pub fn context(self, &Argument { state, role, bound, .. }: &Argument, subject: &Profile) -> u64 {
        let history = state.history;
        match self {
            Self::LastPredicate => {
                let subject_goes_on = bound.first().is_some_and(|subject| history.last.args.contains(subject));
                key!(role, history.last.predicate, subject.kind, subject_goes_on)
            }
            Self::LastTwoPercepts => key!(role, history.lifted[0], history.lifted[1]),
        }
    }
}

impl Cue {
    /// For a constant with this profile.
    #[inline(always)]
    pub fn context(self, &Argument { state, role, .. }: &Argument, profile: &Profile, present: PresentUse) -> u64 {
        let [last_role, role_before, _] = profile.roles;
        let role_after_last = key!(role, last_role);
        match self {
            Self::RoleAndRecency => key!(role_after_last, count_class(present.rank.into()) as u64),
            Self::KindAndOpenRoles => key!(role, u64::from(profile.kind) << 16 | u64::from(present.open_roles)),
            Self::LastTwoRoles => key!(role_after_last, state.history.last_predicate(), role_before),
            Self::Places => key!(role.unsigned(), profile.places),
            Self::LastAtom => key!(role, profile.atom_hashes[0]),
        }
    }

    /// For a candidate that stands for many constants. It has no profile, so its cues tell of the track.
    #[inline(always)]
    pub fn unnamed_context(self, argument: &Argument, subject: &Profile, candidate: u8) -> u64 {
        let history = argument.state.history;
        let context: u64 = match self {
            Self::RoleAndRecency => 0,
            Self::KindAndOpenRoles => subject.kind.into(),
            Self::LastTwoRoles => history.last.predicate.into(),
            Self::Places => history.pause.into(),
            Self::LastAtom => argument.previous_profile.uses.min(4).into(),
        };
        key!(argument.role, candidate, context)
    }
}
