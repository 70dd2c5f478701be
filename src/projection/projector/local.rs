//! Guessing from precedents: by their medians, and by a smooth surface laid through them.

use super::{Case, GROUP, Projector, Target, Weights, expert};
use crate::projection::math::{Index, Matrix, Neighbour, Point, WIDTH, median, padded, widely};
use crate::projection::window::Window;
use smallvec::SmallVec;

/// How many of the nearest precedents each median is of.
pub const MEDIANS: [usize; 2] = [8, 32];
/// How noisy each surface takes the precedents to be.
pub const NOISES: [f64; 4] = [1e-9, 3e-6, 1e-3, 0.7];
const PRECEDENTS: usize = 48;
/// The standard deviation of the bell curve, in typical distances of the precedents.
const BREADTH: f64 = 3.0;
/// How many cells of the index are searched at most.
const EFFORT: usize = 24;

impl Projector {
    pub(super) fn retrieve(&self, index: &Index, window: &Window, count: usize) -> (Point, Vec<Neighbour>) {
        let point = index.point(|key| window.term(self.keys[key]));
        let steps = window.wanted.min(self.band.1);
        let search = |steps| index.nearest(&point, count, EFFORT, |slot| self.cases.serves(slot, window.as_of, steps));
        let nearest = Some(search(steps)).filter(|nearest| !nearest.is_empty()).unwrap_or_else(|| search(0));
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
        let own = |(target, weights): (&Target, &Weights)| {
            if target.is_apart == is_apart { *weights } else { Weights::default() }
        };
        let weights = SmallVec::<[_; GROUP]>::from_iter(self.targets[group * GROUP..].iter().zip(weights).map(own));
        let is_wanted = |expert: usize| weights.iter().any(|weights| weights[expert] > 0.0);
        let Some(last) = (expert::MEDIAN..expert::SIMULATION).rfind(|&expert| is_wanted(expert)) else { return };
        let (index, span) = (&self.indexes[2 * group + usize::from(is_apart)], self.band.len());
        let (point, nearest) = self.retrieve(index, window, *MEDIANS.get(last - expert::MEDIAN).unwrap_or(&PRECEDENTS));
        let cases = Vec::from_iter(nearest.iter().map(|neighbour| self.cases.get(neighbour.slot())));
        let (first, mut known) = (group * GROUP, Vec::with_capacity(PRECEDENTS));
        for (expert, count) in (expert::MEDIAN..).zip(MEDIANS) {
            for (target, _) in weights.iter().enumerate().filter(|(_, weights)| weights[expert] > 0.0) {
                let usual = |place| {
                    known.clear();
                    known.extend(
                        cases.iter().map(|case| case.change(place)).filter(|change| !change.is_nan()).take(count),
                    );
                    f64::from(median(&mut known))
                };
                hear(
                    target,
                    expert,
                    &mut ((first + target) * span..).take(span).map(usual).collect::<SmallVec<[_; 32]>>(),
                );
            }
        }
        if last < expert::KERNEL || cases.is_empty() {
            return;
        }
        let noises = (expert::KERNEL..).zip(NOISES).filter(|&(expert, _)| is_wanted(expert));
        widely(
            #[inline(always)]
            || {
                let likeness = likeness(index, &point, &nearest);
                let changes = changes(&cases, first * span, weights.len() * span);
                for (expert, noise) in noises {
                    let mut guesses = changes.combine(&shares(&likeness, cases.len(), noise));
                    let wanted = guesses.as_flattened_mut().chunks_mut(span).enumerate().zip(&weights);
                    for ((target, guess), _) in wanted.filter(|(_, weights)| weights[expert] > 0.0) {
                        hear(target, expert, guess);
                    }
                }
            },
        );
    }
}

/// How alike the precedents are to each other, and in one more column to the present: a bell curve of their distance,
/// plus a linear part that carries trends past the last of them.
#[inline(always)]
fn likeness(index: &Index, point: &[f32], nearest: &[Neighbour]) -> Matrix {
    let (count, size) = (nearest.len(), nearest.len().next_multiple_of(WIDTH));
    let reach = nearest.iter().map(|neighbour| f64::from(neighbour.squared_distance())).sum::<f64>() / count as f64;
    let unit = (reach + 1e-24).sqrt().recip();
    let mut offsets = Matrix::zeros(point.len(), count);
    for (at, neighbour) in nearest.iter().enumerate() {
        for ((row, coordinate), &here) in offsets.rows_mut().zip(index.coordinates(neighbour.slot())).zip(point) {
            row.as_flattened_mut()[at] = (f64::from(coordinate) - f64::from(here)) * unit;
        }
    }
    let mut squares = padded((0..count).map(|_| 0.0));
    for row in offsets.rows() {
        squares.as_flattened_mut().iter_mut().zip(row.as_flattened()).for_each(|(sum, offset)| *sum += offset * offset);
    }

    let mut likeness = Matrix::zeros(size, size + 1);
    likeness.add_products(&offsets);
    for (at, row) in likeness.rows_mut().enumerate().take(count) {
        let (own, start) = (squares.as_flattened()[at], at / WIDTH);
        for (products, squares) in row[start..].iter_mut().zip(&squares[start..]) {
            let (mut likes, squares) = (*products, *squares);
            for lane in 0..WIDTH {
                likes[lane] += bell(own + squares[lane] - 2.0 * likes[lane]);
            }
            *products = likes;
        }
        if count < size {
            row.as_flattened_mut()[count..size].fill(0.0);
        }
        row[size / WIDTH][0] = bell(own);
    }
    likeness
}

/// Nearly a Gaussian, with no need of an exponential.
#[inline(always)]
fn bell(square: f64) -> f64 {
    let root = 1.0 / (1.0 + square * (1.0 / (16.0 * BREADTH * BREADTH)));
    let fourth = (root * root) * (root * root);
    fourth * fourth
}

/// How much each precedent counts. They sum to 1, and some may be negative.
#[inline(always)]
fn shares(likeness: &Matrix, count: usize, noise: f64) -> Vec<f64> {
    let (mut system, size) = (likeness.clone(), count.next_multiple_of(WIDTH));
    (0..count).for_each(|at| system.row_mut(at)[at] += noise);
    system.solve();
    let rest = 1.0 - (0..count).map(|at| system.row(at)[size]).sum::<f64>();
    (0..count).map(|at| system.row(at)[size] + rest / count as f64).collect()
}

/// A row of changes for each case. One that is unknown is taken from the nearest case that knows it.
#[inline(always)]
fn changes(cases: &[&Case], first: usize, count: usize) -> Matrix {
    let mut changes = Matrix::zeros(cases.len(), count);
    for (case, row) in cases.iter().zip(changes.rows_mut()) {
        let row = &mut row.as_flattened_mut()[..count];
        match case
            .changes
            .get(first..first + count)
            .filter(|own| !own.iter().fold(false, |any, change| any | change.is_nan()))
        {
            Some(own) => row.iter_mut().zip(own).for_each(|(change, &own)| *change = own.into()),
            None => {
                for (change, place) in row.iter_mut().zip(first..) {
                    let mut known = std::iter::once(case).chain(cases).map(|case| case.change(place));
                    *change = known.find(|change| !change.is_nan()).unwrap_or(0.0).into();
                }
            }
        }
    }
    changes
}
