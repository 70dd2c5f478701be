//! Finding where precedents part ways though nothing in the present says which way it will be.

use super::Learner;
use super::projector::{BANDS, Case, Changes};
use super::window::Window;
use crate::math::{Floats, Index, Neighbour, Point};

/// Two ways must end this many times further apart than the precedents of either are from their own way's end.
const PARTING: f32 = 6.0;
/// If their beginnings are further apart than this, by the same measure, the present tells which way it is.
const TELLING: f32 = 2.0;
/// A way must have been taken on so many separate occasions.
const LEAST_PASSES: usize = 2;
const MOST_WAYS: usize = 4;

struct Traveller<'a> {
    case: &'a Case,
    /// In the index.
    slot: usize,
    /// How far it got, in standard deviations of each of the first features, which it was chosen for.
    end: Floats,
}

impl Learner {
    /// Each way with its share of the precedents, likeliest first; none unless there are several.
    pub(super) fn forks(&self, band: usize, window: &Window, precedents: &[(Neighbour, &Case)]) -> Vec<(f32, Window)> {
        let Some(index) = self.projectors[band].index() else { return Vec::new() };
        let mut ways = vec![self.travellers(band, precedents)];
        let (total, mut at) = (ways[0].len() as f32, 0);
        while at < ways.len() && ways.len() < MOST_WAYS {
            match part(&mut ways[at], index, window.pace * BANDS[band].1 as f64) {
                Some(other) => ways.push(other),
                None => at += 1,
            }
        }
        ways.sort_by_key(|way| std::cmp::Reverse(way.len()));
        let several = if ways.len() > 1 { &ways[..] } else { &[] };
        several.iter().map(|way| (way.len() as f32 / total, self.way(band, window, way))).collect()
    }

    fn travellers<'a>(&self, band: usize, precedents: &[(Neighbour, &'a Case)]) -> Vec<Traveller<'a>> {
        let traveller = |&(neighbour, case): &(Neighbour, &'a Case)| {
            let mut end = Floats::default();
            for ((end, &column), target) in end.iter_mut().zip(&self.layout.targets).zip(1..) {
                let spread = (self.layout.columns[column].spread as f32).max(f32::MIN_POSITIVE);
                *end = case.changes.get(target * BANDS[band].len() - 1) / spread;
            }
            Traveller { case, slot: neighbour.slot(), end }
        };
        precedents.iter().map(traveller).filter(|traveller| traveller.end.iter().all(|end| end.is_finite())).collect()
    }

    /// The projected window, with the band's steps as the travellers' median has them. Earlier steps bend toward that.
    fn way(&self, band: usize, projected: &Window, travellers: &[Traveller]) -> Window {
        let (mut window, steps) = (projected.clone(), BANDS[band].steps());
        let cases = Vec::from_iter(travellers.iter().map(|traveller| &traveller.case.changes));
        let changes = Vec::from_iter(Changes::usual(&cases, 0..self.layout.targets.len() * steps.len()));
        for (&column, changes) in self.layout.targets.iter().zip(changes.chunks(steps.len())) {
            let usual = |step: usize| {
                let change = Some(changes[step - steps.start]).filter(|change| !change.is_nan()).unwrap_or(0.0);
                let now = projected.start(column);
                self.layout.columns[column].bounded(now + projected.unstretched(column, change.into()), now)
            };
            let offset = usual(steps.start) - projected.ahead(column)[steps.start];
            for step in 1..steps.end {
                let value = &mut window.ahead_mut(column)[step];
                *value = if step < steps.start {
                    *value + offset * (step as f64 / steps.start as f64).powi(2)
                } else {
                    usual(step)
                };
            }
        }
        window
    }
}

/// Takes out those that went another way, if there are such. Cases within `duration` on one track are of one pass.
fn part<'a>(travellers: &mut Vec<Traveller<'a>>, index: &Index, duration: f64) -> Option<Vec<Traveller<'a>>> {
    let furthest_from = |end: &Floats| {
        let distances = travellers.iter().map(|traveller| (distance(&traveller.end, end), traveller.end));
        distances.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, end)| end)
    };
    let one = furthest_from(&travellers.first()?.end)?;
    let other = furthest_from(&one)?;
    let goes_other_way = |traveller: &Traveller| distance(&traveller.end, &other) < distance(&traveller.end, &one);
    let sides: (Vec<_>, Vec<_>) = travellers.iter().partition(|traveller| goes_other_way(traveller));
    let sides = [sides.0, sides.1];
    let is_fork = sides.iter().all(|side| passes(side, duration) >= LEAST_PASSES)
        && separation(&sides, |traveller| traveller.end) > PARTING
        && separation(&sides, |traveller| Point::from_iter(index.coordinates(traveller.slot))) < TELLING;
    is_fork.then(|| travellers.extract_if(.., |traveller| goes_other_way(traveller)).collect())
}

fn passes(side: &[&Traveller], duration: f64) -> usize {
    let is_same_pass = |a: &Case, b: &Case| {
        a.source.track == b.source.track && (a.source.stamp.time - b.source.stamp.time).abs() <= duration
    };
    let is_first = |&at: &usize| !side[..at].iter().any(|earlier| is_same_pass(earlier.case, side[at].case));
    (0..side.len()).filter(is_first).take(LEAST_PASSES).count()
}

/// The distance between the sides' centres, over the scatter along the line between them.
fn separation<P: AsRef<[f32]>>(sides: &[Vec<&Traveller>; 2], place: impl Fn(&Traveller) -> P) -> f32 {
    let sides = sides.each_ref().map(|side| Vec::from_iter(side.iter().map(|traveller| place(traveller))));
    let centres = sides.each_ref().map(|side| {
        let mean = |axis: usize| side.iter().map(|point| point.as_ref()[axis]).sum::<f32>() / side.len() as f32;
        Point::from_iter((0..side[0].as_ref().len()).map(mean))
    });
    let gap = distance(&centres[0], &centres[1]);
    let line = Point::from_iter(centres[1].iter().zip(&centres[0]).map(|(to, from)| (to - from) / gap));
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
