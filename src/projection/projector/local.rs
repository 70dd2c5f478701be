//! Guessing from precedents: by their medians, and by smooth surfaces laid through them.

use super::changes::Changes;
use super::kernel::{PRECEDENTS, SURFACES};
use super::{GROUP, Projector, Target, Weights, expert};
use crate::math::{Index, Neighbour, Padded, Point, padded};
use crate::projection::window::Window;
use smallvec::SmallVec;

/// How many of the nearest precedents each median is of.
pub const MEDIANS: [usize; 2] = [8, 32];
/// One cell of the index is searched for each so many precedents, and a few more.
const EFFORT: (usize, usize) = (6, 4);

impl Projector {
    pub(super) fn retrieve(&self, index: &Index, window: &Window, count: usize) -> (Point, Vec<Neighbour>) {
        let (point, effort) = (index.point(|key| window.term(self.keys[key])), count / EFFORT.0 + EFFORT.1);
        let search = |steps| index.nearest(&point, count, effort, |slot| self.cases.serves(slot, window.as_of, steps));
        let nearest = search(window.wanted.min(self.band.1));
        let nearest = if nearest.is_empty() { search(0) } else { nearest };
        (point, nearest)
    }

    pub(super) fn guess_by_precedent(
        &self,
        group: usize,
        is_apart: bool,
        window: &Window,
        weights: &[Weights],
        mut hear: impl FnMut(usize, usize, &mut [f64]),
    ) {
        let (index, span) = (&self.indexes[2 * group + usize::from(is_apart)], self.band.len());
        let asked = |(target, weights): (&Target, &Weights)| {
            let experts = (expert::MEDIAN..expert::SIMULATION).filter(|_| target.is_apart == is_apart);
            experts.fold(0, |asked, expert| asked | u32::from(weights[expert] > 0.0) << expert)
        };
        let asked = SmallVec::<[_; GROUP]>::from_iter(self.targets[group * GROUP..].iter().zip(weights).map(asked));
        let wanted = asked.iter().fold(0, |wanted, asked| wanted | asked);
        let is_wanted = |expert: usize| wanted >> expert & 1 == 1;
        let medians = (expert::MEDIAN..).zip(MEDIANS).filter(|&(expert, _)| is_wanted(expert));
        let surfaces = (expert::KERNEL..).zip(SURFACES).filter(|&(expert, _)| is_wanted(expert));
        let surfaces = SmallVec::<[_; SURFACES.len()]>::from_iter(surfaces);
        let Some(most) = medians.clone().map(|(_, count)| count).chain(surfaces.first().map(|_| PRECEDENTS)).max()
        else {
            return;
        };
        let (point, nearest) = self.retrieve(index, window, most);
        if nearest.is_empty() {
            return;
        }

        let rows = Vec::from_iter(nearest.iter().map(|neighbour| &self.cases.get(neighbour.slot()).changes));
        let places = group * GROUP * span..(group * GROUP + weights.len()) * span;
        let mut tell = |expert: usize, mut guesses: Padded| {
            for target in (0..asked.len()).filter(|&target| asked[target] >> expert & 1 == 1) {
                hear(target, expert, &mut guesses.as_flattened_mut()[target * span..]);
            }
        };
        for (expert, count) in medians {
            let usual = Changes::usual(&rows[..count.min(rows.len())], places.clone());
            tell(expert, padded(places.len(), usual.map(f64::from)));
        }
        for kin in surfaces.chunk_by(|(_, one), (_, other)| one.kernel == other.kernel) {
            let likenesses = std::iter::repeat_n(kin[0].1.kernel.likeness(index, &point, &nearest), kin.len());
            for (&(expert, surface), likeness) in kin.iter().zip(likenesses) {
                let shares = surface.shares(likeness, &nearest);
                tell(expert, Changes::weighted(&rows, shares.as_flattened(), places.clone()));
            }
        }
    }
}
