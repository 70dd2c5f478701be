//! A case projector: from the present it guesses every feature's changes over one band of steps, in several ways.

mod cases;
mod changes;
mod growth;
mod kernel;
mod linear;
mod local;

pub use cases::{Case, Source};
pub use changes::Changes;

use super::layout::Layout;
use super::settings::ProjectorKind;
use super::window::{Term, Window};
use crate::math::tree::Tree;
use crate::math::{Index, Neighbour};
use cases::Cases;
use growth::Growth;
use linear::{DESIGNS, Linears};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The steps that each projector answers for.
pub const BANDS: [Band; 5] = [Band(1, 1), Band(2, 5), Band(6, 10), Band(11, 20), Band(21, 40)];
/// So many features share their precedents and are inputs to each other's linear models.
pub const GROUP: usize = 8;
/// Cases are matched on a column's value, its last change, and its change over so many steps.
const TREND_STEPS: u8 = 6;
/// No guess is more than this many times the largest change seen.
const BOLDEST: f64 = 1.5;

/// A first and a last step.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Band(pub usize, pub usize);

/// The ways of guessing, as places in a list of weights.
pub mod expert {
    /// The place before it is for the guess that nothing changes.
    pub const VELOCITY: usize = 1;
    pub const MEAN: usize = 2;
    pub const LEAF: usize = 3;
    /// One for each design.
    pub const LINEAR: usize = 4;
    /// Of the nearest few precedents, and of many.
    pub const MEDIAN: usize = LINEAR + super::DESIGNS.len();
    /// One for each smooth surface.
    pub const KERNEL: usize = MEDIAN + super::local::MEDIANS.len();
    /// One step after another. It is no projector's own.
    pub const SIMULATION: usize = KERNEL + super::kernel::SURFACES.len();
    pub const COUNT: usize = SIMULATION + 1;
}

pub type Weights = [f32; expert::COUNT];

#[derive(Serialize, Deserialize)]
pub struct Projector {
    pub band: Band,
    kind: ProjectorKind,
    /// What cases are matched on.
    keys: Vec<Term>,
    /// How many of the layout's columns it has taken in.
    columns: usize,
    cases: Cases,
    targets: Vec<Target>,
    /// Two for each group of targets. The second is for those that are set apart, and may be empty.
    indexes: Vec<Index>,
    /// One for each group.
    linears: Vec<Linears>,
    growth: Growth,
}

/// What is kept for each column that is projected.
#[derive(Serialize, Deserialize)]
struct Target {
    column: usize,
    tree: Tree,
    /// For each leaf of the tree, the usual change at each step.
    leaves: Vec<f32>,
    /// Each key's share in what the tree explains.
    gains: Vec<f32>,
    largest_change: f32,
    /// The fading sums of the sizes of its changes and of their changes, which tell a smooth feature from a rough one.
    motion: [f64; 2],
    /// Whether it has other precedents than the smooth features of its group.
    is_apart: bool,
}

impl Band {
    pub fn steps(self) -> Range<usize> {
        self.0..self.1 + 1
    }

    pub const fn len(self) -> usize {
        self.1 + 1 - self.0
    }
}

impl Projector {
    pub fn new(band: Band, kind: ProjectorKind, limit: usize) -> Self {
        let (cases, growth) = (Cases::new(limit), Growth::default());
        Self {
            band,
            kind,
            keys: vec![Term::Pace],
            columns: 0,
            cases,
            targets: Vec::new(),
            indexes: Vec::new(),
            linears: Vec::new(),
            growth,
        }
    }

    pub fn set_limit(&mut self, limit: usize) {
        if self.cases.set_limit(limit, &mut self.indexes) {
            self.growth.restart();
        }
    }

    /// Takes in the columns that are new. If `afresh`, the linear models start again, as wild values have spoilt them.
    pub fn widen(&mut self, layout: &Layout, afresh: bool) {
        if afresh {
            self.linears.clear();
        }
        for (at, column) in layout.columns.iter().enumerate().skip(self.columns) {
            let older =
                if self.kind == ProjectorKind::Trees { Term::earlier_change(at) } else { Term::since(at, TREND_STEPS) };
            self.keys.extend(Term::levels(at, column));
            self.keys.extend([Term::since(at, 1), older].into_iter().chain(Term::plans(at, column, self.band.1)));
            if !column.is_control {
                let (tree, leaves, gains) = Default::default();
                self.targets.push(Target {
                    column: at,
                    tree,
                    leaves,
                    gains,
                    largest_change: 0.0,
                    motion: [0.0; 2],
                    is_apart: false,
                });
            }
        }
        self.columns = layout.columns.len();
        let groups = self.targets.len().div_ceil(GROUP);
        self.indexes.resize_with(2 * groups, Index::default);
        self.linears.resize_with(if self.kind == ProjectorKind::Blend { groups } else { 0 }, Linears::default);
        let controls = layout.controls().take(GROUP);
        for (linears, columns) in self.linears.iter_mut().zip(layout.targets.chunks(GROUP)) {
            let mut inputs = Vec::from_iter(columns.iter().copied().chain(controls.clone()));
            inputs.sort_unstable();
            linears.widen(&layout.columns, &inputs, self.band);
        }
        self.growth.hasten(self.cases.added());
    }

    /// Learns what followed the present of a window, as it is known at `seq`. `is_taught` says, by the places of
    /// target and expert, which linear models are to learn it.
    pub fn learn(&mut self, window: &Window, source: Source, seq: u64, is_taught: impl Fn(usize, usize) -> bool) {
        let changes = self.targets.iter().flat_map(|target| self.band.steps().map(|step| (target.column, step)));
        let count = self.targets.len() * self.band.len();
        let outcome = Changes::new(count, changes.map(|(column, step)| window.change(column, step) as f32));
        let changes = &outcome.all()[..count];
        let known_steps = changes
            .iter()
            .enumerate()
            .filter(|(_, change)| !change.is_nan())
            .map(|(at, _)| self.band.0 + at % self.band.len());
        let Some(last_step) = known_steps.max() else { return };
        for (target, changes) in self.targets.iter_mut().zip(changes.chunks_exact(self.band.len())) {
            target.largest_change = changes.iter().fold(target.largest_change, |most, change| most.max(change.abs()));
            let motion = [Term::since(target.column, 1), Term::Bend { column: target.column }]
                .map(|term| window.term(term).abs());
            if window.is_settled() && !motion[1].is_nan() {
                target.motion = [0, 1].map(|order| 0.999 * target.motion[order] + motion[order]);
            }
        }
        let groups = self.linears.iter_mut().zip(changes.chunks(GROUP * self.band.len()));
        for (group, (linears, changes)) in groups.enumerate().filter(|_| window.is_settled()) {
            linears.learn(window, changes, self.band.len(), seq, |target, expert| {
                is_taught(group * GROUP + target, expert)
            });
        }
        let keys = self.keys.iter().map(|&key| window.term(key)).collect();
        self.cases.add(Case { keys, changes: outcome, source }, (seq, last_step), &mut self.indexes);
        self.grow();
    }

    /// Tells `hear` the changes that each expert with any weight guesses, with the places of target and expert.
    pub fn guess(&self, window: &Window, weights: &[Weights], mut hear: impl FnMut(usize, usize, &[f64])) {
        let mut bounded = |at: usize, expert: usize, guess: &mut [f64]| {
            let guess = &mut guess[..self.band.len()];
            let bound = BOLDEST * f64::from(self.targets[at].largest_change);
            guess
                .iter_mut()
                .for_each(|change| *change = if change.is_nan() { 0.0 } else { change.clamp(-bound, bound) });
            hear(at, expert, guess);
        };
        for (at, (target, weights)) in self.targets.iter().zip(weights).enumerate() {
            for expert in (expert::VELOCITY..expert::LINEAR).filter(|&expert| weights[expert] > 0.0) {
                let guess = &mut [0.0; BANDS[BANDS.len() - 1].len()][..self.band.len()];
                self.guess_alone(target, expert, window, guess);
                bounded(at, expert, guess);
            }
        }
        for (group, weights) in weights.chunks(GROUP).enumerate() {
            let mut hear = |target, expert, guess: &mut [f64]| bounded(group * GROUP + target, expert, guess);
            if let Some(linears) = self.linears.get(group) {
                linears.guess(window, weights, &mut hear);
            }
            for is_apart in [false, true] {
                self.guess_by_precedent(group, is_apart, window, weights, &mut hear);
            }
        }
    }

    /// The cases nearest to the present in what matters to the first group of features, nearest first.
    pub fn precedents(&self, window: &Window, count: usize) -> Vec<(Neighbour, &Case)> {
        let nearest = self.indexes.first().map(|index| self.retrieve(index, window, count).1).unwrap_or_default();
        nearest.into_iter().map(|neighbour| (neighbour, self.cases.get(neighbour.slot()))).collect()
    }

    pub fn index(&self) -> Option<&Index> {
        self.indexes.first()
    }

    /// How many cases it has, and how many it has forgotten.
    pub fn census(&self) -> (usize, usize) {
        (self.cases.len(), self.cases.added() - self.cases.len())
    }

    pub fn added(&self) -> usize {
        self.cases.added()
    }

    fn guess_alone(&self, target: &Target, expert: usize, window: &Window, guess: &mut [f64]) {
        let column = target.column;
        match expert {
            expert::VELOCITY => {
                let velocity = window.term(Term::since(column, 1));
                guess.iter_mut().zip(self.band.steps()).for_each(|(change, step)| *change = velocity * step as f64);
            }
            expert::MEAN => guess.fill(-window.term(Term::Change { column, lag: 0, from: 0, to: 16 })),
            _ => {
                let leaf = target.tree.leaf(|key| window.term(self.keys[key]));
                let usual = leaf.map_or(&[][..], |leaf| &target.leaves[leaf * guess.len()..]);
                guess.iter_mut().zip(usual).for_each(|(change, &usual)| *change = usual.into());
            }
        }
    }
}
