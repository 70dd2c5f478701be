//! What a projector keeps for each column that it projects, and the guesses that need nothing more.

use super::cases::{CaseSample, Cases};
use super::changes::Changes;
use crate::math::tree::{Tree, TreeLimits};
use crate::projection::forecast::band::Band;
use crate::projection::settings::ProjectorKind;
use crate::projection::term::Term;
use crate::projection::window::Window;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// So many targets share their precedents and are inputs to each other's linear models.
pub const GROUP: usize = 8;
/// No guess is more than this many times the largest change seen.
const LARGEST_GUESS: f64 = 1.5;
/// The recent mean is of so many steps.
const MEAN_STEPS: u8 = 16;
/// The most cases whose changes a leaf sums up.
const LEAF_SAMPLE: usize = 32;
/// A feature is noisy if its changes differ from each other by this many times their size.
const NOISINESS: f64 = 1.1;
/// The share of the sums of changes and accelerations that is kept at each case.
const MOTION_DECAY: f64 = 0.999;

#[derive(Default, Serialize, Deserialize)]
pub struct TargetModel {
    column: usize,
    tree: Tree,
    /// For each leaf of the tree, the median change at each step.
    leaves: Vec<f32>,
    /// Each key's share in what the tree explains.
    gains: Vec<f32>,
    largest_change: f32,
    /// The decaying sums of the sizes of its changes, and of their changes.
    change_sum: f64,
    acceleration_sum: f64,
    /// Whether it has other precedents than the smooth features of its group.
    pub is_set_apart: bool,
}

impl TargetModel {
    pub fn new(column: usize) -> Self {
        Self { column, ..Self::default() }
    }

    pub fn column(&self) -> usize {
        self.column
    }

    /// A key's share in what its tree explains.
    pub fn gain(&self, key: usize) -> Option<f32> {
        self.gains.get(key).copied()
    }

    pub fn is_noisy(&self) -> bool {
        self.acceleration_sum > NOISINESS * self.change_sum
    }

    /// Takes in the changes that followed the present of a window.
    pub fn note(&mut self, window: &Window, changes: &[f32]) {
        self.largest_change = changes.iter().fold(self.largest_change, |most, change| most.max(change.abs()));
        let acceleration = window.term(Term::Acceleration { column: self.column });
        if window.is_settled() && !acceleration.is_nan() {
            self.change_sum = MOTION_DECAY * self.change_sum + window.term(Term::since(self.column, 1)).abs();
            self.acceleration_sum = MOTION_DECAY * self.acceleration_sum + acceleration.abs();
        }
    }

    /// `places` are those of its own changes in a case.
    pub fn grow_tree(&mut self, sample: &CaseSample, cases: &Cases, places: Range<usize>, kind: ProjectorKind) {
        let (count, is_plain) = (sample.slots.len(), kind == ProjectorKind::Trees);
        let changes_of = |row: usize| &cases.get(sample.slots[row]).changes;
        // Short tracks leave the last steps of a band unknown.
        let is_known =
            |&place: &usize| (0..count).filter(|&row| changes_of(row).get(place).is_nan()).count() * 2 < count;
        let place = places.clone().rfind(is_known).unwrap_or(places.start);
        // Square roots keep a few large changes from deciding every split.
        let compress = |change: f32| if is_plain { change } else { change.abs().sqrt().copysign(change) };
        let targets = Vec::from_iter((0..count).map(|row| compress(changes_of(row).get(place))));
        let limits = if is_plain {
            TreeLimits { leaves: 256, least_rows: 3 }
        } else {
            TreeLimits { leaves: 48, least_rows: (count / 8).clamp(2, 16) }
        };
        let grown = sample.binned.grow(&targets, limits);
        let mut leaves = Vec::with_capacity(grown.leaves.len() * places.len());
        for rows in &grown.leaves {
            let changes = Vec::from_iter(rows.iter().take(LEAF_SAMPLE).map(|&row| changes_of(row as usize)));
            // Where none of them went so far, the last known change stands.
            leaves.extend(Changes::medians(&changes, places.clone()).scan(0.0, |last, change| {
                *last = if change.is_nan() { *last } else { change };
                Some(*last)
            }));
        }
        (self.tree, self.leaves, self.gains) = (grown.tree, leaves, grown.gains);
    }

    pub fn guess_by_velocity(&self, window: &Window, band: Band, changes: &mut [f64]) {
        let velocity = window.term(Term::since(self.column, 1));
        changes.iter_mut().zip(band.steps()).for_each(|(change, step)| *change = velocity * step as f64);
    }

    pub fn guess_by_mean(&self, window: &Window, changes: &mut [f64]) {
        changes.fill(-window.term(Term::Change { column: self.column, lag: 0, from: 0, to: MEAN_STEPS }));
    }

    /// Leaves the changes as they are if the tree has not been grown.
    pub fn guess_by_tree(&self, window: &Window, keys: &[Term], changes: &mut [f64]) {
        let leaf = self.tree.leaf(|key| window.term(keys[key]));
        let medians = leaf.map_or(&[][..], |leaf| &self.leaves[leaf * changes.len()..]);
        changes.iter_mut().zip(medians).for_each(|(change, &median)| *change = median.into());
    }

    /// Keeps any expert's guess near the changes that have been seen.
    #[inline]
    pub fn bound(&self, changes: &mut [f64]) {
        let bound = LARGEST_GUESS * f64::from(self.largest_change);
        changes.iter_mut().for_each(|change| *change = if change.is_nan() { 0.0 } else { change.clamp(-bound, bound) });
    }
}
