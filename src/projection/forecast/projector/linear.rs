//! Linear models of the changes of a group of features, learned as cases arrive.

use crate::math::{Lanes, Matrix, Padded, Ridge, dot, padded};
use crate::projection::column::Column;
use crate::projection::forecast::band::Band;
use crate::projection::forecast::expert::{Expert, Weights};
use crate::projection::term::Term;
use crate::projection::window::{LAGS, Window};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// A case whose inputs' squares are this many times the usual ones counts for less.
const LEVERAGE: f64 = 400.0;
/// A model is fitted so many times in its half-life, or in its age while it is younger.
const FITS_PER_HALF_LIFE: usize = 4;
const KEPT_FITS: usize = 3;
/// With fewer cases a model is trained on every one, since it may be behind only for lack of them.
const FEW_CASES: usize = 500;

const DESIGNS: [Design; 3] = [
    Design { expert: Expert::LinearInRecentChanges, lags: Lags::Recent, half_life: 150, penalty: 6e-3 },
    Design { expert: Expert::LinearInBlockMeans, lags: Lags::Blocks, half_life: 5_000, penalty: 0.6 },
    Design { expert: Expert::LinearInOwnLags, lags: Lags::Own, half_life: 5_000, penalty: 6.0 },
];

struct Design {
    expert: Expert,
    lags: Lags,
    /// In cases.
    half_life: usize,
    penalty: f64,
}

#[derive(PartialEq)]
enum Lags {
    /// The last two changes of every input.
    Recent,
    /// Every input against its means over ever longer stretches.
    Blocks,
    /// The feature against each of its own earlier values, which finds cycles.
    Own,
}

#[derive(Default, Serialize, Deserialize)]
pub struct LinearModels {
    /// How many columns it has terms for.
    columns: usize,
    /// For each design.
    terms: [Vec<Term>; DESIGNS.len()],
    targets: Vec<TargetModels>,
}

#[derive(Serialize, Deserialize)]
struct TargetModels {
    column: usize,
    /// One of each design.
    models: [LinearModel; DESIGNS.len()],
}

#[derive(Serialize, Deserialize)]
struct Fit {
    /// When it was made.
    seq: u64,
    coefficients: Matrix,
}

#[derive(Default, Serialize, Deserialize)]
struct LinearModel {
    ridge: Ridge,
    /// The latest fits, oldest first. A test from an earlier frame needs an earlier fit.
    fits: VecDeque<Fit>,
    /// As of the last fit, for each input: its coefficient for the band's last step, and one over its mean square.
    slopes: Vec<f64>,
    precisions: Vec<f64>,
    typical_error: f64,
    typical_change: f64,
    cases: usize,
    unfitted: usize,
}

impl Design {
    /// The inputs begin with 1 and then so many of the feature's own lags.
    fn own_lags(&self) -> usize {
        if self.lags == Lags::Own { LAGS - 1 } else { 0 }
    }

    /// The inputs, apart from the feature's own lags.
    fn shared_inputs(&self, terms: &[Term], window: &Window) -> Padded {
        let mut inputs = padded(1 + self.own_lags() + terms.len(), std::iter::once(1.0));
        for (input, &term) in inputs.as_flattened_mut()[1 + self.own_lags()..].iter_mut().zip(terms) {
            *input = Some(window.term(term)).filter(|input| !input.is_nan()).unwrap_or(0.0);
        }
        inputs
    }
}

impl LinearModels {
    /// Takes in those of the `inputs` that are new. It projects those that are no controls.
    pub fn widen(&mut self, columns: &[Column], inputs: &[usize], band: Band) {
        for &column in &inputs[std::mem::replace(&mut self.columns, inputs.len())..] {
            for (terms, design) in self.terms.iter_mut().zip(&DESIGNS) {
                terms.extend(Term::levels(column, &columns[column]));
                terms.extend(Term::plans(column, &columns[column], band.last).chain([Term::since(column, 1)]));
                let block = |(from, to)| Term::Change { column, lag: 0, from, to };
                match design.lags {
                    Lags::Recent => terms.push(Term::Acceleration { column }),
                    Lags::Blocks => terms.extend([(2, 3), (3, 5), (5, 9), (9, 17), (17, 33)].map(block)),
                    Lags::Own => {}
                }
            }
            self.targets
                .extend((!columns[column].is_control).then(|| TargetModels { column, models: Default::default() }));
        }
    }

    /// `changes` has `span` steps for each target.
    pub fn learn(
        &mut self,
        window: &Window,
        changes: &[f32],
        span: usize,
        seq: u64,
        is_trained: impl Fn(usize, Expert) -> bool,
    ) {
        for (at, design) in DESIGNS.iter().enumerate() {
            let mut inputs = None;
            let targets = self.targets.iter_mut().zip(changes.chunks_exact(span));
            for (target, (TargetModels { column, models }, changes)) in targets.enumerate() {
                let learns = models[at].cases < FEW_CASES || is_trained(target, design.expert);
                if learns && changes.iter().all(|change| !change.is_nan()) {
                    let inputs = inputs.get_or_insert_with(|| design.shared_inputs(&self.terms[at], window));
                    window.write_lags(*column, &mut inputs.as_flattened_mut()[1..=design.own_lags()]);
                    models[at].learn(inputs, changes, design, *column, seq);
                }
            }
        }
    }

    /// Reports the guess of each model that has any weight, for each target of the group.
    pub fn guess(&self, window: &Window, weights: &[Weights], mut report: impl FnMut(usize, Expert, &mut [f64])) {
        for (at, design) in DESIGNS.iter().enumerate() {
            let mut inputs = None;
            let asked = self.targets.iter().enumerate().filter(|&(target, _)| weights[target].asks(design.expert));
            for (target, TargetModels { column, models }) in asked {
                let inputs = inputs.get_or_insert_with(|| design.shared_inputs(&self.terms[at], window));
                window.write_lags(*column, &mut inputs.as_flattened_mut()[1..=design.own_lags()]);
                let fits = &models[at].fits;
                if let Some(fit) = fits.iter().rfind(|fit| fit.seq <= window.as_of).or(fits.front()) {
                    report(target, design.expert, fit.coefficients.combine(inputs.as_flattened()).as_flattened_mut());
                }
            }
        }
    }
}

impl LinearModel {
    /// `offset` keeps the models of different features from all being fitted at once.
    fn learn(&mut self, lanes: &[Lanes], changes: &[f32], design: &Design, offset: usize, seq: u64) {
        let inputs = lanes.as_flattened();
        let weight = self.weigh(inputs, changes[changes.len() - 1].into());
        self.ridge.widen(inputs.len(), changes.len());
        self.ridge.add(lanes, &padded(changes.len(), changes.iter().map(|&change| change.into())), weight);
        self.unfitted += 1;
        let wait = (self.cases.min(design.half_life) / FITS_PER_HALF_LIFE).max(4 + inputs.len() / 3) + offset % 8;
        if self.unfitted < wait {
            return;
        }
        self.ridge.decay(0.5_f64.powf(std::mem::take(&mut self.unfitted) as f64 / design.half_life as f64));
        // The less noise there is, the less there is to hold back.
        let noise = (self.typical_error / self.typical_change).min(1.0).powi(3);
        let fit = self.ridge.fit(|_, variance| design.penalty * noise * variance);
        let precision = |input| Some(self.ridge.mean_square(input).recip()).filter(|precision| precision.is_finite());
        self.precisions = (0..inputs.len()).map(|input| precision(input).unwrap_or(0.0)).collect();
        self.slopes = (0..inputs.len()).map(|input| fit.get(input, changes.len() - 1)).collect();
        if self.fits.len() == KEPT_FITS {
            self.fits.pop_front();
        }
        self.fits.push_back(Fit { seq, coefficients: fit });
    }

    /// Cases with large errors count for less, which makes this a fit of the median more than of the mean.
    fn weigh(&mut self, inputs: &[f64], change: f64) -> f64 {
        let error = (change - dot(inputs, &self.slopes, |input| input)).abs();
        self.cases += 1;
        for (typical, newest) in [(&mut self.typical_error, error), (&mut self.typical_change, change.abs())] {
            let counted = if *typical > 0.0 { newest.min(100.0 * *typical) } else { newest };
            *typical += (counted - *typical) / (1 + self.cases / 4).min(300) as f64;
        }
        let leverage = dot(inputs, &self.precisions, |input| input * input) / (LEVERAGE * inputs.len() as f64);
        (0.25 * self.typical_error / error).min(1.0) / leverage.max(1.0)
    }
}
