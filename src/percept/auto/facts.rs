//! Weights from facts of the present to candidate predicates. Those of neighbouring predicates share a row, so that one
//! look-up serves several: with dozens of sensors, this is most of the work of a choice.

use super::choice::{Candidate, Choice};
use super::weight::{Pace, Weights};
use crate::bit_set::members;
use crate::hash::mix;
use crate::math::Quad;
use crate::percept::symbol::Sign;
use crate::table::Table;
use serde::{Deserialize, Serialize};

const QUADS: usize = 4;
const COLUMNS: usize = 4 * QUADS;
/// The most rows that one choice looks up.
const MAX_ROWS: usize = 512;
/// Stands in a column that no contender has.
const NOBODY: Candidate = Candidate::MAX;

#[derive(Default, Serialize, Deserialize)]
pub struct Facts(Table<[Weights; QUADS]>);

/// The contenders that share a row, by column.
#[derive(Clone, Copy)]
pub struct Block {
    number: u32,
    members: [[Candidate; 4]; QUADS],
}

impl Facts {
    pub fn set_limit(&mut self, limit: usize) {
        self.0.set_limit(limit);
    }

    pub fn census(&self) -> [usize; 2] {
        self.0.census()
    }

    /// Adds the weights of the choice's facts to its contenders. If those are spread over many rows, the last facts go.
    pub fn weigh(&self, choice: &mut Choice) {
        arrange(choice);
        choice.facts.truncate(MAX_ROWS / choice.blocks.len().max(1));
        for block in &choice.blocks {
            self.sum(&choice.facts, block, |candidate, sum| choice.scores[usize::from(candidate)] += sum);
        }
        choice.scores[usize::from(NOBODY)] = 0.0;
    }

    /// Tells what [`Facts::weigh`] added to each contender.
    pub fn tell(&self, choice: &Choice, mut hear: impl FnMut(Candidate, f32)) {
        choice.blocks.iter().for_each(|block| self.sum(&choice.facts, block, &mut hear));
    }

    /// `hear` is also told of [`NOBODY`], which spares a test for each column.
    #[inline]
    fn sum(&self, facts: &[u64], block: &Block, mut hear: impl FnMut(Candidate, f32)) {
        let rows = facts.iter().filter_map(|&fact| self.0.get(mix(fact, block.number)));
        let sums = rows.fold([Quad::ZERO; QUADS], |sum, row| std::array::from_fn(|quad| sum[quad] + row[quad].value()));
        for (members, sums) in block.members.into_iter().zip(sums).filter(|(members, _)| *members != [NOBODY; 4]) {
            members.into_iter().zip(sums.0).for_each(|(candidate, sum)| hear(candidate, sum));
        }
    }

    /// A row in which no error is greater than `least` is left alone.
    pub fn learn(&mut self, choice: &Choice, error: impl Fn(Candidate) -> f32, least: f32, pace: Pace) {
        for block in &choice.blocks {
            let errors = block.members.map(|members| Quad(members.map(&error)));
            let Quad(largest) = errors.iter().fold(Quad::ZERO, |most, errors| most.max(errors.abs()));
            if !largest.iter().any(|&error| error > least) {
                continue;
            }
            let quads = (0..QUADS).fold(0u8, |set, quad| set | u8::from(block.members[quad] != [NOBODY; 4]) << quad);
            for &fact in &choice.facts {
                let row = self.0.write(mix(fact, block.number));
                members(quads).for_each(|quad| row[quad].step(errors[quad], pace));
            }
        }
    }
}

/// Sorts the contenders into blocks. A predicate that takes a forgotten one's slot starts from its weights, and soon
/// moves them.
fn arrange(choice: &mut Choice) {
    for &candidate in &choice.contenders {
        let predicate = choice.symbol(candidate);
        let column = predicate.slot() * 2 + usize::from(predicate.sign() == Sign::Close);
        let number = (column / COLUMNS) as u32;
        let at = choice.blocks.iter().position(|block| block.number == number).unwrap_or(choice.blocks.len());
        if at == choice.blocks.len() {
            choice.blocks.push(Block { number, members: [[NOBODY; 4]; QUADS] });
        }
        choice.blocks[at].members.as_flattened_mut()[column % COLUMNS] = candidate;
    }
}
