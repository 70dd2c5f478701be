//! A two-way map between names and symbols that can forget the names least recently used.

use super::symbol::Symbol;
use crate::observation::Name;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};
use std::hash::{BuildHasher, RandomState};

/// Beyond its limit, a frozen stream has room for at most so many names.
const MAX_PROVISIONAL: usize = 32_768;

#[derive(Clone, Serialize, Deserialize)]
struct Word {
    name: Name,
    /// Tells apart words that are spelled alike, such as predicates of different arity.
    tag: u8,
    symbol: Symbol,
    /// The tick of the last use; 0 while the slot is free.
    used: u64,
    /// Whether it has only been seen while the stream was frozen.
    is_provisional: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Words {
    slots: Vec<Word>,
    free: Vec<u32>,
    tick: u64,
    provisional: usize,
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
    pub fn intern(&mut self, name: &str, tag: u8, learns: bool) -> (Symbol, bool) {
        let known = self.find(name, tag);
        let symbol = known.unwrap_or_else(|| self.add(name, tag));
        let Words { slots, tick, provisional, .. } = &mut self.words;
        let word = &mut slots[symbol.slot()];
        let is_provisional = !learns && (word.is_provisional || known.is_none());
        *provisional = *provisional + usize::from(is_provisional) - usize::from(word.is_provisional);
        *tick += 1;
        (word.used, word.is_provisional) = (*tick, is_provisional);
        (symbol, known.is_none())
    }

    pub fn name(&self, symbol: Symbol) -> &Name {
        &self.words.slots[symbol.slot()].name
    }

    pub fn tag(&self, symbol: Symbol) -> u8 {
        self.words.slots[symbol.slot()].tag
    }

    /// False for a symbol whose name has been forgotten. The reserved symbols are always known.
    pub fn is_known(&self, symbol: Symbol) -> bool {
        self.words.slots[symbol.slot()].symbol == symbol.family()
    }

    /// Whether there are too many names. While it does not learn, only provisional names count, so that they push out
    /// no others.
    pub fn is_over_limit(&self, limit: usize, learns: bool) -> bool {
        if learns { self.len() > limit } else { self.words.provisional > limit.min(MAX_PROVISIONAL) }
    }

    /// If it is over its limit, forgets the third of its names least recently used, and returns how many. The first of
    /// the `protected` count as just used, up to another third.
    pub fn make_room(&mut self, limit: usize, learns: bool, protected: impl Iterator<Item = Symbol>) -> usize {
        if !self.is_over_limit(limit, learns) {
            return 0;
        }
        let third = if learns { limit } else { limit.min(MAX_PROVISIONAL) } / 3;
        let Words { slots, free, tick, provisional } = &mut self.words;
        let (may_go, now) = (|word: &Word| word.used > 0 && (learns || word.is_provisional), *tick);
        for symbol in protected {
            let word = &mut slots[symbol.slot()];
            if may_go(word) && word.used <= now && *tick < now + third as u64 {
                *tick += 1;
                word.used = *tick;
            }
        }
        let mut uses: Vec<u64> = slots.iter().filter(|word| may_go(word)).map(|word| word.used).collect();
        let forgotten = uses.len() - 2 * third;
        let oldest_kept = *uses.select_nth_unstable(forgotten).1;
        for (slot, word) in slots.iter_mut().enumerate().filter(|(_, word)| may_go(word) && word.used < oldest_kept) {
            *provisional -= usize::from(word.is_provisional);
            *word = Word::vacant(word.symbol.next_generation());
            free.push(slot as u32);
        }
        self.index.retain(|&mut slot| slots[slot as usize].used > 0);
        forgotten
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
        Self { name: Name::default(), tag: 0, symbol, used: 0, is_provisional: false }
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
        let [kept, old, ..] = ["kept", "old", "b", "c"].map(|name| lexicon.intern(name, 0, true).0);
        assert_eq!(lexicon.make_room(3, true, [kept].into_iter()), 2);
        lexicon.intern("filler", 0, true);
        let (fresh, is_new) = lexicon.intern("fresh", 0, true);

        assert!(is_new && fresh.slot() == old.slot() && fresh != old);
        assert_eq!([old, kept, fresh].map(|symbol| lexicon.is_known(symbol)), [false, true, true]);
        assert_eq!((lexicon.find("old", 0), lexicon.find("kept", 0)), (None, Some(kept)));
    }
}
