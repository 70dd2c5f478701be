//! Scoring projections of frames.

use super::mean::Mean;
use super::plan::Plan;
use super::scoreboard::{Column, Row, Scoreboard, learning_curve};
use super::whole_frames::WholeFrames;
use crate::model::Model;
use crate::observation::{Frame, Name, Observation};
use crate::projection::{FrameSettings, Method, Projection, Question};
use cpu_time::ThreadTime;
use std::collections::{BTreeMap, HashMap};

const HORIZONS: [usize; 3] = [1, 5, 20];
const LAST_HORIZON: usize = HORIZONS[HORIZONS.len() - 1];
const COLUMNS: [Column; 5] = [
    Column { key: "error_1", title: "Error at 1", decimals: 4 },
    Column { key: "error_5", title: "At 5", decimals: 4 },
    Column { key: "error_20", title: "At 20", decimals: 4 },
    Column { key: "inside", title: "In 80% interval, %", decimals: 1 },
    Column { key: "cpu_ms", title: "CPU ms", decimals: 1 },
];
const METHODS: [(Method, &str); 3] =
    [(Method::Auto, "auto"), (Method::Simulation, "simulation"), (Method::Direct, "direct")];
/// How much of the last change each carries on.
const BASELINES: [(f64, &str); 2] = [(0.0, "no-change"), (1.0, "constant-velocity")];
/// About so many frames of a file are projected from.
const ORIGINS: usize = 2_000;

/// How one method has done.
#[derive(Default)]
struct Errors {
    /// For each horizon and feature.
    by_feature: [BTreeMap<Name, Mean>; HORIZONS.len()],
    /// Each error at the first horizon, with the number of its origin in the batch.
    at_first_horizon: Vec<(usize, f64)>,
    /// The percentage of intervals that held the outcome.
    coverage: Mean,
    seconds: f64,
}

/// One feature, some steps after an origin.
struct Outcome<'a> {
    /// Its place among the horizons.
    horizon: usize,
    name: &'a Name,
    value: f64,
    /// The number of the origin in its batch.
    seq: usize,
    spread: f64,
}

struct Scorer<'a> {
    settings: &'a FrameSettings,
    spreads: HashMap<Name, f64>,
    methods: [Errors; METHODS.len()],
    baselines: [Errors; BASELINES.len()],
}

pub fn scoreboard(batches: &[&[Observation]], plan: &Plan, progress: &dyn Fn(usize)) -> Scoreboard {
    let (settings, (methods, baselines)) = (&plan.settings.frames, Default::default());
    let mut scorer = Scorer { settings, spreads: spreads(batches, settings), methods, baselines };
    let share = ORIGINS as f64 / batches.iter().map(|batch| batch.len()).sum::<usize>() as f64;
    let (mut random, mut learning, mut scored) = (fastrand::Rng::with_seed(plan.seed), 0.0, 0);
    for batch in batches {
        let (mut model, frames) = (Model::new(&plan.settings), WholeFrames::new(batch));
        for (at, observation) in batch.iter().enumerate() {
            let (_, seconds) = timed(|| model.observe(observation, 0));
            learning += seconds;
            progress(plan.predictors.len());
            if frames.get(at).is_some() && random.f64() < share {
                scored += usize::from(scorer.score(&model, &observation.track, at, &frames));
            }
        }
    }
    let methods = METHODS.iter().zip(&scorer.methods).map(|((_, name), errors)| errors.row(name, Some(learning)));
    let baselines = BASELINES.iter().zip(&scorer.baselines).map(|((_, name), errors)| errors.row(name, None));
    let kind = "projections of frames, with errors in standard deviations";
    Scoreboard { kind, scored, batches: batches.len(), columns: &COLUMNS, rows: methods.chain(baselines).collect() }
}

impl Scorer<'_> {
    /// Projects from a frame with the controls that were really applied. Returns whether there was anything to score.
    fn score(&mut self, model: &Model, track: &str, origin: usize, frames: &WholeFrames) -> bool {
        let later = Vec::from_iter(frames.after(origin).take(LAST_HORIZON));
        let [now, before] = [frames.get(origin), frames.before(origin)]
            .map(|frame| HashMap::<_, _>::from_iter(frame.into_iter().flat_map(|frame| numbers(frame, self.settings))));
        let mut outcomes = Vec::new();
        for (horizon, frame) in HORIZONS.iter().map_while(|steps| later.get(steps - 1)).enumerate() {
            let outcome = |(name, value)| {
                Some(Outcome { horizon, name, value, seq: model.seq() as usize, spread: *self.spreads.get(name)? })
            };
            let known_now = numbers(frame, self.settings).filter(|(name, _)| now.contains_key(name));
            outcomes.extend(known_now.filter_map(outcome));
        }
        let controls = Vec::from_iter(later.iter().map(|frame| model.frames().controls_in(frame)));
        for (errors, (method, _)) in self.methods.iter_mut().zip(METHODS) {
            let question = Question { method, controls: controls.clone(), ..Question::steps(later.len()) };
            let (Ok(course), seconds) = timed(|| model.project(Some(track), &[], &question)) else { return false };
            errors.seconds += seconds;
            outcomes.iter().for_each(|outcome| _ = errors.add_projection(model, &course.projection, outcome));
        }
        for (errors, (momentum, _)) in self.baselines.iter_mut().zip(BASELINES) {
            for outcome @ &Outcome { name, horizon, .. } in &outcomes {
                let velocity =
                    before.get(name).map_or(0.0, |&before| model.frames().difference(name, now[name], before));
                errors.add(model, outcome, now[name] + momentum * velocity * HORIZONS[horizon] as f64);
            }
        }
        !outcomes.is_empty()
    }
}

impl Errors {
    fn add_projection(&mut self, model: &Model, projection: &Projection, outcome: &Outcome) -> Option<()> {
        let place = projection.features.iter().position(|name| name == outcome.name)?;
        let estimate = &projection.steps.get(HORIZONS[outcome.horizon] - 1)?.estimates[place];
        let guess = estimate.value.as_ref()?.number()?;
        let (error, [low, high]) = (self.add(model, outcome, guess), estimate.interval?);
        self.coverage.add(100.0 * f64::from((low..=high).contains(&(guess + error))));
        Some(())
    }

    /// Returns by how much the outcome is above the guess.
    fn add(&mut self, model: &Model, outcome: &Outcome, guess: f64) -> f64 {
        let error = model.frames().difference(outcome.name, outcome.value, guess);
        let size = error.abs() / outcome.spread;
        self.by_feature[outcome.horizon].entry(outcome.name.clone()).or_default().add(size);
        self.at_first_horizon.extend((outcome.horizon == 0).then_some((outcome.seq, size)));
        error
    }

    /// `learning` is the seconds that learning took; none for a baseline.
    fn row(&self, name: &str, learning: Option<f64>) -> Row {
        let over_features = |errors: &BTreeMap<Name, Mean>| {
            let mut mean = Mean::default();
            errors.values().filter_map(|error| error.get()).for_each(|error| mean.add(error));
            mean.get()
        };
        let cpu_ms = learning.map(|learning| 1e3 * (learning + self.seconds));
        Row {
            name: name.into(),
            is_baseline: learning.is_none(),
            values: self.by_feature.iter().map(over_features).chain([self.coverage.get(), cpu_ms]).collect(),
            curve: learning_curve(self.at_first_horizon.iter().copied()),
        }
    }
}

fn numbers<'a>(frame: &'a Frame, settings: &FrameSettings) -> impl Iterator<Item = (&'a Name, f64)> {
    let values =
        frame.readings().filter(|&(name, reading, is_control)| !is_control && !settings.of(name).is_category(reading));
    values.filter_map(|(name, reading, _)| Some((name, settings.of(name).number(reading)?)))
}

/// The standard deviation of each feature that varies.
fn spreads(batches: &[&[Observation]], settings: &FrameSettings) -> HashMap<Name, f64> {
    let mut columns = HashMap::<&Name, Vec<f64>>::new();
    let frames = batches.iter().copied().flatten().filter_map(Observation::frame);
    frames
        .flat_map(|frame| numbers(frame, settings))
        .for_each(|(name, number)| columns.entry(name).or_default().push(number));
    let spread = |(name, values): (&Name, Vec<f64>)| {
        let mean = values.iter().map(|value| value - values[0]).sum::<f64>() / values.len() as f64;
        let variance = values.iter().map(|value| (value - values[0] - mean).powi(2)).sum::<f64>() / values.len() as f64;
        (variance > 0.0).then(|| (name.clone(), variance.sqrt()))
    };
    columns.into_iter().filter_map(spread).collect()
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let started = ThreadTime::now();
    (work(), started.elapsed().as_secs_f64())
}
