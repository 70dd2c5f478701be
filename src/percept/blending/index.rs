//! Finding a few hundred rows that are worth comparing with the present, however many the table has.

use super::concept::Concept;
use crate::hash::key;
use crate::percept::situations::{Row, Situations};
use crate::table::{Table, TableSize};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// So many of the newest rows are always compared. In a table no larger, none is passed over.
const NEWEST_ROWS: usize = 256;
/// A bucket keeps the rows last used.
const BUCKET_SIZE: usize = 32;
/// How many buckets go by a random sample of a situation's shapes, which similar situations are likely to share.
const SAMPLES: u64 = 4;

#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    /// One for each row of the table, in its order, with the row's id.
    sketches: Vec<(u64, Sketch)>,
    /// The ids of rows that have something in common. Some may have been forgotten since.
    buckets: Table<SmallVec<[u64; 2]>>,
}

/// Enough of a situation to tell how close it can be to another at best.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sketch {
    /// A bit for each of its [`tokens`].
    bits: [u64; 4],
    /// How many tokens fell on a bit that was set.
    hidden: u8,
    pub size: u8,
    /// Part of the shape of its newest atom.
    pub newest: u32,
}

impl Index {
    pub fn set_limit(&mut self, limit: usize) {
        self.buckets.set_limit(limit);
    }

    /// Indexes all rows anew, as it must once their concepts are made in another way.
    pub fn rebuild(&mut self, situations: &Situations, concept: impl Fn(&Row) -> Concept) {
        self.sketches = situations.rows().iter().map(|row| (row.id, Sketch::new(&concept(row)))).collect();
        self.buckets.retain(|_| false);
        let mut rows = Vec::from_iter(situations.rows());
        rows.sort_unstable_by_key(|row| row.used);
        rows.into_iter().for_each(|row| self.note(row.id, &concept(row), situations));
    }

    pub fn size(&self) -> TableSize {
        self.buckets.size()
    }

    /// Notes a use of the row with this id and concept. Every new row must be noted before the next is made.
    pub fn note(&mut self, id: u64, concept: &Concept, situations: &Situations) {
        if self.sketches.last().is_none_or(|&(newest, _)| newest < id) {
            self.sketches.push((id, Sketch::new(concept)));
        }
        self.follow(situations);
        for key in bucket_keys(concept) {
            let bucket = self.buckets.write(key);
            bucket.retain(|other| *other != id);
            bucket.truncate(BUCKET_SIZE - 1);
            bucket.insert(0, id);
        }
    }

    /// Drops the sketches of the rows that have been forgotten.
    pub fn follow(&mut self, situations: &Situations) {
        if self.sketches.len() > situations.len() {
            let mut rows = situations.rows().iter().peekable();
            self.sketches.retain(|&(id, _)| rows.next_if(|row| row.id == id).is_some());
        }
    }

    /// The rows that are likely to be closest to the present.
    pub fn similar<'a>(&self, present: &Concept, situations: &'a Situations) -> Vec<(&'a Row, Sketch)> {
        let newest = self.sketches.len().saturating_sub(NEWEST_ROWS);
        let mut older = Vec::new();
        if newest > 0 {
            older.extend(bucket_keys(present).flat_map(|key| self.bucket(key)).filter(|&place| place < newest));
            older.sort_unstable();
            older.dedup();
        }
        self.fetch(older.into_iter().chain(newest..self.sketches.len()), situations)
    }

    /// The rows that are likely to be the present but for the names of constants.
    pub fn isomorphic<'a>(&self, present: &Concept, situations: &'a Situations) -> Vec<(&'a Row, Sketch)> {
        self.fetch(self.bucket(present.signature()), situations)
    }

    /// The places of a bucket's rows in the table.
    fn bucket(&self, key: u64) -> impl Iterator<Item = usize> {
        let ids = self.buckets.get(key).into_iter().flatten();
        ids.filter_map(|id| self.sketches.binary_search_by_key(id, |&(id, _)| id).ok())
    }

    fn fetch<'a>(&self, places: impl Iterator<Item = usize>, situations: &'a Situations) -> Vec<(&'a Row, Sketch)> {
        places
            .map(|place| {
                let (_, sketch) = self.sketches[place];
                (&situations.rows()[place], sketch)
            })
            .collect()
    }
}

impl Sketch {
    pub fn new(concept: &Concept) -> Self {
        let mut bits = [0u64; 4];
        tokens(concept).for_each(|token| bits[token as usize / 64 % 4] |= 1 << (token % 64));
        let size = concept.atoms.len() as u8;
        let hidden = size - bits.map(u64::count_ones).iter().sum::<u32>() as u8;
        Self { bits, hidden, size, newest: concept.shapes.first().map_or(0, |&shape| shape as u32) }
    }

    /// No mapping gives the two more common atoms than this.
    pub fn most_in_common(&self, other: &Self) -> u32 {
        let shared: u32 = self.bits.iter().zip(other.bits).map(|(own, other)| (own & other).count_ones()).sum();
        shared + u32::from(self.hidden.min(other.hidden))
    }
}

/// A hash for each atom: its shape, and how many before it have the same.
fn tokens(concept: &Concept) -> impl Iterator<Item = u64> {
    let shapes = &concept.shapes;
    let token = |(at, &shape)| key!(shape, shapes[..at].iter().filter(|&&other| other == shape).count() as u64);
    shapes.iter().enumerate().map(token)
}

/// The buckets that a situation belongs in: by its whole structure, by its newest atoms, and by samples of the rest.
fn bucket_keys(concept: &Concept) -> impl Iterator<Item = u64> {
    let [newest, second] = [0, 1].map(|at| concept.shapes.get(at).copied().unwrap_or_default());
    let tokens: SmallVec<[u64; 32]> = tokens(concept).collect();
    let sample = move |seed: u64| tokens.iter().map(|&token| key!(seed, token)).min().unwrap_or_default();
    let sampled = (0..SAMPLES).map(move |n| key!(newest, sample(2 * n), sample(2 * n + 1)));
    [concept.signature(), key!(newest), key!(newest, second)].into_iter().chain(sampled)
}
