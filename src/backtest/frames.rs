//! Scoring projections of frames.

use super::{Column, Plan, Row, Scoreboard, curve};
use crate::model::Model;
use crate::observation::{Frame, Name, Observation};
use crate::projection::{FrameSettings, Method, Question};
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

/// A frame to project from, among its neighbours on its track.
struct Origin<'a> {
    before: Option<&'a Frame>,
    now: &'a Frame,
    after: Vec<&'a Frame>,
}

pub fn scoreboard(batches: &[&[Observation]], plan: &Plan, progress: &dyn Fn(usize)) -> Scoreboard {
    let settings = &plan.settings.frames;
    let spreads = spreads(batches, settings);
    let share = ORIGINS as f64 / batches.iter().map(|batch| batch.len()).sum::<usize>() as f64;
    let (mut random, mut tallies, mut scored) = (fastrand::Rng::with_seed(plan.seed), <[Tally; 5]>::default(), 0);
    let mut learning = 0.0;
    for batch in batches {
        let (mut model, neighbours) = (Model::new(&plan.settings), neighbours(batch));
        for (at, observation) in batch.iter().enumerate() {
            learning += timed(|| model.observe(observation, 0)).1;
            progress(plan.predictors.len());
            let Some(origin) = Origin::at(at, batch, &neighbours).filter(|_| random.f64() < share) else { continue };
            let scale = Scale { settings, spreads: &spreads, seq: model.seq() as usize };
            origin.score(&model, &observation.track, &scale, &mut tallies);
            scored += 1;
        }
    }
    let names = METHODS.map(|(_, name)| name).into_iter().chain(["no-change", "constant-velocity"]);
    let row = |(at, (name, tally)): (usize, (&str, &Tally))| {
        let is_baseline = at >= METHODS.len();
        let values = tally.values(if is_baseline { None } else { Some(learning) });
        Row { name: name.into(), is_baseline, values, curve: curve(tally.early.iter().copied()) }
    };
    let rows = names.zip(&tallies).enumerate().map(row).collect();
    Scoreboard {
        kind: "projections of frames, with errors in standard deviations",
        scored,
        batches: batches.len(),
        columns: &COLUMNS,
        rows,
    }
}

struct Scale<'a> {
    settings: &'a FrameSettings,
    spreads: &'a HashMap<Name, f64>,
    seq: usize,
}

impl<'a> Origin<'a> {
    fn at(at: usize, batch: &'a [Observation], neighbours: &[[Option<usize>; 2]]) -> Option<Self> {
        let later = std::iter::successors(neighbours[at][1], |&next| neighbours[next][1]).take(HORIZONS[2]);
        let after = Vec::from_iter(later.filter_map(|next| batch[next].frame()));
        let before = neighbours[at][0].and_then(|before| batch[before].frame());
        Some(Self { before, now: batch[at].frame()?, after }).filter(|origin| !origin.after.is_empty())
    }

    /// The controls that were really applied are given.
    fn score(&self, model: &Model, track: &str, scale: &Scale, tallies: &mut [Tally; 5]) {
        let controls = Vec::from_iter(self.after.iter().map(|frame| model.frames().controls_in(frame)));
        let [now, before] =
            [Some(self.now), self.before].map(|frame| frame.map(|frame| scale.numbers(frame)).unwrap_or_default());
        let outcomes = Vec::from_iter(
            HORIZONS.iter().map_while(|steps| self.after.get(steps - 1)).map(|frame| scale.numbers(frame)),
        );
        for (at, (method, _)) in METHODS.into_iter().enumerate() {
            let question = Question { method, controls: controls.clone(), ..Question::steps(self.after.len()) };
            let (Ok(course), seconds) = timed(|| model.project(Some(track), &[], &question)) else { return };
            tallies[at].seconds += seconds;
            for (horizon, (steps, outcomes)) in HORIZONS.into_iter().zip(&outcomes).enumerate() {
                let estimates = course.projection.steps.get(steps - 1).into_iter().flat_map(|step| &step.estimates);
                for (name, estimate) in course.projection.features.iter().zip(estimates) {
                    let guess = estimate.value.as_ref().and_then(|value| value.number());
                    let (Some(guess), Some(&outcome), Some(&now)) = (guess, outcomes.get(name), now.get(name)) else {
                        continue;
                    };
                    let outcome = guess + scale.difference(name, outcome, guess);
                    tallies[at].add(horizon, name, outcome - guess, scale);
                    if let Some([low, high]) = estimate.interval {
                        tallies[at].intervals = [
                            tallies[at].intervals[0] + 1.0,
                            tallies[at].intervals[1] + f64::from((low..=high).contains(&outcome)),
                        ];
                    }
                    let velocity = before.get(name).map_or(0.0, |&before| scale.difference(name, now, before));
                    for (tally, guess) in tallies[METHODS.len()..]
                        .iter_mut()
                        .zip([now, now + velocity * steps as f64])
                        .filter(|_| at == 0)
                    {
                        tally.add(horizon, name, scale.difference(name, outcome, guess), scale);
                    }
                }
            }
        }
    }
}

impl Scale<'_> {
    fn numbers<'a>(&self, frame: &'a Frame) -> HashMap<&'a Name, f64> {
        numbers(frame, self.settings).filter(|(name, _)| self.spreads.contains_key(*name)).collect()
    }

    fn difference(&self, name: &str, one: f64, other: f64) -> f64 {
        self.settings
            .of(name)
            .period
            .map_or(one - other, |period| one - other - ((one - other) / period).round() * period)
    }
}

impl Tally {
    fn add(&mut self, horizon: usize, name: &Name, miss: f64, scale: &Scale) {
        let (miss, (sum, count)) =
            (miss.abs() / scale.spreads[name], self.misses[horizon].entry(name.clone()).or_default());
        (*sum, *count) = (*sum + miss, *count + 1.0);
        self.early.extend((horizon == 0).then_some((scale.seq, miss)));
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

/// For each frame, the places of those before and after it on its track.
fn neighbours(batch: &[Observation]) -> Vec<[Option<usize>; 2]> {
    let (mut neighbours, mut newest) = (vec![[None; 2]; batch.len()], HashMap::new());
    for (at, observation) in batch.iter().enumerate() {
        if let Some(before) = observation.frame().and_then(|_| newest.insert(&observation.track, at)) {
            (neighbours[before][1], neighbours[at][0]) = (Some(at), Some(before));
        }
        if observation.end.is_some() {
            newest.remove(&observation.track);
        }
    }
    neighbours
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let started = ThreadTime::now();
    (work(), started.elapsed().as_secs_f64())
}
