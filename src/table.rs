//! A map from hashed contexts to small values. It starts empty, grows to a limit, and then forgets the stalest.

use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Serialize, Deserialize)]
struct Cell<V> {
    /// Half of the context's hash. The rare pair of contexts that share it share a value.
    #[serde(with = "postcard::fixint::le")]
    key: u32,
    /// The table's clock at the last write, with the lowest bit set if that was not the first.
    written: u32,
    value: V,
}

#[derive(Clone)]
pub struct Table<V> {
    cells: HashTable<Cell<V>>,
    limit: usize,
    /// How many keys have ever been added.
    added: u64,
}

impl<V: Default> Table<V> {
    pub fn new(limit: usize) -> Self {
        Self { cells: HashTable::new(), limit, added: 0 }
    }

    /// How many keys it has, and how many it has forgotten.
    pub fn census(&self) -> [usize; 2] {
        [self.cells.len(), self.added as usize - self.cells.len()]
    }

    #[inline]
    pub fn get(&self, context: u64) -> Option<&V> {
        let key = context as u32;
        self.cells.find(spread(key), |cell| cell.key == key).map(|cell| &cell.value)
    }

    /// The value to write to. A missing one is made only if `admit`.
    #[inline]
    pub fn write_if(&mut self, admit: bool, context: u64) -> Option<&mut V> {
        if admit {
            return Some(self.write(context));
        }
        let key = context as u32;
        let cell = self.cells.find_mut(spread(key), |cell| cell.key == key)?;
        cell.written = clock(self.added) | 1;
        Some(&mut cell.value)
    }

    #[inline]
    pub fn write(&mut self, context: u64) -> &mut V {
        if self.cells.len() >= self.limit {
            self.forget_stalest();
        }
        let key = context as u32;
        match self.cells.entry(spread(key), |cell| cell.key == key, |cell| spread(cell.key)) {
            Entry::Occupied(occupied) => {
                let cell = occupied.into_mut();
                cell.written = clock(self.added) | 1;
                &mut cell.value
            }
            Entry::Vacant(vacant) => {
                self.added += 1;
                &mut vacant.insert(Cell { key, written: clock(self.added), value: V::default() }).into_mut().value
            }
        }
    }

    /// In no particular order, like [`Table::values_mut`].
    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.cells.iter().map(|cell| &cell.value)
    }

    /// In no particular order, so each must be treated on its own.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.cells.iter_mut().map(|cell| &mut cell.value)
    }

    pub fn retain(&mut self, keep: impl Fn(&V) -> bool) {
        self.refill(|cell| keep(&cell.value));
    }

    #[cold]
    fn forget_stalest(&mut self) {
        let now = clock(self.added);
        // A context that never came back ages four times as fast. The key settles ties, whatever the table's order.
        let staleness = |cell: &Cell<V>| {
            let age = now.wrapping_sub(cell.written & !1);
            (if cell.written & 1 == 1 { age / 4 } else { age }, cell.key)
        };
        let mut order: Vec<_> = self.cells.iter().map(staleness).collect();
        let cutoff = *order.select_nth_unstable(self.limit * 2 / 3).1;
        self.refill(|cell| staleness(cell) < cutoff);
    }

    /// Removing in place would leave tombstones, which make a full table double.
    fn refill(&mut self, keep: impl Fn(&Cell<V>) -> bool) {
        let kept: Vec<_> = self.cells.drain().filter(keep).collect();
        insert_all(&mut self.cells, kept);
    }
}

fn insert_all<V>(table: &mut HashTable<Cell<V>>, cells: Vec<Cell<V>>) {
    for cell in cells {
        table.insert_unique(spread(cell.key), cell, |cell| spread(cell.key));
    }
}

/// Time as a table knows it: it rises by two with each new key, and wraps.
#[inline]
fn clock(added: u64) -> u32 {
    (added as u32) << 1
}

/// The table reads both ends of a hash.
#[inline]
fn spread(key: u32) -> u64 {
    u64::from(key) << 32 | u64::from(key)
}

impl<V: Serialize> Serialize for Table<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.limit, self.added, self.cells.iter().collect::<Vec<_>>()).serialize(serializer)
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Table<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (limit, added, saved) = <(usize, u64, Vec<Cell<V>>)>::deserialize(deserializer)?;
        let mut cells = HashTable::with_capacity(saved.len());
        insert_all(&mut cells, saved);
        Ok(Self { cells, limit, added })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hash::key;

    #[test]
    fn a_context_in_use_outlives_any_number_that_pass_once() {
        let mut table = Table::<u32>::new(100);
        for passer in 1..10_000u32 {
            *table.write(key!(passer)) += 1;
            if passer % 50 == 0 {
                *table.write(key!(0u32)) += 1;
            }
            assert!(table.census()[0] <= 100);
        }
        assert_eq!(table.get(key!(0u32)), Some(&199));
        assert_eq!(table.get(key!(1u32)), None);
    }
}
