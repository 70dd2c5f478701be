//! Regrowing a projector's trees, and its indexes by what the trees found to matter. The work is spread over cases,
//! so that no frame waits for all of it.

use super::{Changes, GROUP, Projector, Target};
use crate::math::tree::{BinnedRows, TreeLimits};
use crate::math::{Axis, Index, Scale};
use crate::projection::settings::ProjectorKind;
use crate::projection::window::Term;
use serde::{Deserialize, Serialize};

/// The trees are grown again after this many new cases for each that they had.
const RENEWAL: f64 = 0.75;
/// They are grown on at most so many cases.
const SAMPLE: usize = 2_000;
/// A turn ends once it has looked at about so many keys of cases.
const TURN: usize = 50_000;
/// The most cases whose changes a leaf sums up.
const LEAF_SAMPLE: usize = 32;
/// With fewer cases, the trees cannot tell which keys matter.
const RELEVANCE_CASES: usize = 300;
/// A column with less of every tree's gain than this is ignored. The others count nearly alike.
const LEAST_GAIN: f32 = 0.006;
/// A feature is rough if its changes differ from each other by this many times their size, as those of noise do.
const ROUGHNESS: f64 = 1.1;
/// Changes hold more of the noise than levels do, so they count for less in a distance: the last, and longer ones.
const CHANGE_EMPHASES: [f64; 2] = [0.5, 0.7];
const MOST_AXES: usize = 32;

#[derive(Default, Serialize, Deserialize)]
pub struct Growth {
    /// How many cases will have been added when the next begins.
    due: usize,
    under_way: Option<Season>,
}

#[derive(Serialize, Deserialize)]
struct Season {
    slots: Vec<usize>,
    binned: BinnedRows,
    /// The targets that there were at its start, and how many of them have their tree.
    targets: usize,
    grown: usize,
    indexed: usize,
}

impl Growth {
    /// New columns should not wait for a long stream's next season.
    pub fn hasten(&mut self, added: usize) {
        self.due = self.due.min(added + 64);
    }

    /// Starts again with the next case, as the slots of the sample have changed.
    pub fn restart(&mut self) {
        *self = Self::default();
    }
}

impl Projector {
    /// Takes one turn at whatever is due.
    pub(super) fn grow(&mut self) {
        let mut season = match self.growth.under_way.take() {
            Some(season) => season,
            None if self.cases.added() >= self.growth.due => self.begin_season(),
            None => return,
        };
        for _ in 0..(TURN / (self.cases.len().min(SAMPLE) * self.keys.len())).max(1) {
            if season.grown == season.targets.min((season.indexed + 1) * GROUP) {
                self.reindex(season.indexed, &season);
                season.indexed += 1;
            } else {
                self.grow_tree(season.grown, &season);
                season.grown += 1;
            }
            if season.indexed * GROUP >= season.targets {
                return;
            }
        }
        self.growth.under_way = Some(season);
    }

    fn begin_season(&mut self) -> Season {
        let count = self.cases.len();
        self.growth.due = self.cases.added() + (count as f64 * RENEWAL).ceil() as usize;
        let slots = fastrand::Rng::with_seed(self.cases.added() as u64).choose_multiple(0..count, count.min(SAMPLE));
        let rows = Vec::from_iter(slots.iter().map(|&slot| &*self.cases.get(slot).keys));
        Season {
            binned: BinnedRows::new(&rows, self.keys.len()),
            slots,
            targets: self.targets.len(),
            grown: 0,
            indexed: 0,
        }
    }

    fn grow_tree(&mut self, at: usize, Season { slots, binned, .. }: &Season) {
        let (places, is_plain) = (at * self.band.len()..(at + 1) * self.band.len(), self.kind == ProjectorKind::Trees);
        let change = |row: usize, place| self.cases.get(slots[row]).changes.get(place);
        // Short tracks leave the last steps of a band unknown.
        let is_known =
            |&place: &usize| (0..slots.len()).filter(|&row| change(row, place).is_nan()).count() * 2 < slots.len();
        let place = places.clone().rfind(is_known).unwrap_or(places.start);
        // Roots keep a few large changes from deciding every split.
        let soften = |change: f32| if is_plain { change } else { change.abs().sqrt().copysign(change) };
        let targets = Vec::from_iter((0..slots.len()).map(|row| soften(change(row, place))));
        let shape = if is_plain {
            TreeLimits { leaves: 256, least_rows: 3 }
        } else {
            TreeLimits { leaves: 48, least_rows: (slots.len() / 8).clamp(2, 16) }
        };
        let grown = binned.grow(&targets, shape);
        let mut leaves = Vec::with_capacity(grown.leaves.len() * places.len());
        for rows in &grown.leaves {
            let cases =
                Vec::from_iter(rows.iter().take(LEAF_SAMPLE).map(|&row| &self.cases.get(slots[row as usize]).changes));
            // Where none of them went so far, the last known change stands.
            leaves.extend(Changes::usual(&cases, places.clone()).scan(0.0, |last, change| {
                *last = if change.is_nan() { *last } else { change };
                Some(*last)
            }));
        }
        let target = &mut self.targets[at];
        (target.tree, target.leaves, target.gains) = (grown.tree, leaves, grown.gains);
    }

    /// Smooth features are projected from very near precedents, which the noise of rough ones would hide. So if those
    /// have nothing to do with them, they are set apart.
    fn reindex(&mut self, group: usize, Season { binned, .. }: &Season) {
        let members = group * GROUP..self.targets.len().min((group + 1) * GROUP);
        let is_rough = |target: &Target| target.motion[1] > ROUGHNESS * target.motion[0];
        let targets = self.targets[members.clone()].iter();
        let (all, smooth) =
            (self.axes(targets.clone(), binned), self.axes(targets.clone().filter(|target| !is_rough(target)), binned));
        let is_split = smooth.len() < all.len() && !targets.clone().all(is_rough);
        self.targets[members].iter_mut().for_each(|target| target.is_apart = is_split && is_rough(target));
        let index = |axes| Index::new(axes, self.cases.len(), |slot| &self.cases.get(slot).keys);
        let indexes = if is_split { [index(smooth), index(all)] } else { [index(all), Index::default()] };
        self.indexes.splice(2 * group..2 * group + 2, indexes);
    }

    /// The keys that the targets' trees have use for.
    fn axes<'a>(&self, targets: impl Iterator<Item = &'a Target> + Clone, binned: &BinnedRows) -> Vec<Axis> {
        let gain = |key| targets.clone().filter_map(|target| target.gains.get(key).copied()).fold(0.0, f32::max);
        let gains = Vec::from_iter((0..binned.scales().len()).map(gain));
        // A tree seldom gets as far as the finer keys of a feature, but a smooth surface needs them all.
        let mut keys = Vec::new();
        for kin in self.keys[..gains.len()].chunk_by(|a, b| a.column() == b.column()) {
            let kin = keys.len()..keys.len() + kin.len();
            let shared = gains[kin.clone()].iter().copied().fold(0.0, f32::max);
            keys.extend(kin.map(|key| (key, shared)));
        }
        keys.sort_by(|a, b| b.1.total_cmp(&a.1));
        let knows_relevance = self.cases.len() >= RELEVANCE_CASES && keys[0].1 > LEAST_GAIN;
        let axis = |(key, gain): (usize, f32)| {
            let Scale { centre, spread } = binned.scales()[key];
            let weight = if knows_relevance { (gain - LEAST_GAIN).max(0.0).powf(0.03) } else { 1.0 };
            let emphasis = match self.keys[key] {
                Term::Change { from, .. } => CHANGE_EMPHASES[usize::from(from > 1)],
                _ => 1.0,
            };
            (weight > 0.0 && spread > 1e-9 * centre.abs()).then(|| Axis {
                key,
                centre,
                factor: f64::from(weight) * emphasis / spread,
            })
        };
        keys.into_iter().filter_map(axis).take(MOST_AXES).collect()
    }
}
