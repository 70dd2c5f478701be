//! Predicates and constants as numbers, and the hashing of contexts made from them.

use crate::hash::{fold, mix};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

const SIGN_BITS: u32 = 2;
const SLOT_BITS: u32 = 20;

/// An interned predicate or constant: from the top, a generation, a slot and a sign.
///
/// A slot is reused once its name is forgotten. The generation keeps the new name from inheriting what was
/// learned about the old one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Symbol(u32);

/// Whether a predicate is a point or one end of an interval. Constants are points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Point,
    Open,
    Close,
}

impl Symbol {
    /// An empty place.
    pub const NONE: Self = Self::first_in(0);
    /// Stands for any name that has never been seen.
    pub const NEW: Self = Self::first_in(1);
    /// Stands for any known name that is not a candidate.
    pub const OTHER: Self = Self::first_in(2);
    /// The predicate that follows the last percept of a track.
    pub const END: Self = Self::first_in(3);
    /// The slots that the symbols above take.
    pub const RESERVED_SLOTS: usize = 4;
    /// One more than the largest [`Symbol::index`].
    pub const INDICES: usize = 1 << (SLOT_BITS + SIGN_BITS);

    pub const fn first_in(slot: usize) -> Self {
        Self((slot as u32) << SIGN_BITS)
    }

    pub fn next_generation(self) -> Self {
        Self(self.0.wrapping_add(Self::INDICES as u32))
    }

    /// A number that no two known symbols share.
    pub fn index(self) -> usize {
        self.0 as usize % Self::INDICES
    }

    pub fn slot(self) -> usize {
        self.index() >> SIGN_BITS
    }

    /// Its place in a set of 64 bits, which it shares with its opposite and, among many names, with others.
    pub fn bit(self) -> u64 {
        1 << (self.slot() % 64)
    }

    pub fn is_name(self) -> bool {
        self.slot() >= Self::RESERVED_SLOTS
    }

    pub fn sign(self) -> Sign {
        match self.0 & 3 {
            0 => Sign::Point,
            1 => Sign::Open,
            _ => Sign::Close,
        }
    }

    pub fn with_sign(self, sign: Sign) -> Self {
        Self(self.family().0 | sign as u32)
    }

    /// What `P+` and `P-` have in common.
    pub fn family(self) -> Self {
        Self(self.0 & !3)
    }

    /// `P-` for `P+` and the reverse. A point is its own opposite.
    pub fn opposite(self) -> Self {
        Self(self.family().0 | (self.0 & 1) << 1 | (self.0 & 2) >> 1)
    }
}

impl From<Symbol> for u64 {
    fn from(symbol: Symbol) -> Self {
        symbol.0.into()
    }
}

/// A percept in symbols. The default one stands for no percept.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Atom {
    pub predicate: Symbol,
    pub args: SmallVec<[Symbol; 4]>,
}

// Copying the arguments as a slice is several times faster than the derived clone.
impl Clone for Atom {
    fn clone(&self) -> Self {
        Self::new(self.predicate, &self.args)
    }
}

impl Atom {
    pub fn new(predicate: Symbol, args: &[Symbol]) -> Self {
        Self { predicate, args: SmallVec::from_slice(args) }
    }

    pub fn arg(&self, place: usize) -> Symbol {
        self.args.get(place).copied().unwrap_or_default()
    }

    pub fn last_arg(&self) -> Symbol {
        self.args.last().copied().unwrap_or_default()
    }

    /// The predicate, then each argument: the order in which they are predicted.
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        std::iter::once(self.predicate).chain(self.args.iter().copied())
    }

    /// Whether all of it is names, and nothing stands for a new one or for the end of the track.
    pub fn is_named(&self) -> bool {
        self.symbols().all(Symbol::is_name)
    }

    /// The interval that it opens or closes; none for a point.
    pub fn interval(&self) -> Option<Self> {
        (self.predicate.sign() != Sign::Point).then(|| Self::new(self.predicate.with_sign(Sign::Open), &self.args))
    }

    pub fn opposite(&self) -> Self {
        Self::new(self.predicate.opposite(), &self.args)
    }

    pub fn hash(&self) -> u64 {
        fold(mix(0, self.predicate), &self.args)
    }
}
