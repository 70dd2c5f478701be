//! Testing the experts. Once the outcome of a frame is in, each projects from it with the controls that were really
//! applied, and with only what had been learned by then.

use super::band::{BANDS, MOST_BAND_STEPS};
use super::blend::{Blend, FAR_BEHIND_ONE_IN, PerUnit, Score, Scores, Trial};
use super::expert::{Expert, Weights};
use super::extrapolator::Extrapolator;
use crate::projection::layout::Layout;
use crate::projection::recent_frames::RecentFrames;
use crate::projection::settings::ProjectorKind;
use crate::projection::window::Window;

/// The first band is tested from at least one frame in so many.
const LONGEST_GAP: f64 = 6.0;
/// Nothing is tested until there are so many cases.
const FEWEST_CASES: usize = 4;

/// A test from one frame, of the bands up to the one whose outcome has just come in.
pub struct Evaluation<'a> {
    frames: &'a RecentFrames,
    frame: u64,
    truth: Window,
    simulated: Window,
    random: fastrand::Rng,
}

impl<'a> Evaluation<'a> {
    /// None unless the frame is drawn for a test. Far bands cost more, and are tested less often; so is every band as
    /// its trials add up.
    pub fn draw(extrapolator: Extrapolator, frames: &'a RecentFrames, frame: u64, band: usize) -> Option<Self> {
        let Extrapolator { layout, projectors, blends } = extrapolator;
        let trials = blends.get(band, frames.is_settled(frame)).iter().map(Blend::trials).max().unwrap_or(0);
        let gap = (0.8 + f64::from(trials) / 60.0).min(LONGEST_GAP) * (BANDS[band].last as f64).powf(1.25);
        // At random, since a fixed stride would fall in step with periodic streams.
        let mut random = fastrand::Rng::with_seed(frames.stamp(frame).seq << 3 | band as u64);
        if random.f64() * gap >= 1.0 || projectors[0].cases().added() < FEWEST_CASES {
            return None;
        }
        let mut truth = frames.window(layout.columns(), frame, BANDS[band].last);
        truth.as_of = frames.stamp(frame).seq;
        let mut simulated = truth.clone();
        extrapolator.simulate(&mut simulated, if band > 0 { BANDS[band].last } else { 0 });
        Some(Self { frames, frame, truth, simulated, random })
    }

    /// For each target, how the experts do in a band: all of them, or mostly only those that its blend needs.
    pub fn scores(&mut self, Extrapolator { layout, projectors, blends }: Extrapolator, band: usize) -> Vec<Scores> {
        let (projector, asks_all) = (&projectors[band], self.random.u8(..FAR_BEHIND_ONE_IN) == 0);
        let is_asked = |blend: &Blend, expert: Expert| match projector.scope().kind {
            ProjectorKind::Blend => asks_all || expert.is_always_tested() || blend.needs(expert),
            ProjectorKind::Trees => expert == Expert::TreeLeaf,
        };
        let asked = |blend| Weights::from_fn(|expert| f32::from(is_asked(blend, expert)));
        let asked = Vec::from_iter(blends.get(band, self.truth.is_settled()).iter().map(asked));
        let span = BANDS[band].len();
        let changes = |window: &Window| {
            let mut changes = Vec::with_capacity(asked.len() * span);
            for &column in layout.targets() {
                changes.extend(BANDS[band].steps().map(|step| window.change(column, step)));
            }
            changes
        };
        let outcomes = changes(&self.truth);
        let score = |target: usize, guess: &[f64]| Some(Score::new(guess, &outcomes[target * span..]));
        // An expert that makes no guess is scored as if it guessed no change.
        let no_change = |(target, asked): (usize, &Weights)| {
            let score = score(target, &[0.0; MOST_BAND_STEPS][..span]);
            Scores::from_fn(|expert| score.filter(|_| asked.asks(expert)))
        };
        let mut scores = Vec::from_iter(asked.iter().enumerate().map(no_change));
        projector.guess(&self.truth, &asked, |target, expert, guess| scores[target][expert] = score(target, guess));
        if band > 0 {
            for (target, guess) in changes(&self.simulated).chunks(span).enumerate() {
                scores[target][Expert::Simulation] = score(target, guess);
            }
        }
        scores
    }

    /// The scores of a column in a band, with what really happened; none if that is unknown.
    pub fn trial<'s>(&self, layout: &Layout, band: usize, column: usize, scores: &'s Scores) -> Option<Trial<'s>> {
        let (step, of) = (BANDS[band].last, &layout.columns()[column]);
        let seconds = Some(self.truth.change(column, step)).filter(|change| !change.is_nan())?;
        let later = Some(self.frame + step as u64).filter(|&later| later < self.frames.end());
        let value = later.and_then(|later| self.frames.value(later, column));
        let change = PerUnit { frames: value.map_or(seconds, |value| self.truth.change_to(column, value)), seconds };
        Some(Trial { scores, change, volatility: self.truth.volatility(column, of), spread: of.spread })
    }
}
