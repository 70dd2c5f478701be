//! How the atoms and constants of two situations correspond.

use super::concept::Concept;
use crate::percept::symbol::{Atom, Symbol};
use smallvec::SmallVec;

/// How two situations correspond.
#[derive(Clone, Debug, Default)]
pub struct Mapping {
    /// The common atoms, each as its place in the precedent and in the present. Their number is the similarity.
    pub pairs: SmallVec<[(u8, u8); 16]>,
    /// Constants of the precedent, each with the one that plays its part in the present.
    pub bindings: SmallVec<[(Symbol, Symbol); 16]>,
}

impl Mapping {
    /// An atom of the precedent in the constants of the present. A constant with no counterpart stays as it is.
    pub fn carry(&self, atom: &Atom) -> Atom {
        let args = atom.args.iter().map(|&arg| self.counterpart(arg).unwrap_or(arg)).collect();
        Atom { predicate: atom.predicate, args }
    }

    pub fn counterpart(&self, constant: Symbol) -> Option<Symbol> {
        self.bindings.iter().find(|&&(then, _)| then == constant).map(|&(_, now)| now)
    }

    /// Makes two atoms common, and binds those of their constants that are still free.
    pub fn pair(&mut self, (precedent, then): (&Concept, usize), (present, now): (&Concept, usize)) {
        self.pairs.push((then as u8, now as u8));
        for (&then, &now) in precedent.atoms[then].args.iter().zip(&present.atoms[now].args) {
            if self.counterpart(then).is_none() {
                self.bindings.push((then, now));
            }
        }
    }

    /// Whether the newest atoms of the two correspond.
    pub fn is_aligned(&self) -> bool {
        self.pairs.contains(&(0, 0))
    }
}
