//! Projecting a window forward: by simulation, one step after another; directly, by each band's projector; or both.

use super::projector::{BANDS, Weights, expert};
use super::record::Record;
use super::window::{SETTLED, Window};
use super::{Learner, Method};

/// The furthest step of the last band. A longer course is projected in legs of this length.
pub const LEG: usize = BANDS[BANDS.len() - 1].1;
/// With fewer, a record says little of who is better.
const FEW_TRIALS: u32 = 8;

impl Learner {
    /// Writes the values of the next `steps` into a window, which must have room for whole legs.
    pub(super) fn run(&self, window: &mut Window, steps: usize, method: Method) {
        for done in (0..steps).step_by(LEG) {
            window.advance(done);
            window.wanted = LEG.min(steps - done);
            self.run_leg(window, method);
            window.rewind(done);
        }
    }

    /// Writes the values of the next `steps`, each projected from the one before.
    pub(super) fn simulate(&self, window: &mut Window, steps: usize) {
        let (mut weights, opening) =
            (self.weights(0, window, Method::Direct), SETTLED.saturating_sub(window.depth).max(1));
        for step in 0..steps {
            if step == opening {
                weights =
                    self.records[0][1].iter().map(|record| record.onward_weights(self.settings.projector)).collect();
            }
            let changes = self.blend(0, window, &weights);
            self.write(window, 0, &changes);
            window.advance(1);
        }
        window.rewind(steps);
    }

    /// The record of a band, for situations like that of the window.
    pub(super) fn records(&self, band: usize, window: &Window) -> &[Record] {
        &self.records[band][usize::from(window.is_settled())]
    }

    fn run_leg(&self, window: &mut Window, method: Method) {
        let steps = window.wanted;
        let bands = (0..BANDS.len()).take_while(|&band| BANDS[band].0 <= steps);
        let weights = Vec::from_iter(bands.map(|band| self.weights(band, window, method)));
        let simulates = |weights: &Vec<Weights>| weights.iter().any(|weights| weights[expert::SIMULATION] > 0.0);
        self.simulate(window, BANDS[weights.iter().rposition(simulates).unwrap_or(0)].1.min(steps));
        for (band, weights) in weights.iter().enumerate().skip(1) {
            let mut changes = self.blend(band, window, weights);
            let targets = self.layout.targets.iter().zip(weights).zip(changes.chunks_mut(BANDS[band].len()));
            for ((&column, weights), changes) in targets.filter(|((_, weights), _)| weights[expert::SIMULATION] > 0.0) {
                for (change, step) in changes.iter_mut().zip(BANDS[band].0..=steps) {
                    *change += f64::from(weights[expert::SIMULATION]) * window.change(column, step);
                }
            }
            self.write(window, band, &changes);
        }
    }

    /// Until a new track's present has been tested, the weights for a settled one are the best guess. Short tracks
    /// seldom test a far band, so until they have, it leaps as the band before it does.
    fn weights(&self, band: usize, window: &Window, method: Method) -> Vec<Weights> {
        let weights = |(target, own): (usize, &Record)| {
            let record = if own.trials() > 0 { own } else { &self.records[band][1][target] };
            let is_untried = method == Method::Direct && band > 1 && record.trials() < FEW_TRIALS;
            let record = if is_untried { &self.records[band - 1][1][target] } else { record };
            record.weights(method, self.settings.projector, band == 0)
        };
        self.records(band, window).iter().enumerate().map(weights).collect()
    }

    /// Target after target, the weighted sum of a projector's guesses at each step of its band.
    fn blend(&self, band: usize, window: &Window, weights: &[Weights]) -> Vec<f64> {
        let mut changes = vec![0.0; weights.len() * BANDS[band].len()];
        self.projectors[band].guess(window, weights, |target, expert, guess| {
            let weight = f64::from(weights[target][expert]);
            changes[target * guess.len()..].iter_mut().zip(guess).for_each(|(change, guess)| *change += weight * guess);
        });
        changes
    }

    fn write(&self, window: &mut Window, band: usize, changes: &[f64]) {
        for (&column, changes) in self.layout.targets.iter().zip(changes.chunks(BANDS[band].len())) {
            for (step, &change) in BANDS[band].steps().zip(changes) {
                let value = window.ahead(column)[0] + window.unstretched(column, change);
                window.ahead_mut(column)[step] = self.layout.columns[column].bounded(value, window.start(column));
            }
        }
    }
}
