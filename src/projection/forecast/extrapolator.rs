//! Writing a window's future: by simulation, one step after another; directly, by each band's projector; or both.

use super::band::{BANDS, LAST_STEP};
use super::blend::Blend;
use super::blend_table::BlendTable;
use super::expert::{Expert, Weights};
use super::projector::Projector;
use crate::projection::layout::Layout;
use crate::projection::question::Method;
use crate::projection::window::Window;

/// With fewer, a blend's weights mean little.
const FEW_TRIALS: u32 = 8;

/// All that a projection reads.
#[derive(Clone, Copy)]
pub struct Extrapolator<'a> {
    pub(super) layout: &'a Layout,
    /// One for each band.
    pub(super) projectors: &'a [Projector],
    pub(super) blends: &'a BlendTable,
}

impl Extrapolator<'_> {
    /// Writes the values of the next `steps` into a window, which must have room for whole segments.
    pub fn run(&self, window: &mut Window, steps: usize, method: Method) {
        for done in (0..steps).step_by(LAST_STEP) {
            window.advance(done);
            window.wanted_steps = LAST_STEP.min(steps - done);
            self.run_segment(window, method);
            window.rewind(done);
        }
    }

    /// Writes the values of the next `steps`, each projected from the one before.
    pub fn simulate(&self, window: &mut Window, steps: usize) {
        let (mut weights, first_steps) = (self.weights(0, window, Method::Direct), window.steps_until_settled().max(1));
        for step in 0..steps {
            if step == first_steps {
                let scope = self.projectors[0].scope();
                weights = self.blends.settled(0).iter().map(|blend| blend.later_weights(scope)).collect();
            }
            let changes = self.blended_changes(0, window, &weights);
            self.write(window, 0, &changes);
            window.advance(1);
        }
        window.rewind(steps);
    }

    fn run_segment(&self, window: &mut Window, method: Method) {
        let steps = window.wanted_steps;
        let bands = (0..BANDS.len()).take_while(|&band| BANDS[band].first <= steps);
        let weights = Vec::from_iter(bands.map(|band| self.weights(band, window, method)));
        let simulates = |weights: &Vec<Weights>| weights.iter().any(|weights| weights.asks(Expert::Simulation));
        self.simulate(window, BANDS[weights.iter().rposition(simulates).unwrap_or(0)].last.min(steps));
        for (band, weights) in weights.iter().enumerate().skip(1) {
            let mut changes = self.blended_changes(band, window, weights);
            let targets = self.layout.targets().iter().zip(weights).zip(changes.chunks_mut(BANDS[band].len()));
            for ((&column, weights), changes) in targets.filter(|((_, weights), _)| weights.asks(Expert::Simulation)) {
                for (change, step) in changes.iter_mut().zip(BANDS[band].first..=steps) {
                    *change += f64::from(weights[Expert::Simulation]) * window.change(column, step);
                }
            }
            self.write(window, band, &changes);
        }
    }

    /// Until new tracks have been tested, they get the weights of settled ones. Short tracks seldom test a far band, so
    /// until they have, `direct` uses the weights of the band before it.
    fn weights(&self, band: usize, window: &Window, method: Method) -> Vec<Weights> {
        let weights = |(target, own): (usize, &Blend)| {
            let blend = if own.trials() > 0 { own } else { &self.blends.settled(band)[target] };
            let is_untested = method == Method::Direct && band > 1 && blend.trials() < FEW_TRIALS;
            let blend = if is_untested { &self.blends.settled(band - 1)[target] } else { blend };
            blend.weights(method, self.projectors[band].scope())
        };
        self.blends.get(band, window.is_settled()).iter().enumerate().map(weights).collect()
    }

    /// Target after target, the weighted sum of a projector's guesses at each step of its band.
    fn blended_changes(&self, band: usize, window: &Window, weights: &[Weights]) -> Vec<f64> {
        let mut changes = vec![0.0; weights.len() * BANDS[band].len()];
        self.projectors[band].guess(window, weights, |target, expert, guess| {
            let weight = f64::from(weights[target][expert]);
            changes[target * guess.len()..].iter_mut().zip(guess).for_each(|(change, guess)| *change += weight * guess);
        });
        changes
    }

    fn write(&self, window: &mut Window, band: usize, changes: &[f64]) {
        for (&column, changes) in self.layout.targets().iter().zip(changes.chunks(BANDS[band].len())) {
            for (step, &change) in BANDS[band].steps().zip(changes) {
                let value = window.ahead(column)[0] + window.in_own_unit(column, change);
                window.ahead_mut(column)[step] = self.layout.columns()[column].bounded(value, window.start(column));
            }
        }
    }
}
