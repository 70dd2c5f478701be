//! The projector of one band: its cases, and the models that it keeps up to date with them.

use super::cases::{Case, Cases, Known, Source};
use super::changes::Changes;
use super::indexes::{GroupIndexes, Subgroup};
use super::linear::LinearModels;
use super::precedents::{Found, PrecedentSearch};
use super::rebuild::{RebuildSchedule, Task};
use super::target::{GROUP, TargetModel};
use crate::math::Index;
use crate::projection::forecast::band::{BANDS, Band, MOST_BAND_STEPS};
use crate::projection::forecast::blend::Scope;
use crate::projection::forecast::expert::{Expert, Weights};
use crate::projection::layout::Layout;
use crate::projection::settings::ProjectorKind;
use crate::projection::term::Term;
use crate::projection::window::Window;
use serde::{Deserialize, Serialize};

/// Cases are matched on a column's value, its last change, and its change over so many steps.
const TREND_STEPS: u8 = 6;

#[derive(Serialize, Deserialize)]
pub struct Projector {
    band: Band,
    kind: ProjectorKind,
    /// What cases are matched on.
    keys: Vec<Term>,
    /// How many of the layout's columns it has taken in.
    columns: usize,
    cases: Cases,
    targets: Vec<TargetModel>,
    indexes: GroupIndexes,
    /// One for each group of targets.
    linear_models: Vec<LinearModels>,
    rebuilds: RebuildSchedule,
}

impl Projector {
    pub fn new(band: Band, kind: ProjectorKind, limit: usize) -> Self {
        Self {
            band,
            kind,
            keys: vec![Term::Pace],
            columns: 0,
            cases: Cases::new(limit),
            targets: Vec::new(),
            indexes: GroupIndexes::default(),
            linear_models: Vec::new(),
            rebuilds: RebuildSchedule::default(),
        }
    }

    pub fn band(&self) -> Band {
        self.band
    }

    /// That of its blends.
    pub fn scope(&self) -> Scope {
        Scope { kind: self.kind, is_first_band: self.band == BANDS[0] }
    }

    pub fn cases(&self) -> &Cases {
        &self.cases
    }

    /// That of the first group of features; none if there are no features.
    pub fn index(&self) -> Option<&Index> {
        self.indexes.all().first()
    }

    pub fn set_limit(&mut self, limit: usize) {
        if self.cases.set_limit(limit, self.indexes.all_mut()) {
            self.rebuilds.restart();
        }
    }

    /// They start again when it is next [widened](Self::widen).
    pub fn forget_linear_models(&mut self) {
        self.linear_models.clear();
    }

    /// Takes in the columns that are new.
    pub fn widen(&mut self, layout: &Layout) {
        for (at, column) in layout.columns().iter().enumerate().skip(self.columns) {
            let older =
                if self.kind == ProjectorKind::Trees { Term::earlier_change(at) } else { Term::since(at, TREND_STEPS) };
            self.keys.extend(Term::levels(at, column));
            self.keys.extend([Term::since(at, 1), older].into_iter().chain(Term::plans(at, column, self.band.last)));
            self.targets.extend((!column.is_control).then(|| TargetModel::new(at)));
        }
        self.columns = layout.columns().len();
        let groups = self.targets.len().div_ceil(GROUP);
        self.indexes.widen(groups);
        self.linear_models.resize_with(if self.kind == ProjectorKind::Blend { groups } else { 0 }, Default::default);
        let controls = layout.controls().take(GROUP);
        for (models, columns) in self.linear_models.iter_mut().zip(layout.targets().chunks(GROUP)) {
            let mut inputs = Vec::from_iter(columns.iter().copied().chain(controls.clone()));
            inputs.sort_unstable();
            models.widen(layout.columns(), &inputs, self.band);
        }
        self.rebuilds.start_soon(&self.cases);
    }

    /// Learns what followed the present of a window, as it is known at `seq`. `is_trained` says which targets' linear
    /// models are to learn it.
    pub fn learn(&mut self, window: &Window, source: Source, seq: u64, is_trained: impl Fn(usize, Expert) -> bool) {
        let (span, count) = (self.band.len(), self.targets.len() * self.band.len());
        let places = self.targets.iter().flat_map(|target| self.band.steps().map(|step| (target.column(), step)));
        let outcome = Changes::new(count, places.map(|(column, step)| window.change(column, step) as f32));
        let changes = &outcome.all()[..count];
        let known = changes.iter().enumerate().filter(|(_, change)| !change.is_nan());
        let Some(last_step) = known.map(|(at, _)| self.band.first + at % span).max() else { return };
        self.targets
            .iter_mut()
            .zip(changes.chunks_exact(span))
            .for_each(|(target, changes)| target.note(window, changes));
        let groups = self.linear_models.iter_mut().zip(changes.chunks(GROUP * span));
        for (group, (models, changes)) in groups.enumerate().filter(|_| window.is_settled()) {
            models.learn(window, changes, span, seq, |target, expert| is_trained(group * GROUP + target, expert));
        }
        let keys = self.keys.iter().map(|&key| window.term(key)).collect();
        self.cases.add(Case { keys, changes: outcome, source }, Known { seq, last_step }, self.indexes.all_mut());
        self.rebuild_some();
    }

    /// Reports the changes that each expert with any weight guesses for each target.
    pub fn guess(&self, window: &Window, weights: &[Weights], mut report: impl FnMut(usize, Expert, &[f64])) {
        let mut report_bounded = |at: usize, expert: Expert, guess: &mut [f64]| {
            let guess = &mut guess[..self.band.len()];
            self.targets[at].bound(guess);
            report(at, expert, guess);
        };
        for (at, (target, weights)) in self.targets.iter().zip(weights).enumerate() {
            let mut ask = |expert, guess: &dyn Fn(&mut [f64])| {
                if weights.asks(expert) {
                    let changes = &mut [0.0; MOST_BAND_STEPS][..self.band.len()];
                    guess(changes);
                    report_bounded(at, expert, changes);
                }
            };
            ask(Expert::ConstantVelocity, &|changes| target.guess_by_velocity(window, self.band, changes));
            ask(Expert::RecentMean, &|changes| target.guess_by_mean(window, changes));
            ask(Expert::TreeLeaf, &|changes| target.guess_by_tree(window, &self.keys, changes));
        }
        for (group, (targets, weights)) in self.targets.chunks(GROUP).zip(weights.chunks(GROUP)).enumerate() {
            let first = group * GROUP;
            let mut report = |target, expert, guess: &mut [f64]| report_bounded(first + target, expert, guess);
            if let Some(models) = self.linear_models.get(group) {
                models.guess(window, weights, &mut report);
            }
            for subgroup in [Subgroup::Main, Subgroup::SetApart] {
                let is_asked =
                    |target: usize, expert| Subgroup::of(&targets[target]) == subgroup && weights[target].asks(expert);
                let search = self.search(self.indexes.get(group, subgroup));
                search.guess(window, first..first + targets.len(), is_asked, &mut report);
            }
        }
    }

    /// The cases nearest to the present in what matters to the first group of features, nearest first.
    pub fn precedents(&self, window: &Window, count: usize) -> Vec<Found<'_>> {
        self.index().map(|index| self.search(index).find(window, count)).unwrap_or_default()
    }

    fn search<'a>(&'a self, index: &'a Index) -> PrecedentSearch<'a> {
        PrecedentSearch { band: self.band, keys: &self.keys, cases: &self.cases, index }
    }

    fn rebuild_some(&mut self) {
        let Self { band, kind, keys, cases, targets, indexes, rebuilds, .. } = self;
        rebuilds.take_turn(cases, keys.len(), targets.len(), |task, sample| match task {
            Task::GrowTree(at) => targets[at].grow_tree(sample, cases, at * band.len()..(at + 1) * band.len(), *kind),
            Task::Reindex(group) => {
                let members = group * GROUP..targets.len().min((group + 1) * GROUP);
                indexes.rebuild(group, &mut targets[members], keys, sample.binned.scales(), cases);
            }
        });
    }
}
