//! How each constant has been used. This, and never its spelling, is all that the predictor knows of it.

use super::recency::{move_to_front, push_front};
use crate::hash::{key, mix};
use crate::percept::symbol::{Atom, Sign, Symbol};
use serde::{Deserialize, Serialize};

/// A hash of a predicate and an argument place, with the predicate's sign in its lowest bits.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Role(u32);

impl Role {
    pub fn new(predicate: Symbol, place: usize) -> Self {
        Self(key!(predicate.family(), place as u64) as u32 & !3 | predicate.sign() as u32)
    }

    /// The same for `P+` and `P-`.
    pub fn unsigned(self) -> Self {
        Self(self.0 & !3)
    }

    /// Its bit in [`Profile::places`].
    pub fn bit(self) -> u64 {
        1 << (self.0 >> 26)
    }
}

impl From<Role> for u64 {
    fn from(role: Role) -> Self {
        role.0.into()
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Profile {
    symbol: Symbol,
    pub uses: u32,
    /// The step of that track at its last use.
    pub step: u32,
    /// The track of its last use.
    pub track: u32,
    /// The unsigned role of the last one-place interval opened on it, such as `(fox+ x)`; else its first role.
    pub kind: Role,
    pub kind_has_one_place: bool,
    /// A sketch of all the roles that it has had.
    pub places: u64,
    /// Newest first, like the lists below.
    pub roles: [Role; 3],
    /// Hashes of its last atoms, with itself left out.
    pub atom_hashes: [u32; 2],
    /// The constants that it last shared an atom with.
    pub links: [Symbol; 3],
}

/// A step of one track.
#[derive(Clone, Copy)]
pub struct TrackStep {
    track: u32,
    step: u32,
}

impl TrackStep {
    /// Only differences between steps count, so they may wrap.
    pub fn new(track: u32, step: u64) -> Self {
        Self { track, step: step as u32 }
    }
}

impl Profile {
    /// Takes in that the constant stood at `place` of `atom`.
    fn note(&mut self, atom: &Atom, place: usize, TrackStep { track, step }: TrackStep) {
        let (role, symbol) = (Role::new(atom.predicate, place), atom.args[place]);
        if self.symbol != symbol {
            *self = Self { symbol, ..Self::default() };
        }
        let has_one_place = atom.args.len() == 1;
        if self.uses == 0 || has_one_place && atom.predicate.sign() == Sign::Open {
            (self.kind, self.kind_has_one_place) = (role.unsigned(), has_one_place);
        }
        let mut hash = key!(role);
        for &other in atom.args.iter().filter(|&&other| other != symbol) {
            hash = mix(hash, other);
            move_to_front(&mut self.links, other);
        }
        push_front(&mut self.atom_hashes, hash as u32);
        push_front(&mut self.roles, role);
        self.uses = self.uses.saturating_add(1);
        (self.track, self.step) = (track, step);
        self.places |= role.bit();
    }
}

/// The profiles of a stream's constants, by slot.
#[derive(Default, Serialize, Deserialize)]
pub struct Profiles {
    slots: Vec<Profile>,
    #[serde(skip)]
    blank: Profile,
}

impl Profiles {
    /// A blank profile for a constant that is new or forgotten.
    #[inline]
    pub fn get(&self, symbol: Symbol) -> &Profile {
        self.slots.get(symbol.slot()).filter(|profile| profile.symbol == symbol).unwrap_or(&self.blank)
    }

    pub fn note(&mut self, atom: &Atom, at: TrackStep) {
        for (place, symbol) in atom.args.iter().enumerate() {
            if self.slots.len() <= symbol.slot() {
                self.slots.resize(symbol.slot() + 1, Profile::default());
            }
            self.slots[symbol.slot()].note(atom, place, at);
        }
    }

    pub fn drop_forgotten(&mut self, is_known: impl Fn(Symbol) -> bool) {
        for profile in &mut self.slots {
            profile.links = profile.links.map(|link| if is_known(link) { link } else { Symbol::NONE });
        }
    }
}

/// The profiles that the simulated steps of a track have changed.
#[derive(Clone, Default)]
pub struct SimulatedProfiles(Vec<Profile>);

impl SimulatedProfiles {
    #[inline]
    pub fn get(&self, constant: Symbol) -> Option<&Profile> {
        self.0.iter().find(|profile| profile.symbol == constant)
    }

    pub fn note(&mut self, atom: &Atom, at: TrackStep, real: &Profiles) {
        for (place, &constant) in atom.args.iter().enumerate() {
            let index = self.0.iter().position(|profile| profile.symbol == constant).unwrap_or_else(|| {
                self.0.push(*real.get(constant));
                self.0.len() - 1
            });
            self.0[index].note(atom, place, at);
        }
    }
}
