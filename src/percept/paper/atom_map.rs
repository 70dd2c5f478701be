//! Gathering a value for each of many atoms.

use crate::percept::symbol::Atom;
use hashbrown::HashTable;

/// Yields its atoms in order of first mention.
#[derive(Default)]
pub struct AtomMap<T> {
    entries: Vec<(Atom, T)>,
    places: HashTable<usize>,
}

impl<T: Default> AtomMap<T> {
    pub fn entry(&mut self, atom: &Atom) -> &mut T {
        let Self { entries, places } = self;
        let entry = places.entry(atom.hash(), |&at| entries[at].0 == *atom, |&at| entries[at].0.hash());
        let at = *entry.or_insert(entries.len()).get();
        if at == entries.len() {
            entries.push((atom.clone(), T::default()));
        }
        &mut entries[at].1
    }

    pub fn into_iter(self) -> impl Iterator<Item = (Atom, T)> {
        self.entries.into_iter()
    }
}
