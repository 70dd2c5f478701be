//! Weights from facts of the present to candidate predicates. Those of neighbouring predicates share a row, so that one
//! look-up serves several: with dozens of sensors, this is most of the work of a choice.

use super::choice::{BLOCK_QUADS, Block, Candidate, Choice};
use super::weight::{LearningRate, Weights};
use crate::bit_set::members;
use crate::hash::mix;
use crate::math::Quad;
use crate::percept::symbol::Sign;
use crate::table::{Table, TableSize};
use serde::{Deserialize, Serialize};

const COLUMNS: usize = 4 * BLOCK_QUADS;
/// The most rows that one choice looks up.
const MAX_ROWS: usize = 512;
/// Stands in a column that no shortlisted candidate has.
const VACANT: Candidate = Candidate::MAX;

#[derive(Default, Serialize, Deserialize)]
pub struct Facts(Table<[Weights; BLOCK_QUADS]>);

impl Facts {
    pub fn set_limit(&mut self, limit: usize) {
        self.0.set_limit(limit);
    }

    pub fn size(&self) -> TableSize {
        self.0.size()
    }

    /// Adds the weights of the choice's facts to its shortlist. If that is spread over many rows, the last facts go.
    pub fn weigh(&self, choice: &mut Choice) {
        arrange(choice);
        choice.facts.truncate(MAX_ROWS / choice.blocks.len().max(1));
        for block in &choice.blocks {
            self.sum(&choice.facts, block, |candidate, sum| choice.scores[usize::from(candidate)] += sum);
        }
        choice.scores[usize::from(VACANT)] = 0.0;
    }

    /// Visits what [`Facts::weigh`] added to each candidate.
    pub fn contributions(&self, choice: &Choice, mut visit: impl FnMut(Candidate, f32)) {
        choice.blocks.iter().for_each(|block| self.sum(&choice.facts, block, &mut visit));
    }

    /// `visit` is also given [`VACANT`], which spares a test for each column.
    #[inline]
    fn sum(&self, facts: &[u64], block: &Block, mut visit: impl FnMut(Candidate, f32)) {
        let rows = facts.iter().filter_map(|&fact| self.0.get(mix(fact, block.number)));
        let sums =
            rows.fold([Quad::ZERO; BLOCK_QUADS], |sum, row| std::array::from_fn(|quad| sum[quad] + row[quad].value()));
        for (members, sums) in block.members.into_iter().zip(sums).filter(|(members, _)| *members != [VACANT; 4]) {
            members.into_iter().zip(sums.0).for_each(|(candidate, sum)| visit(candidate, sum));
        }
    }

    /// A row in which no error is greater than `least` is left alone.
    pub fn learn(&mut self, choice: &Choice, error: impl Fn(Candidate) -> f32, least: f32, rate: LearningRate) {
        for block in &choice.blocks {
            let errors = block.members.map(|members| Quad(members.map(&error)));
            let Quad(largest) = errors.iter().fold(Quad::ZERO, |most, errors| most.max(errors.abs()));
            if !largest.iter().any(|&error| error > least) {
                continue;
            }
            let quads =
                (0..BLOCK_QUADS).fold(0u8, |set, quad| set | u8::from(block.members[quad] != [VACANT; 4]) << quad);
            for &fact in &choice.facts {
                let row = self.0.write(mix(fact, block.number));
                members(quads).for_each(|quad| row[quad].step(errors[quad], rate));
            }
        }
    }
}

/// Sorts the shortlist into blocks. A predicate that takes a forgotten one's slot starts from its weights, and soon
/// moves them.
fn arrange(choice: &mut Choice) {
    for &candidate in &choice.shortlist {
        let predicate = choice.symbol(candidate);
        let column = predicate.slot() * 2 + usize::from(predicate.sign() == Sign::Close);
        let number = (column / COLUMNS) as u32;
        let at = choice.blocks.iter().position(|block| block.number == number).unwrap_or(choice.blocks.len());
        if at == choice.blocks.len() {
            choice.blocks.push(Block { number, members: [[VACANT; 4]; BLOCK_QUADS] });
        }
        choice.blocks[at].members.as_flattened_mut()[column % COLUMNS] = candidate;
    }
}
