//! The atoms that followed a situation or a context, each with a count.

use super::symbol::Atom;
use super::vocabulary::Vocabulary;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// So many distinct atoms are kept; the rarest makes room.
pub const MAX_FOLLOWERS: usize = 32;

/// In order of first occurrence.
#[derive(Default, Serialize, Deserialize)]
pub struct Followers<C = u64>(SmallVec<[(Atom, C); 1]>);

impl<C: Default> Followers<C> {
    /// The count of an atom, begun if need be. `size` tells the rarest.
    #[inline]
    pub fn entry(&mut self, atom: &Atom, size: impl Fn(&C) -> u64) -> &mut C {
        let at = self.0.iter().position(|(other, _)| other == atom).unwrap_or_else(|| {
            if self.0.len() == MAX_FOLLOWERS {
                let rarest = (0..MAX_FOLLOWERS).min_by_key(|&at| size(&self.0[at].1));
                self.0.remove(rarest.unwrap_or_default());
            }
            self.0.push((atom.clone(), C::default()));
            self.0.len() - 1
        });
        &mut self.0[at].1
    }

    pub fn get(&self, atom: &Atom) -> Option<&C> {
        self.0.iter().find(|(other, _)| other == atom).map(|(_, count)| count)
    }

    pub fn iter(&self) -> std::slice::Iter<'_, (Atom, C)> {
        self.0.iter()
    }

    /// Drops those that mention a forgotten name, and says whether any is left.
    pub fn drop_forgotten(&mut self, vocabulary: &Vocabulary) -> bool {
        self.0.retain(|(atom, _)| vocabulary.knows(atom));
        !self.0.is_empty()
    }
}

impl Followers {
    /// Counts the atoms of one step.
    #[inline]
    pub fn add(&mut self, atoms: &[Atom]) {
        atoms.iter().take(MAX_FOLLOWERS).for_each(|atom| *self.entry(atom, |&count| count) += 1);
    }
}
