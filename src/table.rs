//! A map from hashed contexts to small values. It starts empty, grows to a limit, and then forgets the stalest.

use hashbrown::HashTable;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
struct Cell<V> {
    /// Half of the context's hash. The rare pair of contexts that share it share a value.
    #[serde(with = "postcard::fixint::le")]
    key: u32,
    /// The table's clock at the last write, with the lowest bit set if that was not the first.
    written: u32,
    value: V,
}

/// The cells lie side by side, oldest first: none is empty, and those made together are fetched together.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "(Vec<Cell<V>>, usize, u64)")]
pub struct Table<V> {
    cells: Vec<Cell<V>>,
    limit: usize,
    /// How many keys have ever been added.
    added: u64,
    /// Places in `cells`.
    #[serde(skip)]
    index: HashTable<u32>,
}

/// How many keys a table has, and how many it has forgotten.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TableSize {
    pub kept: usize,
    pub forgotten: usize,
}

/// A context and where it was last found, which saves looking again.
#[derive(Clone, Copy, Default)]
pub struct Lookup {
    key: u32,
    place: u32,
}

impl<V: Default> Table<V> {
    pub fn new(limit: usize) -> Self {
        (Vec::new(), limit, 0).into()
    }

    /// Changes the limit. If it has more keys than that, it forgets the stalest and gives their memory back.
    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
        if self.cells.len() > limit {
            self.forget_stalest();
            *self = (std::mem::take(&mut self.cells), limit, self.added).into();
        }
    }

    pub fn size(&self) -> TableSize {
        TableSize { kept: self.cells.len(), forgotten: self.added as usize - self.cells.len() }
    }

    #[inline]
    pub fn get(&self, context: u64) -> Option<&V> {
        self.at(self.lookup(context))
    }

    #[inline]
    pub fn lookup(&self, context: u64) -> Lookup {
        let key = context as u32;
        let place =
            self.index.find(spread(key), |&place| self.cells.get(place as usize).is_some_and(|it| it.key == key));
        Lookup { key, place: place.copied().unwrap_or(u32::MAX) }
    }

    /// The value of a lookup that was made since the last write.
    #[inline]
    pub fn at(&self, lookup: Lookup) -> Option<&V> {
        self.cells.get(lookup.place as usize).map(|cell| &cell.value)
    }

    #[inline]
    pub fn write(&mut self, context: u64) -> &mut V {
        let place = self.place(self.lookup(context), true).expect("it was admitted");
        &mut self.cells[place].value
    }

    /// The value to write to. One that was missing when the lookup was made is made only if `admit`.
    #[inline]
    pub fn write_at(&mut self, lookup: Lookup, admit: bool) -> Option<&mut V> {
        self.place(lookup, admit).map(|place| &mut self.cells[place].value)
    }

    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.cells.iter().map(|cell| &cell.value)
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.cells.iter_mut().map(|cell| &mut cell.value)
    }

    pub fn retain(&mut self, keep: impl Fn(&V) -> bool) {
        self.cells.retain(|cell| keep(&cell.value));
        self.reindex(0);
    }

    #[inline]
    fn place(&mut self, lookup: Lookup, admit: bool) -> Option<usize> {
        match self.cells.get_mut(lookup.place as usize).filter(|cell| cell.key == lookup.key) {
            Some(cell) => {
                cell.written = clock(self.added) | 1;
                Some(lookup.place as usize)
            }
            None => admit.then(|| self.admit(lookup.key)),
        }
    }

    #[inline(never)]
    fn admit(&mut self, key: u32) -> usize {
        if let Some(place) = self.place(self.lookup(key.into()), false) {
            return place;
        }
        if self.cells.len() >= self.limit {
            self.forget_stalest();
        }
        let place = self.cells.len();
        if place == self.index.capacity() {
            self.reindex(place + 1);
        }
        self.added += 1;
        self.cells.reserve_exact(room_to_add(place, self.cells.capacity()).min(self.limit - place));
        self.cells.push(Cell { key, written: clock(self.added), value: V::default() });
        self.index.insert_unique(spread(key), place as u32, |&place| spread(self.cells[place as usize].key));
        place
    }

    #[cold]
    fn forget_stalest(&mut self) {
        let now = clock(self.added);
        // A context that never came back ages four times as fast. The key settles ties.
        let staleness = |cell: &Cell<V>| {
            let age = now.wrapping_sub(cell.written & !1);
            (if cell.written & 1 == 1 { age / 4 } else { age }, cell.key)
        };
        let mut order: Vec<_> = self.cells.iter().map(staleness).collect();
        let cutoff = *order.select_nth_unstable(self.limit * 2 / 3).1;
        self.cells.retain(|cell| staleness(cell) < cutoff);
        self.reindex(0);
    }
}

/// It has no limit until [`Table::set_limit`] gives it one.
impl<V> Default for Table<V> {
    fn default() -> Self {
        (Vec::new(), usize::MAX, 0).into()
    }
}

impl<V> Table<V> {
    /// Going through the cells in order is quicker than letting the index grow by itself.
    fn reindex(&mut self, room: usize) {
        let rehash = |&place: &u32| spread(self.cells[place as usize].key);
        self.index.clear();
        self.index.reserve(room, rehash);
        for (cell, place) in self.cells.iter().zip(0..) {
            self.index.insert_unique(spread(cell.key), place, rehash);
        }
    }
}

impl<V> From<(Vec<Cell<V>>, usize, u64)> for Table<V> {
    fn from((mut cells, limit, added): (Vec<Cell<V>>, usize, u64)) -> Self {
        cells.shrink_to_fit();
        let mut table = Self { cells, limit, added, index: HashTable::new() };
        table.reindex(table.cells.len());
        table
    }
}

impl std::iter::Sum for TableSize {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self::default(), |sum, size| Self {
            kept: sum.kept + size.kept,
            forgotten: sum.forgotten + size.forgotten,
        })
    }
}

/// What to reserve before adding to a list. A quarter more wastes less than doubling, and streams and tracks are many.
#[inline]
pub fn room_to_add(len: usize, capacity: usize) -> usize {
    if len == capacity { len / 4 + 1 } else { 0 }
}

/// Time as a table knows it: it rises by two with each new key, and wraps.
#[inline]
fn clock(added: u64) -> u32 {
    (added as u32) << 1
}

/// The index reads both ends of a hash.
#[inline]
fn spread(key: u32) -> u64 {
    u64::from(key) << 32 | u64::from(key)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hash::key;

    #[test]
    fn a_lookup_still_leads_to_its_context_after_the_cells_have_moved() {
        let mut table = Table::<u32>::new(100);
        (1..=3u32).for_each(|n| *table.write(key!(n)) = n);
        let [moved, missing] = [2u32, 4].map(|n| table.lookup(key!(n)));
        table.retain(|&value| value != 1);
        *table.write(key!(4u32)) = 4;
        assert_eq!([moved, missing].map(|lookup| table.write_at(lookup, true).copied()), [Some(2), Some(4)]);
        assert_eq!(table.size(), TableSize { kept: 3, forgotten: 1 });
    }

    #[test]
    fn a_context_in_use_outlives_any_number_that_are_written_once() {
        let mut table = Table::<u32>::new(100);
        for once in 1..10_000u32 {
            *table.write(key!(once)) += 1;
            if once % 50 == 0 {
                *table.write(key!(0u32)) += 1;
            }
            assert!(table.size().kept <= 100);
        }
        assert_eq!(table.get(key!(0u32)), Some(&199));
        assert_eq!(table.get(key!(1u32)), None);
    }
}
