//! Finds the starting weights by Reptile (Nichol, Achiam and Schulman, 2018): learn a short log from them, and move
//! them a little toward where they ended.

use super::logs::{Step, log};
use super::{ARGUMENTS, CASES, PREDICATES, weights};
use crate::percept::auto::{arguments, predicates};
use crate::percept::{Intake, Learner, Method, PerceptSettings, Track};
use std::collections::BTreeMap;

const LOGS: u64 = 3_000;
const FIRST_STRIDE: f32 = 0.3;
/// Made-up logs are tidier than real ones, so no weight may grow past this.
const LARGEST: f32 = 2.0;
/// Every count table starts with these weights. Fitted ones were surer than real logs bear out.
const COUNT_WEIGHTS: [f32; 4] = [0.3, 0.1, 0.1, 0.0];
/// How many weights the count tables have. They come first.
const UNFITTED: [usize; 2] = [predicates::COUNT_SOURCES * CASES, arguments::COUNT_SOURCES * CASES];

/// For predicates and for arguments.
type Start = [Vec<f32>; 2];

#[test]
fn the_priors_help_on_logs_that_they_were_not_fitted_on() {
    let mut priors: Start = [PREDICATES, ARGUMENTS].map(|rows| weights(rows).collect());
    if std::env::var_os("UPDATE_PRIORS").is_some() {
        priors = fit();
        save(&priors);
    }
    let surprise = |start: &Start| (LOGS..LOGS + 60).map(|seed| learn(start, &log(seed)).0).sum::<f32>();
    let (informed, uninformed) = (surprise(&priors), surprise(&blank()));
    assert!(informed < 0.95 * uninformed, "{informed} bits against {uninformed}");
}

fn blank() -> Start {
    let lens = [PREDICATES.len(), ARGUMENTS.len()].map(|rows| rows * CASES);
    [0, 1].map(|depth| {
        (0..lens[depth]).map(|at| if at < UNFITTED[depth] { COUNT_WEIGHTS[at % 4] } else { 0.0 }).collect()
    })
}

fn fit() -> Start {
    let mut start = blank();
    for seed in 0..LOGS {
        let (ended, stride) = (learn(&start, &log(seed)).1, FIRST_STRIDE * (1.0 - seed as f32 / LOGS as f32).powi(2));
        for depth in 0..2 {
            for (weight, ended) in start[depth].iter_mut().zip(&ended[depth]).skip(UNFITTED[depth]) {
                let moved = ended - *weight;
                *weight += stride * (moved - moved.abs() * *weight / LARGEST);
            }
        }
    }
    start
}

/// The bits of surprise in all, and the weights afterwards.
fn learn(start: &Start, log: &[Step]) -> (f32, Start) {
    let (mut learner, mut tracks) = (Learner::new(PerceptSettings::default()), BTreeMap::<_, Track>::new());
    for (depth, start) in start.iter().enumerate() {
        mixing_weights(&mut learner, depth).zip(start).for_each(|(weight, start)| *weight = *start);
    }
    let mut surprise = 0.0;
    for step in log {
        let (track, intake) = (tracks.entry(step.track).or_default(), Intake { pause: step.pause, ..Intake::LESSON });
        surprise += learner.observe(track, &step.percept, intake).0.surprise();
    }
    (surprise, [0, 1].map(|depth| mixing_weights(&mut learner, depth).map(|weight| *weight).collect()))
}

fn mixing_weights(learner: &mut Learner, depth: usize) -> impl Iterator<Item = &mut f32> {
    let Method::Auto(auto) = &mut learner.method else { unreachable!("it is the default") };
    auto.experience.mixer_mut(depth).weights_mut()
}

fn save(start: &Start) {
    for (name, weights) in ["predicates", "arguments"].iter().zip(start) {
        let hundredths = Vec::from_iter(weights.iter().map(|weight| (weight * 100.0).round() as i16));
        let rows = String::from_iter(hundredths.chunks(CASES).map(|row| format!("    {row:?},\n")));
        let path = format!("{}/src/percept/auto/priors/{name}.txt", env!("CARGO_MANIFEST_DIR"));
        std::fs::write(path, format!("[\n{rows}]\n")).unwrap();
    }
}
