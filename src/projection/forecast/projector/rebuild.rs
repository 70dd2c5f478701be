//! When a projector's trees are grown again, and its indexes rebuilt by what the trees found to matter. The work is
//! spread over cases, so that no frame waits for all of it.

use super::cases::{CaseSample, Cases};
use super::target::GROUP;
use serde::{Deserialize, Serialize};

/// A rebuild starts after this many new cases for each that the last one had.
const NEW_CASES: f64 = 0.75;
/// After a new column, it starts within so many cases.
const SOON: usize = 64;
/// Trees are grown on at most so many cases.
const SAMPLE: usize = 2_000;
/// A turn ends once it has looked at about so many keys of cases.
const KEYS_PER_TURN: usize = 50_000;

#[derive(Default, Serialize, Deserialize)]
pub struct RebuildSchedule {
    /// How many cases will have been added when the next begins.
    due: usize,
    under_way: Option<Rebuild>,
}

/// Each group's trees are grown, and then its indexes rebuilt.
pub enum Task {
    /// Of this target.
    GrowTree(usize),
    /// Of this group.
    Reindex(usize),
}

#[derive(Serialize, Deserialize)]
struct Rebuild {
    sample: CaseSample,
    /// How many targets there were at its start.
    targets: usize,
    trees_grown: usize,
    groups_indexed: usize,
}

impl RebuildSchedule {
    /// New columns should not wait for a long stream's next rebuild.
    pub fn start_soon(&mut self, cases: &Cases) {
        self.due = self.due.min(cases.added() + SOON);
    }

    /// Starts again with the next case, as the slots of the sample have changed.
    pub fn restart(&mut self) {
        *self = Self::default();
    }

    /// Has a few of the tasks that are due done, for a projector with so many keys and targets.
    pub fn take_turn(&mut self, cases: &Cases, keys: usize, targets: usize, mut work: impl FnMut(Task, &CaseSample)) {
        if self.under_way.is_none() && cases.added() >= self.due {
            self.due = cases.added() + (cases.len() as f64 * NEW_CASES).ceil() as usize;
            let sample = cases.sample(SAMPLE, keys);
            self.under_way = Some(Rebuild { sample, targets, trees_grown: 0, groups_indexed: 0 });
        }
        let Some(rebuild) = &mut self.under_way else { return };
        for _ in 0..(KEYS_PER_TURN / (cases.len().min(SAMPLE) * keys)).max(1) {
            if rebuild.trees_grown == rebuild.targets.min((rebuild.groups_indexed + 1) * GROUP) {
                work(Task::Reindex(rebuild.groups_indexed), &rebuild.sample);
                rebuild.groups_indexed += 1;
            } else {
                work(Task::GrowTree(rebuild.trees_grown), &rebuild.sample);
                rebuild.trees_grown += 1;
            }
            if rebuild.groups_indexed * GROUP >= rebuild.targets {
                self.under_way = None;
                return;
            }
        }
    }
}
