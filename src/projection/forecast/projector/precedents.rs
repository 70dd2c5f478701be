//! Finding precedents, and guessing from them: by their medians, and by smooth surfaces fitted through them.

use super::cases::{Case, Cases};
use super::changes::Changes;
use super::surface::{SURFACE_PRECEDENTS, SURFACES};
use crate::math::{Index, Neighbour, Padded, Point, padded};
use crate::projection::forecast::band::Band;
use crate::projection::forecast::expert::Expert;
use crate::projection::term::Term;
use crate::projection::window::Window;
use smallvec::SmallVec;
use std::ops::Range;

const MEDIANS: [Median; 2] =
    [Median { expert: Expert::MedianOfFew, precedents: 8 }, Median { expert: Expert::MedianOfMany, precedents: 32 }];
/// One cell of the index is searched for each so many precedents,
const PRECEDENTS_PER_CELL: usize = 6;
/// and so many more.
const EXTRA_CELLS: usize = 4;

/// A search of one of a projector's indexes.
pub struct PrecedentSearch<'a> {
    pub band: Band,
    pub keys: &'a [Term],
    pub cases: &'a Cases,
    pub index: &'a Index,
}

/// A case that is near the present.
pub struct Found<'a> {
    pub neighbour: Neighbour,
    pub case: &'a Case,
}

struct Median {
    expert: Expert,
    /// How many of the nearest it is of.
    precedents: usize,
}

impl<'a> PrecedentSearch<'a> {
    /// Nearest first.
    pub fn find(&self, window: &Window, count: usize) -> Vec<Found<'a>> {
        let nearest = self.nearest(&self.point(window), window, count);
        nearest.into_iter().map(|neighbour| Found { neighbour, case: self.cases.get(neighbour.slot()) }).collect()
    }

    /// Reports the guess of each expert that is asked for each of a group of targets. Both closures number those from
    /// 0.
    pub fn guess(
        &self,
        window: &Window,
        group: Range<usize>,
        is_asked: impl Fn(usize, Expert) -> bool,
        mut report: impl FnMut(usize, Expert, &mut [f64]),
    ) {
        let is_wanted = |expert| (0..group.len()).any(|target| is_asked(target, expert));
        let medians = MEDIANS.iter().filter(|median| is_wanted(median.expert));
        let surfaces = SmallVec::<[_; SURFACES.len()]>::from_iter(SURFACES.iter().filter(|it| is_wanted(it.expert)));
        let counts = medians.clone().map(|median| median.precedents);
        let Some(count) = counts.chain(surfaces.first().map(|_| SURFACE_PRECEDENTS)).max() else { return };
        let point = self.point(window);
        let nearest = self.nearest(&point, window, count);
        if nearest.is_empty() {
            return;
        }

        let rows = Vec::from_iter(nearest.iter().map(|neighbour| &self.cases.get(neighbour.slot()).changes));
        let span = self.band.len();
        let places = group.start * span..group.end * span;
        let mut report_all = |expert, mut guesses: Padded| {
            for target in (0..group.len()).filter(|&target| is_asked(target, expert)) {
                report(target, expert, &mut guesses.as_flattened_mut()[target * span..]);
            }
        };
        for &Median { expert, precedents } in medians {
            let changes = Changes::medians(&rows[..precedents.min(rows.len())], places.clone());
            report_all(expert, padded(places.len(), changes.map(f64::from)));
        }
        for alike in surfaces.chunk_by(|one, other| one.kernel == other.kernel) {
            let grams = std::iter::repeat_n(alike[0].kernel.gram(self.index, &point, &nearest), alike.len());
            for (surface, gram) in alike.iter().zip(grams) {
                let shares = surface.shares(gram, &nearest);
                report_all(surface.expert, Changes::weighted(&rows, shares.as_flattened(), places.clone()));
            }
        }
    }

    fn point(&self, window: &Window) -> Point {
        self.index.point(|key| window.term(self.keys[key]))
    }

    /// Cases whose outcome stops short of the wanted steps are taken only if there are no others.
    fn nearest(&self, point: &[f32], window: &Window, count: usize) -> Vec<Neighbour> {
        let cells = count / PRECEDENTS_PER_CELL + EXTRA_CELLS;
        let search =
            |step| self.index.nearest(point, count, cells, |slot| self.cases.is_known(slot, window.as_of, step));
        let nearest = search(window.wanted_steps.min(self.band.last));
        if nearest.is_empty() { search(0) } else { nearest }
    }
}
