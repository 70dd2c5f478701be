//! The situation table of Tan and Darken: each situation that has occurred, and what followed it.

use super::present::Present;
use super::symbol::{Atom, Symbol};
use super::vocabulary::Vocabulary;
use crate::observation::Percept;
use hashbrown::HashTable;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// A situation keeps this many distinct percepts that followed it; the rarest makes room.
const MAX_FOLLOWERS: usize = 32;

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
struct Row {
    /// The tick of the first occurrence.
    id: u64,
    /// The tick of the last.
    used: u64,
    hash: u64,
    /// Each atom's predicate and then its arguments.
    symbols: Box<[Symbol]>,
    count: u64,
    next: SmallVec<[(Atom, u64); 1]>,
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
        let forgotten = if self.rows.len() >= limit { self.shrink_to(limit * 3 / 4) } else { 0 };
        for position in self.index.len()..self.rows.len() {
            self.index.insert_unique(self.rows[position].hash, (self.rows[position].hash, position), |entry| entry.0);
        }
        self.tick += 1;
        let situation = present.situation();
        let hash = situation.clone().map(|held| held.hash).fold(0, u64::wrapping_add);
        let position = self.index.find(hash, |entry| entry.0 == hash).map_or(self.rows.len(), |entry| entry.1);
        if position == self.rows.len() {
            let mut symbols = Vec::with_capacity(situation.clone().map(|held| 1 + held.atom.args.len()).sum());
            situation.for_each(|held| symbols.extend(held.atom.symbols()));
            let symbols = symbols.into_boxed_slice();
            self.rows.push(Row { id: self.tick, used: 0, hash, symbols, count: 0, next: SmallVec::new() });
        }
        self.rows[position].note(next, self.tick);
        forgotten
    }

    /// The rows whose id is greater than `after`, in order.
    pub fn after<'a>(&'a self, after: u64, vocabulary: &'a Vocabulary) -> impl Iterator<Item = Situation> + 'a {
        self.rows[self.rows.partition_point(|row| row.id <= after)..].iter().map(|row| {
            let mut next: Vec<_> = row.next.iter().map(|(atom, count)| (vocabulary.percept(atom), *count)).collect();
            next.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
            let atoms = row.atoms(vocabulary).map(|atom| vocabulary.percept(&atom)).collect();
            Situation { id: row.id, atoms, count: row.count, next }
        })
    }

    /// Drops whatever mentions a forgotten name, and returns how many rows that took.
    pub fn scrub(&mut self, vocabulary: &Vocabulary) -> usize {
        let before = self.rows.len();
        self.rows.retain_mut(|row| {
            row.next.retain(|(atom, _)| vocabulary.knows(atom));
            !row.next.is_empty() && row.atoms(vocabulary).all(|atom| vocabulary.knows(&atom))
        });
        self.index.clear();
        before - self.rows.len()
    }

    fn shrink_to(&mut self, kept: usize) -> usize {
        let forgotten = self.rows.len() - kept;
        let mut uses: Vec<u64> = self.rows.iter().map(|row| row.used).collect();
        let oldest_kept = *uses.select_nth_unstable(forgotten).1;
        self.rows.retain(|row| row.used >= oldest_kept);
        self.index.clear();
        forgotten
    }
}

impl Row {
    fn note(&mut self, next: &[Atom], tick: u64) {
        self.used = tick;
        self.count += 1;
        next.iter().take(MAX_FOLLOWERS).for_each(|atom| self.count_follower(atom));
    }

    fn count_follower(&mut self, next: &Atom) {
        if let Some((_, count)) = self.next.iter_mut().find(|(atom, _)| atom == next) {
            *count += 1;
            return;
        }
        if self.next.len() == MAX_FOLLOWERS {
            let rarest = (0..MAX_FOLLOWERS).min_by_key(|&at| self.next[at].1);
            self.next.remove(rarest.unwrap_or_default());
        }
        self.next.push((next.clone(), 1));
    }

    fn atoms<'a>(&'a self, vocabulary: &'a Vocabulary) -> impl Iterator<Item = Atom> + 'a {
        let mut rest = &self.symbols[..];
        std::iter::from_fn(move || {
            let predicate = *rest.split_off_first()?;
            Some(Atom::new(predicate, rest.split_off(..vocabulary.arity(predicate))?))
        })
    }
}
