//! The situation table of Tan and Darken: each situation that has occurred, and what followed it.

use super::followers::Followers;
use super::present::Present;
use super::symbol::{Atom, Symbol};
use super::vocabulary::Vocabulary;
use crate::observation::Percept;
use crate::table::room_to_add;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};

/// One row of the situation table.
#[derive(Clone, Debug, PartialEq)]
pub struct Situation {
    /// Rises in order of first occurrence, and is never reused.
    pub id: u64,
    /// The open intervals and recent points.
    pub atoms: Vec<Percept>,
    /// How often a percept, or the changes of a vector, have followed it.
    pub count: u64,
    /// Those percepts with their counts, most frequent first.
    pub next: Vec<(Percept, u64)>,
}

#[derive(Serialize, Deserialize)]
pub struct Row {
    /// The tick of the first occurrence.
    pub id: u64,
    /// The tick of the last.
    pub used: u64,
    hash: u64,
    /// Each atom's predicate and then its arguments.
    symbols: Box<[Symbol]>,
    pub count: u64,
    /// The paper's predictors count the end of a track among them.
    pub next: Followers,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Situations {
    rows: Vec<Row>,
    tick: u64,
    /// Positions in `rows` by hash. It is rebuilt whenever it does not cover them.
    #[serde(skip)]
    index: HashTable<(u64, usize)>,
}

impl Situations {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// Notes that `next` followed the situation of `present`, and returns how many rows made room for it.
    pub fn record(&mut self, present: &Present, next: &[Atom], limit: usize) -> usize {
        let forgotten = if self.rows.len() >= limit { self.make_room(limit) } else { 0 };
        self.reindex();
        self.tick += 1;
        let hash = hash(present);
        let position = self.position(hash).unwrap_or(self.rows.len());
        if position == self.rows.len() {
            let mut symbols = Vec::with_capacity(present.situation().map(|held| 1 + held.atom.args.len()).sum());
            present.in_order().for_each(|held| symbols.extend(held.atom.symbols()));
            let symbols = symbols.into_boxed_slice();
            self.rows.reserve_exact(room_to_add(self.rows.len(), self.rows.capacity()));
            self.rows.push(Row { id: self.tick, used: 0, hash, symbols, count: 0, next: Followers::default() });
        }
        let row = &mut self.rows[position];
        (row.used, row.count) = (self.tick, row.count + 1);
        row.next.add(next);
        forgotten
    }

    /// Forgets the rows least recently used if there are more than `limit`, and returns how many.
    pub fn keep_within(&mut self, limit: usize) -> usize {
        if self.rows.len() <= limit {
            return 0;
        }
        let forgotten = self.make_room(limit);
        self.rows.shrink_to_fit();
        self.index = HashTable::new();
        self.reindex();
        forgotten
    }

    /// In order of id.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// The row of exactly the present situation.
    pub fn find(&self, present: &Present) -> Option<&Row> {
        self.position(hash(present)).map(|position| &self.rows[position])
    }

    /// Makes finding quick again after rows were added, dropped or loaded.
    #[inline]
    pub fn reindex(&mut self) {
        for position in self.index.len()..self.rows.len() {
            self.index.insert_unique(self.rows[position].hash, (self.rows[position].hash, position), |&(hash, _)| hash);
        }
    }

    /// The rows whose id is greater than `after`, in order.
    pub fn after<'a>(&'a self, after: u64, vocabulary: &'a Vocabulary) -> impl Iterator<Item = Situation> + 'a {
        self.rows[self.rows.partition_point(|row| row.id <= after)..].iter().filter_map(|row| {
            let percepts = row.next.iter().filter(|(atom, _)| atom.is_named());
            let mut next: Vec<_> = percepts.map(|(atom, count)| (vocabulary.percept(atom), *count)).collect();
            next.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
            let atoms = row.atoms(vocabulary).map(|atom| vocabulary.percept(&atom)).collect();
            let count = row.count - row.next.get(&Atom::new(Symbol::END, &[])).unwrap_or(&0);
            (!next.is_empty()).then_some(Situation { id: row.id, atoms, count, next })
        })
    }

    /// Drops whatever mentions a forgotten name, and returns how many rows that took.
    pub fn drop_forgotten(&mut self, vocabulary: &Vocabulary) -> usize {
        let before = self.rows.len();
        self.rows.retain_mut(|row| {
            row.next.drop_forgotten(vocabulary) && row.atoms(vocabulary).all(|atom| vocabulary.knows(&atom))
        });
        self.index.clear();
        before - self.rows.len()
    }

    #[inline]
    fn position(&self, hash: u64) -> Option<usize> {
        let indexed = self.index.find(hash, |&(other, _)| other == hash).map(|&(_, position)| position);
        indexed.or_else(|| (self.index.len()..self.rows.len()).find(|&position| self.rows[position].hash == hash))
    }

    fn make_room(&mut self, limit: usize) -> usize {
        let forgotten = self.rows.len() - limit * 3 / 4;
        let mut uses: Vec<u64> = self.rows.iter().map(|row| row.used).collect();
        let oldest_kept = *uses.select_nth_unstable(forgotten).1;
        self.rows.retain(|row| row.used >= oldest_kept);
        self.index.clear();
        forgotten
    }
}

impl Row {
    /// How many predicates and arguments its atoms have in all.
    pub fn names(&self) -> usize {
        self.symbols.len()
    }

    /// In order of arrival, as they came the first time.
    pub fn atoms<'a>(&'a self, vocabulary: &'a Vocabulary) -> impl Iterator<Item = Atom> + 'a {
        let mut rest = &self.symbols[..];
        std::iter::from_fn(move || {
            let predicate = *rest.split_off_first()?;
            Some(Atom::new(predicate, rest.split_off(..vocabulary.arity(predicate))?))
        })
    }
}

/// A situation is a set, so the order of its atoms does not count.
fn hash(present: &Present) -> u64 {
    present.situation().map(|held| held.hash).fold(0, u64::wrapping_add)
}
