//! Percepts to atoms and back.

use super::lexicon::Lexicon;
use super::symbol::{Atom, Sign, Symbol};
use crate::observation::{MAX_ARITY, Name, Percept};
use serde::{Deserialize, Serialize};

/// Set in the tag of an interval's predicate, above the bits of its arity.
const INTERVAL: u8 = 0x80;

/// The names that a stream knows.
#[derive(Default, Serialize, Deserialize)]
pub struct Vocabulary {
    pub predicates: Lexicon,
    pub constants: Lexicon,
}

/// An atom that has just come, and which of its names are new.
pub struct InternedAtom {
    pub atom: Atom,
    /// One bit for each of [`Atom::symbols`] whose name had never been seen.
    new_names: u64,
}

impl InternedAtom {
    pub fn end() -> Self {
        Self { atom: Atom::new(Symbol::END, &[]), new_names: 0 }
    }

    /// The atoms that come together.
    pub fn atoms(atoms: &[Self]) -> Vec<Atom> {
        atoms.iter().map(|interned| interned.atom.clone()).collect()
    }

    pub fn is_novel(&self) -> bool {
        self.new_names != 0
    }

    /// Whether the symbol at this depth of the atom is new: 0 is the predicate, 1 the first argument.
    pub fn is_new(&self, depth: usize) -> bool {
        self.new_names >> depth & 1 == 1
    }
}

impl Vocabulary {
    pub fn intern(&mut self, percept: &Percept, learns: bool) -> InternedAtom {
        assert!(percept.args.len() <= MAX_ARITY, "a percept has too many arguments");
        let (stem, tag, sign) = spelling(percept);
        let (family, is_new) = self.predicates.intern(stem, tag, learns);
        let mut interned = InternedAtom { atom: Atom::new(family.with_sign(sign), &[]), new_names: is_new.into() };
        for (place, name) in percept.args.iter().enumerate() {
            let (constant, is_new) = self.constants.intern(name, 0, learns);
            let is_repeated_new = || interned.atom.args.iter().position(|&arg| arg == constant);
            let is_new = is_new || is_repeated_new().is_some_and(|first| interned.is_new(first + 1));
            interned.atom.args.push(constant);
            interned.new_names |= u64::from(is_new) << (place + 1);
        }
        interned
    }

    /// None if the percept has a name that is not known.
    pub fn find(&self, percept: &Percept) -> Option<Atom> {
        let args = percept.args.iter().map(|name| self.constants.find(name, 0)).collect::<Option<_>>()?;
        Some(Atom { predicate: self.find_predicate(percept)?, args })
    }

    pub fn find_predicate(&self, percept: &Percept) -> Option<Symbol> {
        let (stem, tag, sign) = spelling(percept);
        Some(self.predicates.find(stem, tag)?.with_sign(sign))
    }

    pub fn arity(&self, predicate: Symbol) -> usize {
        usize::from(self.predicates.tag(predicate) & !INTERVAL)
    }

    /// Whether no name of the atom has been forgotten.
    pub fn knows(&self, atom: &Atom) -> bool {
        self.predicates.is_known(atom.predicate) && atom.args.iter().all(|&arg| self.constants.is_known(arg))
    }

    pub fn predicate_name(&self, predicate: Symbol) -> Name {
        let mut name = self.predicates.name(predicate).clone();
        name.push_str(["", "+", "-"][predicate.sign() as usize]);
        name
    }

    pub fn percept(&self, atom: &Atom) -> Percept {
        let args = atom.args.iter().map(|&arg| self.constants.name(arg).clone()).collect();
        Percept { predicate: self.predicate_name(atom.predicate), args }
    }
}

/// The name and tag under which a percept's predicate is kept, and its sign.
#[inline]
fn spelling(percept: &Percept) -> (&str, u8, Sign) {
    let (stem, sign) = match percept.interval() {
        None => (percept.predicate.as_str(), Sign::Point),
        Some((stem, opens)) => (stem, if opens { Sign::Open } else { Sign::Close }),
    };
    (stem, percept.args.len() as u8 | if sign == Sign::Point { 0 } else { INTERVAL }, sign)
}
