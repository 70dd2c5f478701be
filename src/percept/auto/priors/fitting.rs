//! Finds the starting weights by Reptile (Nichol, Achiam and Schulman, 2018): learn a short log from them, and move
//! them a little toward where they ended.

use super::logs::{Step, log};
use super::{Prior, WEIGHTS};
use crate::clock::RecordTime;
use crate::percept::auto::evidence::{ARGUMENTS, Evidence, PREDICATES};
use crate::percept::{Learner, PerceptInput, PerceptSettings, Track};
use std::collections::BTreeMap;

const LOGS: u64 = 3_000;
const FIRST_STRIDE: f32 = 0.3;
/// Made-up logs are tidier than real ones, so no weight may grow past this.
const LARGEST: f32 = 2.0;
/// By depth in an atom, each with the name of its file.
const CHOICES: [(Evidence, &str); 2] = [(PREDICATES, "predicates"), (ARGUMENTS, "arguments")];

/// For predicates and for arguments.
type Start = [Vec<f32>; 2];

#[test]
fn the_priors_help_on_logs_that_they_were_not_fitted_on() {
    let mut priors: Start = starting_from(|prior| prior);
    if std::env::var_os("UPDATE_PRIORS").is_some() {
        priors = fit();
        save(&priors);
    }
    let surprise = |start: &Start| (LOGS..LOGS + 60).map(|seed| learn(start, &log(seed)).0).sum::<f32>();
    let (informed, uninformed) = (surprise(&priors), surprise(&blank()));
    assert!(informed < 0.95 * uninformed, "{informed} bits against {uninformed}");
}

#[test]
fn the_fitted_priors_are_those_of_the_evidence() {
    for ((evidence, _), fitted) in CHOICES.iter().zip([super::PREDICATES, super::ARGUMENTS]) {
        let wanted = evidence.priors().filter(|&(_, prior)| prior != Prior::CountTable).map(|(member, _)| member.name);
        assert_eq!(Vec::from_iter(fitted.iter().map(|&(name, _)| name)), Vec::from_iter(wanted));
    }
}

fn starting_from(choose: impl Fn(Prior) -> Prior) -> Start {
    CHOICES.map(|(evidence, _)| evidence.priors().flat_map(|(_, prior)| choose(prior).weights()).collect())
}

fn blank() -> Start {
    starting_from(|prior| if prior == Prior::CountTable { prior } else { Prior::Fitted(&[]) })
}

fn fit() -> Start {
    let mut start = blank();
    for seed in 0..LOGS {
        let (ended, stride) = (learn(&start, &log(seed)).1, FIRST_STRIDE * (1.0 - seed as f32 / LOGS as f32).powi(2));
        for (depth, (evidence, _)) in CHOICES.iter().enumerate() {
            let unfitted = evidence.priors().take_while(|&(_, prior)| prior == Prior::CountTable).count() * WEIGHTS;
            for (weight, ended) in start[depth].iter_mut().zip(&ended[depth]).skip(unfitted) {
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
        learner.mixing_weights(depth).zip(start).for_each(|(weight, start)| *weight = *start);
    }
    let mut surprise = 0.0;
    for step in log {
        let (track, input) = (
            tracks.entry(step.track).or_default(),
            PerceptInput { time: RecordTime::of_gap(step.pause), ..PerceptInput::LEARN_ONLY },
        );
        surprise += learner.observe(track, &step.percept, input).0.surprise();
    }
    (surprise, [0, 1].map(|depth| learner.mixing_weights(depth).map(|weight| *weight).collect()))
}

fn save(start: &Start) {
    for ((evidence, name), weights) in CHOICES.iter().zip(start) {
        let mut rows = String::new();
        for ((member, prior), weights) in evidence.priors().zip(weights.chunks(WEIGHTS)) {
            let mut hundredths = Vec::from_iter(weights.iter().map(|weight| (weight * 100.0).round() as i16));
            while hundredths.pop_if(|last| *last == 0).is_some() {}
            if prior != Prior::CountTable {
                rows += &format!("    ({:?}, &{hundredths:?}),\n", member.name);
            }
        }
        let path = format!("{}/src/percept/auto/priors/{name}.txt", env!("CARGO_MANIFEST_DIR"));
        std::fs::write(path, format!("[\n{rows}]\n")).unwrap();
    }
}
