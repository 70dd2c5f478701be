//! A projector's cases, and which of them makes room for a new one.

use super::changes::Changes;
use crate::math::tree::BinnedRows;
use crate::math::{Index, sample_indices};
use crate::observation::Name;
use crate::projection::recent_frames::Stamp;
use crate::projection::slots::keep_slots;
use serde::{Deserialize, Serialize};

/// Wide cases are fewer, so that one projector holds at most about so many bytes of them.
const MOST_BYTES: usize = 24 << 20;

/// A situation and what followed it.
#[derive(Serialize, Deserialize)]
pub struct Case {
    pub keys: Box<[f64]>,
    pub changes: Changes,
    pub source: Source,
}

/// The frame that a case began with.
#[derive(Clone, Serialize, Deserialize)]
pub struct Source {
    pub track: Name,
    pub stamp: Stamp,
}

#[derive(Serialize, Deserialize)]
pub struct Cases {
    slots: Vec<Case>,
    /// For each slot.
    known: Vec<Known>,
    limit: usize,
    added: usize,
}

/// When a case's outcome became known, and up to which step.
#[derive(Serialize, Deserialize)]
pub struct Known {
    pub seq: u64,
    pub last_step: usize,
}

/// Some cases, ready to have trees grown on them.
#[derive(Serialize, Deserialize)]
pub struct CaseSample {
    /// For each row.
    pub slots: Vec<usize>,
    pub binned: BinnedRows,
}

impl Cases {
    pub fn new(limit: usize) -> Self {
        Self { slots: Vec::new(), known: Vec::new(), limit, added: 0 }
    }

    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// How many it has ever had.
    pub fn added(&self) -> usize {
        self.added
    }

    pub fn get(&self, slot: usize) -> &Case {
        &self.slots[slot]
    }

    /// Whether a case was known by a `seq`, and up to a step. One from the end of a short track is not.
    pub fn is_known(&self, slot: usize, seq: u64, step: usize) -> bool {
        self.known[slot].seq <= seq && self.known[slot].last_step >= step
    }

    /// Up to `most` at random, with so many of their keys.
    pub fn sample(&self, most: usize, keys: usize) -> CaseSample {
        let slots = sample_indices(self.len(), most, self.added as u64);
        let rows = Vec::from_iter(slots.iter().map(|&slot| &*self.slots[slot].keys));
        CaseSample { binned: BinnedRows::new(&rows, keys), slots }
    }

    /// Forgets at random those that are over the new limit, and returns whether there were any.
    pub fn set_limit(&mut self, limit: usize, indexes: &mut [Index]) -> bool {
        self.limit = limit;
        if self.len() <= limit {
            return false;
        }
        let kept = sample_indices(self.len(), limit, self.added as u64);
        keep_slots(&mut self.slots, &kept);
        keep_slots(&mut self.known, &kept);
        indexes.iter_mut().for_each(|index| index.refill(limit, |slot| &self.slots[slot].keys));
        true
    }

    pub fn add(&mut self, case: Case, known: Known, indexes: &mut [Index]) {
        self.added += 1;
        let limit = self.limit.min(MOST_BYTES / (size_of_val(&*case.keys) + size_of_val(case.changes.all())));
        let slot = if self.len() < limit {
            self.slots.push(case);
            self.known.push(known);
            self.len() - 1
        } else {
            let slot =
                indexes[0].slot_to_evict(&case.keys, self.len(), self.added as u64, |slot| &self.slots[slot].keys);
            (self.slots[slot], self.known[slot]) = (case, known);
            slot
        };
        indexes.iter_mut().for_each(|index| index.put(slot, &self.slots[slot].keys));
    }
}
