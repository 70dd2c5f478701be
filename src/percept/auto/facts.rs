//! Weights from facts of the present to candidate predicates. Those of neighbouring predicates share a row, so that one
//! look-up serves several: with dozens of sensors, this is most of the work of a choice.

use super::choice::{Candidate, Choice};
use super::weight::{Pace, Weights};
use crate::hash::mix;
use crate::percept::symbol::Sign;
use crate::table::Table;
use serde::{Deserialize, Serialize};
use smallvec::{SmallVec, smallvec};
use wide::f32x4;

const QUADS: usize = 4;
const COLUMNS: usize = 4 * QUADS;
/// The most rows that one choice looks up.
const MAX_ROWS: usize = 512;

type PerBlock<T> = SmallVec<[T; 16]>;

#[derive(Serialize, Deserialize)]
pub struct Facts(Table<[Weights; QUADS]>);

impl Facts {
    pub fn new(limit: usize) -> Self {
        Self(Table::new(limit))
    }

    pub fn census(&self) -> [usize; 2] {
        self.0.census()
    }

    /// Adds the weights of the choice's facts to its contenders. If those are spread over many rows, the last facts go.
    pub fn weigh(&self, choice: &mut Choice) {
        let (blocks, places) = arrange(choice);
        choice.facts.truncate(MAX_ROWS / blocks.len().max(1));
        let sums = self.sum_blocks(&choice.facts, &blocks);
        for (&candidate, (block, column)) in choice.contenders.iter().zip(places) {
            choice.scores[usize::from(candidate)] += sums[block][column / 4].as_array()[column % 4];
        }
    }

    /// What [`Facts::weigh`] added to each contender.
    pub fn sums(&self, choice: &Choice) -> impl Iterator<Item = f32> {
        let (blocks, places) = arrange(choice);
        let sums = self.sum_blocks(&choice.facts, &blocks);
        places.into_iter().map(move |(block, column)| sums[block][column / 4].as_array()[column % 4])
    }

    #[inline(always)]
    fn sum_blocks(&self, facts: &[u64], blocks: &[u64]) -> PerBlock<[f32x4; QUADS]> {
        let sum = |&block: &u64| {
            let rows = facts.iter().filter_map(|&fact| self.0.get(mix(fact, block)));
            rows.fold([f32x4::ZERO; QUADS], |sum, row| std::array::from_fn(|quad| sum[quad] + row[quad].value()))
        };
        blocks.iter().map(sum).collect()
    }

    /// A row in which no error is greater than `least` is left alone.
    pub fn learn(&mut self, choice: &Choice, error: impl Fn(Candidate) -> f32, least: f32, pace: Pace) {
        let (blocks, places) = arrange(choice);
        let mut errors: PerBlock<_> = smallvec![[0.0; COLUMNS]; blocks.len()];
        for (&candidate, (block, column)) in choice.contenders.iter().zip(places) {
            errors[block][column] = error(candidate);
        }
        for (block, errors) in
            blocks.iter().zip(&errors).filter(|(_, errors)| errors.iter().any(|error| error.abs() > least))
        {
            for &fact in &choice.facts {
                for (weights, &errors) in self.0.write(mix(fact, *block)).iter_mut().zip(errors.as_chunks().0) {
                    weights.step(f32x4::from(errors), pace);
                }
            }
        }
    }
}

/// The blocks of columns that the contenders fall in, and for each contender which of them and which column. A
/// predicate that takes a forgotten one's slot starts from its weights, and soon moves them.
fn arrange(choice: &Choice) -> (PerBlock<u64>, SmallVec<[(usize, usize); 32]>) {
    let mut blocks = SmallVec::new();
    let place = |&candidate: &Candidate| {
        let predicate = choice.symbol(candidate);
        let column = predicate.slot() * 2 + usize::from(predicate.sign() == Sign::Close);
        let block = (column / COLUMNS) as u64;
        let at = blocks.iter().position(|&other| other == block).unwrap_or(blocks.len());
        if at == blocks.len() {
            blocks.push(block);
        }
        (at, column % COLUMNS)
    };
    let places = choice.contenders.iter().map(place).collect();
    (blocks, places)
}
