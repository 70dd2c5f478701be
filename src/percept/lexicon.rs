//! A two-way map between names and symbols that can forget the names least recently used.

use super::symbol::Symbol;
use crate::observation::Name;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};
use std::hash::{BuildHasher, RandomState};

#[derive(Clone, Serialize, Deserialize)]
struct Word {
    name: Name,
    /// Tells apart words that are spelled alike, such as predicates of different arity.
    tag: u8,
    symbol: Symbol,
    /// The tick of the last use; 0 while the slot is free.
    used: u64,
}

#[derive(Default, Serialize, Deserialize)]
struct Words {
    slots: Vec<Word>,
    free: Vec<u32>,
    tick: u64,
}

#[derive(Deserialize)]
#[serde(from = "Words")]
pub struct Lexicon {
    words: Words,
    index: HashTable<u32>,
    /// Keyed, because clients choose the names.
    hasher: RandomState,
}

impl Lexicon {
    pub fn len(&self) -> usize {
        self.index.len()
    }

    pub fn find(&self, name: &str, tag: u8) -> Option<Symbol> {
        let is_it = |word: &Word| word.name == name && word.tag == tag;
        let slot = self.index.find(self.hasher.hash_one(name), |&slot| is_it(&self.words.slots[slot as usize]))?;
        Some(self.words.slots[*slot as usize].symbol)
    }

    /// The symbol for a name, and whether the name is new.
    pub fn intern(&mut self, name: &str, tag: u8) -> (Symbol, bool) {
        let known = self.find(name, tag);
        let symbol = known.unwrap_or_else(|| self.add(name, tag));
        self.touch(symbol);
        (symbol, known.is_none())
    }

    /// Counts as a use, which puts off forgetting.
    pub fn touch(&mut self, symbol: Symbol) {
        self.words.tick += 1;
        self.words.slots[symbol.slot()].used = self.words.tick;
    }

    pub fn name(&self, symbol: Symbol) -> &Name {
        &self.words.slots[symbol.slot()].name
    }

    pub fn tag(&self, symbol: Symbol) -> u8 {
        self.words.slots[symbol.slot()].tag
    }

    /// False for a symbol whose name has been forgotten. The reserved symbols always live.
    pub fn is_living(&self, symbol: Symbol) -> bool {
        self.words.slots[symbol.slot()].symbol == symbol.family()
    }

    /// Forgets all but the `kept` names most recently used.
    pub fn shrink_to(&mut self, kept: usize) {
        let slots = &mut self.words.slots;
        let mut uses: Vec<u64> = slots.iter().map(|word| word.used).filter(|&used| used > 0).collect();
        let Some(last_forgotten) = uses.len().checked_sub(kept + 1) else { return };
        let cutoff = *uses.select_nth_unstable(last_forgotten).1;
        for (slot, word) in slots.iter_mut().enumerate().filter(|(_, word)| (1..=cutoff).contains(&word.used)) {
            *word = Word::vacant(word.symbol.next_generation());
            self.words.free.push(slot as u32);
        }
        self.index.retain(|&mut slot| slots[slot as usize].used > 0);
    }

    fn add(&mut self, name: &str, tag: u8) -> Symbol {
        let slots = &mut self.words.slots;
        let slot = self.words.free.pop().map_or(slots.len(), |slot| slot as usize);
        if slot == slots.len() {
            slots.push(Word::vacant(Symbol::first_in(slot)));
        }
        (slots[slot].name, slots[slot].tag) = (name.into(), tag);
        self.add_to_index(slot);
        self.words.slots[slot].symbol
    }

    fn add_to_index(&mut self, slot: usize) {
        let hash = |&slot: &u32| self.hasher.hash_one(self.words.slots[slot as usize].name.as_str());
        self.index.insert_unique(hash(&(slot as u32)), slot as u32, hash);
    }
}

impl Word {
    fn vacant(symbol: Symbol) -> Self {
        Self { name: Name::default(), tag: 0, symbol, used: 0 }
    }
}

impl Default for Lexicon {
    fn default() -> Self {
        let slots = (0..Symbol::RESERVED_SLOTS).map(|slot| Word::vacant(Symbol::first_in(slot))).collect();
        Words { slots, ..Words::default() }.into()
    }
}

impl From<Words> for Lexicon {
    fn from(words: Words) -> Self {
        let mut lexicon = Self { words, index: HashTable::new(), hasher: RandomState::new() };
        for slot in 0..lexicon.words.slots.len() {
            if lexicon.words.slots[slot].used > 0 {
                lexicon.add_to_index(slot);
            }
        }
        lexicon
    }
}

impl Serialize for Lexicon {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.words.serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reused_slot_is_a_different_symbol() {
        let mut lexicon = Lexicon::default();
        let [old, kept] = ["old", "kept"].map(|name| lexicon.intern(name, 0).0);
        lexicon.shrink_to(1);
        let (fresh, is_new) = lexicon.intern("fresh", 0);

        assert!(is_new && fresh.slot() == old.slot() && fresh != old);
        assert_eq!([old, kept, fresh].map(|symbol| lexicon.is_living(symbol)), [false, true, true]);
        assert_eq!((lexicon.find("old", 0), lexicon.find("kept", 0)), (None, Some(kept)));
    }
}
