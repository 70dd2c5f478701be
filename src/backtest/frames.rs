//! Scoring projections of frames.

use super::{Column, Plan, Row, Scoreboard, curve};
use crate::model::Model;
use crate::observation::{Frame, Name, Observation};
use crate::projection::{FrameSettings, Method, Projection, Question};
use cpu_time::ThreadTime;
use std::collections::{BTreeMap, HashMap};

const HORIZONS: [usize; 3] = [1, 5, 20];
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
struct Tally {
    /// For each horizon and feature, the sum of the misses and their count.
    misses: [BTreeMap<Name, (f64, f64)>; HORIZONS.len()],
    /// Each miss at the first horizon, with the number of its origin in the batch.
    early: Vec<(usize, f64)>,
    /// Of how many intervals, how many held.
    intervals: [f64; 2],
    seconds: f64,
}

/// A frame, put together from its parts, and the places of those before and after it on its track.
struct Whole {
    frame: Frame,
    before: Option<usize>,
    after: Option<usize>,
}

/// One feature, some steps after an origin.
struct Outcome<'a> {
    horizon: usize,
    name: &'a Name,
    value: f64,
    /// The number of the origin in its batch.
    seq: usize,
    spread: f64,
}

/// The methods' tallies, and then the baselines'.
struct Examiner<'a> {
    settings: &'a FrameSettings,
    spreads: HashMap<Name, f64>,
    tallies: [Tally; METHODS.len() + BASELINES.len()],
}

pub fn scoreboard(batches: &[&[Observation]], plan: &Plan, progress: &dyn Fn(usize)) -> Scoreboard {
    let settings = &plan.settings.frames;
    let mut examiner = Examiner { settings, spreads: spreads(batches, settings), tallies: Default::default() };
    let share = ORIGINS as f64 / batches.iter().map(|batch| batch.len()).sum::<usize>() as f64;
    let (mut random, mut learning, mut scored) = (fastrand::Rng::with_seed(plan.seed), 0.0, 0);
    for batch in batches {
        let (mut model, wholes) = (Model::new(&plan.settings), wholes(batch));
        for (at, observation) in batch.iter().enumerate() {
            learning += timed(|| model.observe(observation, 0)).1;
            progress(plan.predictors.len());
            if wholes.contains_key(&at) && random.f64() < share {
                scored += usize::from(examiner.examine(&model, &observation.track, at, &wholes));
            }
        }
    }
    let names = METHODS.map(|(_, name)| name).into_iter().chain(BASELINES.map(|(_, name)| name));
    let row = |(at, (name, tally)): (usize, (&str, &Tally))| {
        let is_baseline = at >= METHODS.len();
        let values = tally.values((!is_baseline).then_some(learning));
        Row { name: name.into(), is_baseline, values, curve: curve(tally.early.iter().copied()) }
    };
    let rows = names.zip(&examiner.tallies).enumerate().map(row).collect();
    let kind = "projections of frames, with errors in standard deviations";
    Scoreboard { kind, scored, batches: batches.len(), columns: &COLUMNS, rows }
}

impl Examiner<'_> {
    /// Projects from a frame with the controls that were really applied. Returns whether there was anything to score.
    fn examine(&mut self, model: &Model, track: &str, origin: usize, wholes: &HashMap<usize, Whole>) -> bool {
        let later = std::iter::successors(wholes[&origin].after, |next| wholes[next].after).take(HORIZONS[2]);
        let later = Vec::from_iter(later.map(|next| &wholes[&next].frame));
        let [now, before] = [Some(origin), wholes[&origin].before].map(|at| {
            HashMap::<_, _>::from_iter(at.into_iter().flat_map(|at| numbers(&wholes[&at].frame, self.settings)))
        });
        let mut outcomes = Vec::new();
        for (horizon, frame) in HORIZONS.iter().map_while(|steps| later.get(steps - 1)).enumerate() {
            let outcome = |(name, value)| {
                Some(Outcome { horizon, name, value, seq: model.seq() as usize, spread: *self.spreads.get(name)? })
            };
            outcomes
                .extend(numbers(frame, self.settings).filter(|(name, _)| now.contains_key(name)).filter_map(outcome));
        }
        let (methods, baselines) = self.tallies.split_at_mut(METHODS.len());
        let controls = Vec::from_iter(later.iter().map(|frame| model.frames().controls_in(frame)));
        for (tally, (method, _)) in methods.iter_mut().zip(METHODS) {
            let question = Question { method, controls: controls.clone(), ..Question::steps(later.len()) };
            let (Ok(course), seconds) = timed(|| model.project(Some(track), &[], &question)) else { return false };
            tally.seconds += seconds;
            outcomes.iter().for_each(|outcome| _ = tally.add_projection(model, &course.projection, outcome));
        }
        for (tally, (momentum, _)) in baselines.iter_mut().zip(BASELINES) {
            for outcome @ &Outcome { name, horizon, .. } in &outcomes {
                let velocity =
                    before.get(name).map_or(0.0, |&before| model.frames().difference(name, now[name], before));
                tally.add(model, outcome, now[name] + momentum * velocity * HORIZONS[horizon] as f64);
            }
        }
        !outcomes.is_empty()
    }
}

impl Tally {
    fn add_projection(&mut self, model: &Model, projection: &Projection, outcome: &Outcome) -> Option<()> {
        let place = projection.features.iter().position(|name| name == outcome.name)?;
        let estimate = &projection.steps.get(HORIZONS[outcome.horizon] - 1)?.estimates[place];
        let guess = estimate.value.as_ref()?.number()?;
        let (miss, [low, high]) = (self.add(model, outcome, guess), estimate.interval?);
        self.intervals =
            [self.intervals[0] + 1.0, self.intervals[1] + f64::from((low..=high).contains(&(guess + miss)))];
        Some(())
    }

    /// Returns by how much the outcome is above the guess.
    fn add(&mut self, model: &Model, outcome: &Outcome, guess: f64) -> f64 {
        let miss = model.frames().difference(outcome.name, outcome.value, guess);
        let (size, (sum, count)) =
            (miss.abs() / outcome.spread, self.misses[outcome.horizon].entry(outcome.name.clone()).or_default());
        (*sum, *count) = (*sum + size, *count + 1.0);
        self.early.extend((outcome.horizon == 0).then_some((outcome.seq, size)));
        miss
    }

    fn values(&self, learning: Option<f64>) -> Vec<Option<f64>> {
        let error = |misses: &BTreeMap<Name, (f64, f64)>| {
            (!misses.is_empty())
                .then(|| misses.values().map(|(sum, count)| sum / count).sum::<f64>() / misses.len() as f64)
        };
        let inside = (self.intervals[0] > 0.0).then(|| 100.0 * self.intervals[1] / self.intervals[0]);
        self.misses
            .iter()
            .map(error)
            .chain([inside, learning.map(|learning| 1e3 * (learning + self.seconds))])
            .collect()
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

/// Each frame under the place of its last part.
fn wholes(batch: &[Observation]) -> HashMap<usize, Whole> {
    let (mut wholes, mut newest) = (HashMap::<usize, Whole>::new(), HashMap::new());
    for (at, observation) in batch.iter().enumerate() {
        if let Some(part) = observation.frame() {
            let last = newest.insert(&observation.track, at);
            let begun = last.filter(|&last: &usize| observation.time.is_some() && batch[last].time == observation.time);
            let mut whole = begun.and_then(|last| wholes.remove(&last)).unwrap_or(Whole {
                frame: Frame::default(),
                before: last,
                after: None,
            });
            whole.frame.values.extend(part.values.iter().cloned());
            whole.frame.controls.extend(part.controls.iter().cloned());
            whole
                .before
                .and_then(|before| wholes.get_mut(&before))
                .into_iter()
                .for_each(|before| before.after = Some(at));
            wholes.insert(at, whole);
        }
        if observation.end.is_some() {
            newest.remove(&observation.track);
        }
    }
    wholes
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let started = ThreadTime::now();
    (work(), started.elapsed().as_secs_f64())
}
