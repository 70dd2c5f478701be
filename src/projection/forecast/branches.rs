//! Finding where precedents branch, though nothing in the present says which branch it will be.

use super::band::Band;
use super::projector::{Case, Changes, Found};
use crate::math::{Floats, Index, Point};
use crate::projection::layout::Layout;
use crate::projection::window::Window;

/// Two branches must end this many times further apart than the precedents of either are from their own branch's end.
const LEAST_END_SEPARATION: f32 = 6.0;
/// If their starts are further apart than this, by the same measure, the present tells which branch it is.
const MOST_START_SEPARATION: f32 = 2.0;
/// A branch must have been taken on so many separate occasions.
const LEAST_OCCASIONS: usize = 2;
const MOST_BRANCHES: usize = 4;

pub struct BranchFinder<'a> {
    pub layout: &'a Layout,
    /// The index and band of the projector that found the precedents.
    pub index: &'a Index,
    pub band: Band,
    pub projected: &'a Window,
}

pub struct Branch {
    /// Of the precedents.
    pub share: f32,
    pub window: Window,
}

/// A precedent whose end is known.
struct Path<'a> {
    case: &'a Case,
    /// In the index.
    slot: usize,
    /// How far it got, in standard deviations of each of the first features, which it was chosen for.
    end: Floats,
}

impl BranchFinder<'_> {
    /// Likeliest first; none unless there are several.
    pub fn find(&self, precedents: &[Found]) -> Vec<Branch> {
        let mut clusters = vec![Vec::from_iter(precedents.iter().filter_map(|found| self.path(found)))];
        let (total, mut at) = (clusters[0].len() as f32, 0);
        while at < clusters.len() && clusters.len() < MOST_BRANCHES {
            match self.split_off(&mut clusters[at]) {
                Some(other) => clusters.push(other),
                None => at += 1,
            }
        }
        clusters.sort_by_key(|paths| std::cmp::Reverse(paths.len()));
        let several = if clusters.len() > 1 { &clusters[..] } else { &[] };
        several.iter().map(|paths| Branch { share: paths.len() as f32 / total, window: self.along(paths) }).collect()
    }

    fn path<'a>(&self, &Found { neighbour, case }: &Found<'a>) -> Option<Path<'a>> {
        let mut end = Floats::default();
        for ((end, &column), target) in end.iter_mut().zip(self.layout.targets()).zip(1..) {
            let spread = (self.layout.columns()[column].spread as f32).max(f32::MIN_POSITIVE);
            *end = case.changes.get(target * self.band.len() - 1) / spread;
        }
        end.iter().all(|end| end.is_finite()).then_some(Path { case, slot: neighbour.slot(), end })
    }

    /// Takes out the paths of another branch, if there is one.
    fn split_off<'a>(&self, paths: &mut Vec<Path<'a>>) -> Option<Vec<Path<'a>>> {
        let furthest_from = |end: &Floats| {
            let distances = paths.iter().map(|path| (distance(&path.end, end), path.end));
            distances.max_by(|(a, _), (b, _)| a.total_cmp(b)).map(|(_, end)| end)
        };
        let one = furthest_from(&paths.first()?.end)?;
        let other = furthest_from(&one)?;
        let is_other = |path: &Path| distance(&path.end, &other) < distance(&path.end, &one);
        let sides: [Vec<_>; 2] = paths.iter().partition(|path| is_other(path)).into();
        let is_branching = sides.iter().all(|side| self.has_recurred(side))
            && separation(&sides, |path| path.end) > LEAST_END_SEPARATION
            && separation(&sides, |path| Point::from_iter(self.index.coordinates(path.slot))) < MOST_START_SEPARATION;
        is_branching.then(|| paths.extract_if(.., |path| is_other(path)).collect())
    }

    /// Whether the paths are of enough occasions. Those that overlap on one track are of the same.
    fn has_recurred(&self, paths: &[&Path]) -> bool {
        let duration = self.projected.pace * self.band.last as f64;
        let overlap = |a: &Case, b: &Case| {
            a.source.track == b.source.track && (a.source.stamp.time - b.source.stamp.time).abs() <= duration
        };
        let is_first = |&at: &usize| !paths[..at].iter().any(|earlier| overlap(earlier.case, paths[at].case));
        (0..paths.len()).filter(is_first).nth(LEAST_OCCASIONS - 1).is_some()
    }

    /// The projected window, with the band's steps as the paths' median has them. Earlier steps bend toward that.
    fn along(&self, paths: &[Path]) -> Window {
        let (projected, mut window, steps) = (self.projected, self.projected.clone(), self.band.steps());
        let cases = Vec::from_iter(paths.iter().map(|path| &path.case.changes));
        let changes = Vec::from_iter(Changes::medians(&cases, 0..self.layout.targets().len() * steps.len()));
        for (&column, changes) in self.layout.targets().iter().zip(changes.chunks(steps.len())) {
            let median = |step: usize| {
                let change = Some(changes[step - steps.start]).filter(|change| !change.is_nan()).unwrap_or(0.0);
                let now = projected.start(column);
                self.layout.columns()[column].bounded(now + projected.in_own_unit(column, change.into()), now)
            };
            let offset = median(steps.start) - projected.ahead(column)[steps.start];
            for step in 1..steps.end {
                let value = &mut window.ahead_mut(column)[step];
                *value = if step < steps.start {
                    *value + offset * (step as f64 / steps.start as f64).powi(2)
                } else {
                    median(step)
                };
            }
        }
        window
    }
}

/// The distance between the sides' centres, over the scatter along the line between them.
fn separation<P: AsRef<[f32]>>(sides: &[Vec<&Path>; 2], place: impl Fn(&Path) -> P) -> f32 {
    let sides = sides.each_ref().map(|side| Vec::from_iter(side.iter().map(|path| place(path))));
    let centres = sides.each_ref().map(|side| {
        let mean = |axis: usize| side.iter().map(|point| point.as_ref()[axis]).sum::<f32>() / side.len() as f32;
        Point::from_iter((0..side[0].as_ref().len()).map(mean))
    });
    let [from, to] = &centres;
    let gap = distance(from, to);
    let line = Point::from_iter(to.iter().zip(from).map(|(to, from)| (to - from) / gap));
    let scatter = |(side, centre): (&Vec<P>, &Point)| {
        let along = |point: &P| {
            point.as_ref().iter().zip(centre).zip(&line).map(|((at, centre), line)| (at - centre) * line).sum::<f32>()
        };
        (side.iter().map(|point| along(point).powi(2)).sum::<f32>() / side.len() as f32).sqrt()
    };
    if gap > 0.0 { gap / sides.iter().zip(&centres).map(scatter).fold(0.0, f32::max) } else { 0.0 }
}

fn distance(one: &[f32], other: &[f32]) -> f32 {
    one.iter().zip(other).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt()
}
