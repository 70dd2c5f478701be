//! The indexes by which each group of targets finds its precedents, on the keys that their trees found to matter.

use super::cases::Cases;
use super::target::TargetModel;
use crate::math::{Axis, Index, Scale};
use crate::projection::term::Term;
use serde::{Deserialize, Serialize};
use strum::EnumCount;

/// With fewer cases, the trees cannot tell which keys matter.
const RELEVANCE_CASES: usize = 300;
/// A column with less of every tree's gain than this is ignored. The others count nearly alike.
const LEAST_GAIN: f32 = 0.006;
/// Changes hold more of the noise than levels do, so they count for less in a distance: the last one,
const LAST_CHANGE_WEIGHT: f64 = 0.5;
/// and those over more steps.
const LONGER_CHANGE_WEIGHT: f64 = 0.7;
const MOST_AXES: usize = 32;

/// Group after group, an index for each subgroup.
#[derive(Default, Serialize, Deserialize)]
pub struct GroupIndexes(Vec<Index>);

/// Smooth features are projected from very near precedents, which the noise of other features would hide. So noisy
/// ones that the smooth ones do not depend on are set apart.
#[derive(Clone, Copy, PartialEq, EnumCount)]
pub enum Subgroup {
    Main,
    /// Its index is empty if it has no members.
    SetApart,
}

impl Subgroup {
    pub fn of(target: &TargetModel) -> Self {
        if target.is_set_apart { Self::SetApart } else { Self::Main }
    }

    fn place(self, group: usize) -> usize {
        group * Self::COUNT + self as usize
    }
}

impl GroupIndexes {
    /// New groups get empty indexes.
    pub fn widen(&mut self, groups: usize) {
        self.0.resize_with(groups * Subgroup::COUNT, Index::default);
    }

    pub fn get(&self, group: usize, subgroup: Subgroup) -> &Index {
        &self.0[subgroup.place(group)]
    }

    pub fn all(&self) -> &[Index] {
        &self.0
    }

    pub fn all_mut(&mut self) -> &mut [Index] {
        &mut self.0
    }

    /// Sorts a group's members into subgroups, and indexes the cases for each. `scales` are those of the first keys.
    pub fn rebuild(
        &mut self,
        group: usize,
        members: &mut [TargetModel],
        keys: &[Term],
        scales: &[Scale],
        cases: &Cases,
    ) {
        let all = axes(members.iter(), keys, scales, cases.len());
        let smooth = axes(members.iter().filter(|target| !target.is_noisy()), keys, scales, cases.len());
        let is_split = smooth.len() < all.len() && !members.iter().all(TargetModel::is_noisy);
        members.iter_mut().for_each(|target| target.is_set_apart = is_split && target.is_noisy());
        let index = |axes| Index::new(axes, cases.len(), |slot| &cases.get(slot).keys);
        (self.0[Subgroup::Main.place(group)], self.0[Subgroup::SetApart.place(group)]) =
            if is_split { (index(smooth), index(all)) } else { (index(all), Index::default()) };
    }
}

/// The keys that the targets' trees have use for.
fn axes<'a>(
    targets: impl Iterator<Item = &'a TargetModel> + Clone,
    keys: &[Term],
    scales: &[Scale],
    case_count: usize,
) -> Vec<Axis> {
    let gain = |key| targets.clone().filter_map(|target| target.gain(key)).fold(0.0, f32::max);
    // A tree seldom gets as far as the finer keys of a column, but a surface needs them all: they share the best gain.
    let mut ranked = Vec::new();
    for of_column in keys[..scales.len()].chunk_by(|a, b| a.column() == b.column()) {
        let of_column = ranked.len()..ranked.len() + of_column.len();
        let shared = of_column.clone().map(gain).fold(0.0, f32::max);
        ranked.extend(of_column.map(|key| (key, shared)));
    }
    ranked.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let knows_relevance = case_count >= RELEVANCE_CASES && ranked.first().is_some_and(|&(_, gain)| gain > LEAST_GAIN);
    let axis = |(key, gain): (usize, f32)| {
        let Scale { centre, spread } = scales[key];
        let relevance = if knows_relevance { (gain - LEAST_GAIN).max(0.0).powf(0.03) } else { 1.0 };
        let weight = match keys[key] {
            Term::Change { from: ..=1, .. } => LAST_CHANGE_WEIGHT,
            Term::Change { .. } => LONGER_CHANGE_WEIGHT,
            _ => 1.0,
        };
        let is_of_use = relevance > 0.0 && spread > 1e-9 * centre.abs();
        is_of_use.then(|| Axis { key, centre, factor: f64::from(relevance) * weight / spread })
    };
    ranked.into_iter().filter_map(axis).take(MOST_AXES).collect()
}
