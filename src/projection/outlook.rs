//! A track's future in names: values, intervals and confidence at each step. Asking changes nothing.

use super::course::LEG;
use super::layout::Feature;
use super::projector::{BANDS, Case};
use super::record::Ruler;
use super::window::Window;
use super::{Learner, Method, Track};
use crate::math::Neighbour;
use crate::observation::{Name, Reading, Readings};

/// The most steps in a projection.
pub const MAX_STEPS: usize = 1_000;
/// The most values in a projection, over all its steps and features.
const MAX_VALUES: usize = 100_000;
/// So many precedents are looked at for forks, and the first few of them are shown.
const PRECEDENTS: (usize, usize) = (32, 8);
/// With fewer cases, a projection says that it rests on little.
const FEW_CASES: usize = 30;
/// Half of an 80% interval of a normal variable, in standard deviations.
const BLIND_MARGIN: f64 = 1.28;

/// What to project.
#[derive(Clone, Debug)]
pub struct Question {
    /// How far.
    pub extent: Extent,
    /// How.
    pub method: Method,
    /// The controls of each projected frame. Each holds until it is given again.
    pub controls: Vec<Readings>,
}

/// How far to project.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// So many of the track's frames.
    Steps(usize),
    /// So many seconds.
    Seconds(f64),
}

/// A question that cannot be answered as it is put.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("`{field}`: {reason}")]
pub struct QuestionError {
    /// The part at fault, such as `controls.force`.
    pub field: String,
    /// What is wrong with it.
    pub reason: String,
}

/// Where a track is heading.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Projection {
    /// The features that are projected, in the order of each step's estimates.
    pub features: Vec<Name>,
    /// None if the track has no frame.
    pub steps: Vec<Step>,
    /// If the precedents part ways: those ways, likeliest first.
    pub alternatives: Vec<Alternative>,
    /// The most similar situations, nearest first.
    pub precedents: Vec<Precedent>,
    /// What is lacking, if there is too little to go by.
    pub note: Option<&'static str>,
}

/// One projected frame.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// In seconds.
    pub time: f64,
    /// One for each feature.
    pub estimates: Vec<Estimate>,
    /// 0 where it is no better than the features' means, or has not been tested; 1 where it is exact.
    pub confidence: f32,
}

/// One feature at one step.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    /// None for a category that has too many values to tell this one from others.
    pub value: Option<Reading>,
    /// For a number whose error has been measured, what it lies between four times in five.
    pub interval: Option<[f64; 2]>,
}

/// One of the ways that precedents have gone.
#[derive(Clone, Debug, PartialEq)]
pub struct Alternative {
    /// The share of them that went so.
    pub weight: f32,
    /// They have no intervals or confidence, and there are at most 40.
    pub steps: Vec<Step>,
}

/// A frame of the past that resembles the present.
#[derive(Clone, Debug, PartialEq)]
pub struct Precedent {
    /// Its number in the stream.
    pub seq: u64,
    /// Its track.
    pub track: Name,
    /// Its time.
    pub time: f64,
    /// How far it is from the present, in standard deviations of what matters.
    pub distance: f32,
}

impl Question {
    /// So many steps by `auto`, with the controls as they are.
    pub fn steps(steps: usize) -> Self {
        Self { extent: Extent::Steps(steps), method: Method::Auto, controls: Vec::new() }
    }
}

impl Extent {
    /// Itself, if it is within these limits.
    pub fn checked(self, most_steps: usize, most_seconds: f64) -> Result<Self, QuestionError> {
        match self {
            Self::Steps(steps) if !(1..=most_steps).contains(&steps) => {
                Err(QuestionError::new("steps", format!("must be from 1 to {most_steps} on this track")))
            }
            Self::Seconds(seconds) if !(seconds > 0.0 && seconds.is_finite()) => {
                Err(QuestionError::new("horizon", "must be a number of seconds above 0"))
            }
            Self::Seconds(seconds) if seconds > most_seconds => Err(QuestionError::new(
                "horizon",
                format!("must be at most {} seconds on this track, which is {most_steps} steps", most_seconds as f32),
            )),
            _ => Ok(self),
        }
    }
}

impl QuestionError {
    /// An error in the part at this path.
    pub fn new(field: impl ToString, reason: impl ToString) -> Self {
        Self { field: field.to_string(), reason: reason.to_string() }
    }
}

impl Learner {
    /// Projects a track from its last frame.
    pub fn project(&self, track: &Track, question: &Question) -> Result<Projection, QuestionError> {
        let (most, pace) = (MAX_STEPS.min(MAX_VALUES / self.layout.targets.len().max(1)), self.pace(track));
        let (reach, ruler) = match question.extent.checked(most, most as f64 * pace)? {
            Extent::Steps(steps) => (steps as f64, Ruler::Frames),
            Extent::Seconds(seconds) => (seconds / pace, Ruler::Seconds),
        };
        if track.trace.newest().is_none() {
            return Ok(Projection { note: Some("the track has no frame to project from"), ..Projection::default() });
        }
        let steps = (reach - 1e-6).ceil().max(1.0) as usize;
        let mut window = self.window(track, steps);
        self.plan(&mut window, &question.controls)?;
        self.run(&mut window, steps, question.method);

        let band =
            (0..BANDS.len()).rfind(|&band| BANDS[band].0 <= steps && self.projectors[band].added() > 0).unwrap_or(0);
        let precedents = self.projectors[band].precedents(&window, PRECEDENTS.0);
        let features = self.features_in(&window);
        let view = View { learner: self, features: &features, time: track.time(), reach, steps };
        let alternatives = self.forks(band, &window, &precedents).into_iter().map(|(weight, way)| Alternative {
            weight,
            steps: View { steps: steps.min(BANDS[band].1), ..view }.steps(&way, |_, _| None, 0.0),
        });
        let widths = self.widths(&window, ruler, question.method);
        let width = |column: usize, step| widths[column].as_ref().map(|widths| widths.at(step));
        Ok(Projection {
            steps: view.steps(&window, width, self.familiarity(band, &precedents)),
            alternatives: alternatives.collect(),
            precedents: precedents.iter().take(PRECEDENTS.1).map(Precedent::from).collect(),
            features: features.iter().map(|feature| feature.name.clone()).collect(),
            note: (self.census().0 < FEW_CASES).then_some("too few frames have been learned for this to be trusted"),
        })
    }

    /// The window of a track that has a frame, with room for `steps`.
    pub(super) fn window(&self, track: &Track, steps: usize) -> Window {
        let mut window = track.trace.window(&self.layout.columns, track.trace.end() - 1, steps.next_multiple_of(LEG));
        window.pace = self.pace(track);
        window
    }

    /// The features that a window has a value for.
    pub(super) fn features_in(&self, window: &Window) -> Vec<&Feature> {
        let is_known = |feature: &&Feature| feature.columns().any(|column| !window.start(column).is_nan());
        self.layout.features.iter().filter(|feature| !feature.is_control).filter(is_known).collect()
    }

    fn plan(&self, window: &mut Window, plan: &[Readings]) -> Result<(), QuestionError> {
        let mut row = Vec::from_iter((0..self.layout.columns.len()).map(|column| window.start(column)));
        let room = window.room();
        for step in (1..=room).filter(|_| !plan.is_empty()) {
            for (name, reading) in
                plan.get(step - 1).into_iter().flatten().filter_map(|(name, reading)| Some((name, reading.as_ref()?)))
            {
                let refuse = |reason| QuestionError::new(format!("controls[{}].{name}", step - 1), reason);
                let control = self.layout.known(name, true).map_err(refuse)?;
                control.check(reading).map_err(refuse)?;
                control.write(reading, &mut row);
            }
            self.layout.controls().for_each(|column| window.ahead_mut(column)[step] = row[column]);
        }
        Ok(())
    }

    /// For each column whose error has been measured, half the width of its intervals.
    fn widths(&self, window: &Window, ruler: Ruler, method: Method) -> Vec<Option<Widths>> {
        let mut widths = Vec::from_iter(self.layout.columns.iter().map(|_| None));
        for (target, &column) in self.layout.targets.iter().enumerate() {
            let unit = window.unstretched(column, self.unrest(column, window));
            let measured = BANDS.iter().enumerate().filter_map(|(at, band)| {
                Some((band.1 as f64, self.records(at, window)[target].margin(ruler, method, at == 0)? * unit))
            });
            widths[column] = Some(Widths(measured.collect())).filter(|widths| !widths.0.is_empty());
        }
        widths
    }

    /// 1, unless the present is much further from its precedents than they are from each other.
    fn familiarity(&self, band: usize, precedents: &[(Neighbour, &Case)]) -> f64 {
        self.projectors[band].index().map_or(0.0, |index| index.familiarity(precedents.iter().map(|found| found.0)))
    }
}

/// Half-widths at some steps.
struct Widths(smallvec::SmallVec<[(f64, f64); BANDS.len()]>);

impl Widths {
    /// Past the last that is measured, error is taken to grow in step with time.
    fn at(&self, step: f64) -> f64 {
        let next = self.0.partition_point(|&(measured, _)| measured < step);
        match (next.checked_sub(1).map(|at| self.0[at]), self.0.get(next)) {
            (Some((from, low)), Some((to, high))) => low + (high - low) * (step - from) / (to - from),
            (Some((last, width)), None) => width * step / last,
            (None, _) => self.0[0].1,
        }
    }
}

/// Reads steps off windows.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub learner: &'a Learner,
    pub features: &'a [&'a Feature],
    pub time: f64,
    /// How far to read. It may end within the last step.
    pub reach: f64,
    pub steps: usize,
}

impl View<'_> {
    /// `width` gives half the width of the interval of a column at a step.
    pub fn steps(&self, window: &Window, width: impl Fn(usize, f64) -> Option<f64>, familiarity: f64) -> Vec<Step> {
        let layout = &self.learner.layout;
        let read = |step: usize| {
            let at = self.reach.min(step as f64);
            let value = |column| {
                let values = window.ahead(column);
                values[step] + (values[step - 1] - values[step]) * (step as f64 - at)
            };
            let estimate = |feature: &&Feature| match feature.column {
                None => {
                    Estimate { value: feature.likeliest_level(value, |column| window.start(column)), interval: None }
                }
                Some(column) => {
                    let (value, [low, high]) = (
                        layout.columns[column].wrapped(value(column)),
                        layout.columns[column].reach(window.start(column)),
                    );
                    let width = width(column, at).map(|width| layout.columns[column].widest_margin().min(width));
                    Estimate {
                        value: Some(Reading::Real(value)),
                        interval: width.map(|width| [(value - width).max(low), (value + width).min(high)]),
                    }
                }
            };
            let sureness = |column: usize| {
                let blind = BLIND_MARGIN * layout.columns[column].spread;
                width(column, at).map_or(0.0, |width| if blind > 0.0 { (1.0 - width / blind).max(0.0) } else { 1.0 })
            };
            let worst = self.features.iter().map(|feature| feature.columns().map(sureness).fold(1.0, f64::min));
            let confidence = (familiarity * worst.fold(0.0, |sum, sureness| sum + sureness)
                / self.features.len().max(1) as f64) as f32;
            Step {
                time: self.time + at * window.pace,
                estimates: self.features.iter().map(estimate).collect(),
                confidence,
            }
        };
        (1..=self.steps).map(read).collect()
    }
}

impl From<&(Neighbour, &Case)> for Precedent {
    fn from((neighbour, Case { source, .. }): &(Neighbour, &Case)) -> Self {
        let distance = neighbour.squared_distance().sqrt();
        Self { seq: source.stamp.seq, track: source.track.clone(), time: source.stamp.time, distance }
    }
}
