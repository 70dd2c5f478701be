//! The self-test. Once the outcome of some frames is in, every expert projects from them with the controls that were
//! really applied, and with only what had been learned by then.

use super::course::LEG;
use super::projector::{BANDS, Band, GROUP, Weights, expert};
use super::record::{Mark, Marks, Record, Trial};
use super::settings::ProjectorKind;
use super::trace::Trace;
use super::window::{SETTLED, Window};
use super::{Learner, SELDOM};

/// The first band is tested from at least one frame in so many.
const LONGEST_GAP: f64 = 6.0;

impl Learner {
    /// Tests from a frame that has just reached the end of a band, if the lot says so. Far bands cost more, and are
    /// tested less often; so is everything as the record grows.
    pub(super) fn probe(&mut self, trace: &Trace, frame: u64, band: usize) {
        let is_settled = frame - trace.first() >= SETTLED as u64;
        let trials =
            self.records[band][usize::from(is_settled)].iter().map(|record| record.trials()).max().unwrap_or(0);
        let gap = (0.8 + f64::from(trials) / 60.0).min(LONGEST_GAP) * (BANDS[band].1 as f64).powf(1.25);
        // By lot, since a stride would fall in step with periodic streams.
        let mut lot = fastrand::Rng::with_seed(trace.stamp(frame).seq << 3 | band as u64);
        if lot.f64() * gap >= 1.0 || self.projectors[0].added() < 4 {
            return;
        }
        let mut truth = trace.window(&self.layout.columns, frame, BANDS[band].1);
        truth.as_of = trace.stamp(frame).seq;
        let mut simulated = truth.clone();
        self.simulate(&mut simulated, if band > 0 { BANDS[band].1 } else { 0 });
        for (band, &Band(_, step)) in BANDS.iter().enumerate().take(band + 1) {
            let marks = self.marks(band, &truth, &simulated, lot.u8(..SELDOM) == 0);
            let later = Some(frame + step as u64).filter(|&later| later < trace.end());
            for (target, (&column, marks)) in self.layout.targets.iter().zip(&marks).enumerate() {
                let on_time = truth.change(column, step);
                let counted =
                    later.and_then(|later| trace.value(later, column)).map(|value| truth.change_to(column, value));
                if !on_time.is_nan() {
                    let trial = Trial {
                        marks,
                        changes: [counted.unwrap_or(on_time), on_time],
                        unrest: self.unrest(column, &truth),
                        spread: self.layout.columns[column].spread,
                    };
                    self.records[band][usize::from(is_settled)][target].add(&trial, self.settings.projector, band == 0);
                }
            }
        }
        if self.settings.projector == ProjectorKind::Blend {
            self.records[0][usize::from(is_settled)].chunks_mut(GROUP).for_each(Record::economize);
        }
    }

    /// The unit that misses are measured in, so that intervals widen when a track is lively and narrow when it is calm.
    pub(super) fn unrest(&self, column: usize, window: &Window) -> f64 {
        let usual = self.layout.columns[column].usual_change;
        window.unrest(column) + usual / 4.0 + 1e-300
    }

    /// For each target, how the experts do in a band: all of them, or those that its record needs.
    fn marks(&self, band: usize, truth: &Window, simulated: &Window, asks_all: bool) -> Vec<Marks> {
        let is_asked = |record: &Record, expert| match self.settings.projector {
            ProjectorKind::Blend => asks_all || expert < expert::LINEAR || record.needs(expert),
            ProjectorKind::Trees => expert == expert::LEAF,
        };
        let asked = |record| std::array::from_fn(|expert| f32::from(is_asked(record, expert)));
        let asked: Vec<Weights> = self.records(band, truth).iter().map(asked).collect();
        let span = BANDS[band].len();
        let changes = |window: &Window| {
            let mut changes = Vec::with_capacity(asked.len() * span);
            for &column in &self.layout.targets {
                changes.extend(BANDS[band].steps().map(|step| window.change(column, step)));
            }
            changes
        };
        let outcomes = changes(truth);
        let mark = |target: usize, guess: &[f64]| Some(Mark::new(guess, &outcomes[target * span..]));
        // An expert that says nothing says that nothing changes.
        let silence = |(target, asked): (usize, &Weights)| {
            let silence = mark(target, &[0.0; LEG][..span]);
            asked.map(|asked| silence.filter(|_| asked > 0.0))
        };
        let mut marks = Vec::from_iter(asked.iter().enumerate().map(silence));
        self.projectors[band].guess(truth, &asked, |target, expert, guess| marks[target][expert] = mark(target, guess));
        if band > 0 {
            for (target, guess) in changes(simulated).chunks(span).enumerate() {
                marks[target][expert::SIMULATION] = mark(target, guess);
            }
        }
        marks
    }
}
