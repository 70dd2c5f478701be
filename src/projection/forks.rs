//! Finding where precedents part ways though nothing in the present says which way it will be.

use super::Learner;
use super::math::{Index, Neighbour, median};
use super::projector::{BANDS, Case};
use super::window::Window;

/// Two ways must end this many times further apart than the precedents of either are from their own way's end.
const PARTING: f32 = 6.0;
/// If their beginnings are further apart than this, by the same measure, the present tells which way it is.
const TELLING: f32 = 2.0;
/// A way must have been taken on so many separate occasions.
const LEAST_PASSES: usize = 2;
const MOST_WAYS: usize = 4;
/// Only the features that the precedents were chosen for count.
const MOST_TARGETS: usize = 8;

struct Traveller<'a> {
    case: &'a Case,
    /// Where it began, in the index.
    start: Vec<f32>,
    /// How far it got, in standard deviations of each feature.
    end: Vec<f32>,
}

impl Learner {
    /// Each way with its share of the precedents, likeliest first; none unless there are several.
    pub(super) fn forks(&self, band: usize, window: &Window, precedents: &[(Neighbour, &Case)]) -> Vec<(f32, Window)> {
        let Some(index) = self.projectors[band].index() else { return Vec::new() };
        let mut ways = vec![self.travellers(band, index, precedents)];
        let (total, mut at) = (ways[0].len() as f32, 0);
        while at < ways.len() && ways.len() < MOST_WAYS {
            match part(&mut ways[at], window.pace * BANDS[band].1 as f64) {
                Some(other) => ways.push(other),
                None => at += 1,
            }
        }
        ways.sort_by_key(|way| std::cmp::Reverse(way.len()));
        let several = if ways.len() > 1 { &ways[..] } else { &[] };
        several.iter().map(|way| (way.len() as f32 / total, self.way(band, window, way))).collect()
    }

    fn travellers<'a>(&self, band: usize, index: &Index, precedents: &[(Neighbour, &'a Case)]) -> Vec<Traveller<'a>> {
        let span = BANDS[band].len();
        let spreads = Vec::from_iter(
            self.layout.targets.iter().take(MOST_TARGETS).map(|&at| self.layout.columns[at].spread as f32),
        );
        let traveller = |&(neighbour, case): &(Neighbour, &'a Case)| {
            let end = (1..)
                .zip(&spreads)
                .map(|(target, spread)| case.change(target * span - 1) / spread.max(f32::MIN_POSITIVE));
            Traveller { case, start: index.coordinates(neighbour.slot()).collect(), end: end.collect() }
        };
        precedents.iter().map(traveller).filter(|traveller| traveller.end.iter().all(|end| end.is_finite())).collect()
    }

    /// The projected window, with the band's steps as the travellers' median has them. Earlier steps bend toward that.
    fn way(&self, band: usize, projected: &Window, travellers: &[Traveller]) -> Window {
        let (mut window, steps) = (projected.clone(), BANDS[band].steps());
        for (target, &column) in self.layout.targets.iter().enumerate() {
            let usual = |step: usize| {
                let changes =
                    travellers.iter().map(|traveller| traveller.case.change(target * steps.len() + step - steps.start));
                let change = median(&mut Vec::from_iter(changes.filter(|change| !change.is_nan())));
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
fn part<'a>(travellers: &mut Vec<Traveller<'a>>, duration: f64) -> Option<Vec<Traveller<'a>>> {
    let furthest_from = |end: &[f32]| {
        let furthest = travellers.iter().max_by(|a, b| distance(&a.end, end).total_cmp(&distance(&b.end, end)));
        furthest.map(|traveller| traveller.end.clone())
    };
    let one = furthest_from(&travellers.first()?.end)?;
    let other = furthest_from(&one)?;
    let goes_other_way = |traveller: &Traveller| distance(&traveller.end, &other) < distance(&traveller.end, &one);
    let sides: (Vec<_>, Vec<_>) = travellers.iter().partition(|traveller| goes_other_way(traveller));
    let sides = [sides.0, sides.1];
    let is_fork = sides.iter().all(|side| passes(side, duration) >= LEAST_PASSES)
        && separation(&sides, |traveller| &traveller.end) > PARTING
        && separation(&sides, |traveller| &traveller.start) < TELLING;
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
fn separation<'a>(sides: &[Vec<&Traveller<'a>>; 2], place: impl for<'b> Fn(&'b Traveller<'a>) -> &'b Vec<f32>) -> f32 {
    let centres = sides.each_ref().map(|side| {
        let mean = |axis: usize| side.iter().map(|traveller| place(traveller)[axis]).sum::<f32>() / side.len() as f32;
        Vec::from_iter((0..place(side[0]).len()).map(mean))
    });
    let gap = distance(&centres[0], &centres[1]);
    let along = |point: &[f32], centre: &[f32]| {
        (0..point.len())
            .map(|axis| (point[axis] - centre[axis]) * (centres[1][axis] - centres[0][axis]) / gap)
            .sum::<f32>()
    };
    let scatter = |(side, centre): (&Vec<&Traveller<'a>>, &Vec<f32>)| {
        (side.iter().map(|traveller| along(place(traveller), centre).powi(2)).sum::<f32>() / side.len() as f32).sqrt()
    };
    if gap > 0.0 { gap / sides.iter().zip(&centres).map(scatter).fold(0.0, f32::max) } else { 0.0 }
}

fn distance(one: &[f32], other: &[f32]) -> f32 {
    one.iter().zip(other).map(|(a, b)| (a - b) * (a - b)).sum::<f32>().sqrt()
}
