//! Goodman's experiment on orbits: the error of projective simulation and of one-step projection against the window,
//! after learning 5 orbits and 20, with learning then frozen.
//!
//! `cargo run --release --example orbits`

use portent::model::{Model, Settings};
use portent::observation::{Content, Observation, Reading};
use portent::projection::{Method, ProjectorKind, Question};
use portent::worlds::Orbits;

const WINDOWS: [usize; 9] = [1, 2, 5, 10, 15, 20, 25, 30, 33];
const TESTED_ORBITS: usize = 200;
/// The paper's cases have a place and its last two changes.
const PAST: usize = 3;

fn main() {
    println!("Mean distance from the true place over {TESTED_ORBITS} new orbits, whose radius is about 1\n");
    println!(
        "{:<9} {:>6} {:<11}{}",
        "projector",
        "orbits",
        "method",
        WINDOWS.map(|window| format!("{window:>9}")).concat()
    );
    let tested = Vec::from_iter(Orbits::new(2).take(TESTED_ORBITS));
    for (projector, name) in [(ProjectorKind::Trees, "trees"), (ProjectorKind::Blend, "blend")] {
        for learned in [5, 20] {
            let mut settings = Settings::default();
            settings.frames.projector = projector;
            let mut model = Model::new(&settings);
            Orbits::new(1).take(learned).flatten().for_each(|frame| drop(model.observe(&frame, 0)));
            for (method, label) in [(Method::Simulation, "simulation"), (Method::Direct, "one-step")] {
                let errors = errors(&model, method, &tested).map(|error| format!("{error:>9.5}"));
                println!("{name:<9} {learned:>6} {label:<11}{}", errors.concat());
            }
        }
    }
}

/// From every frame that has a past and an outcome. Each is asked as a what-if, so nothing more is learned.
fn errors(model: &Model, method: Method, orbits: &[Vec<Observation>]) -> [f64; WINDOWS.len()] {
    let mut totals = [(0.0, 0.0); WINDOWS.len()];
    for (orbit, now) in orbits.iter().flat_map(|orbit| (PAST - 1..orbit.len()).map(move |now| (orbit, now))) {
        for (window, (sum, count)) in WINDOWS.into_iter().zip(&mut totals) {
            let Some(Content::Frame(truth)) = orbit.get(now + window).and_then(|later| later.content.as_ref()) else {
                break;
            };
            let question = Question { method, ..Question::steps(window) };
            let steps = model.project(None, &orbit[..=now], &question).expect("the question is sound").projection.steps;
            let number = |reading: &Option<Reading>| reading.as_ref().and_then(Reading::number).unwrap_or(f64::NAN);
            let [east, north] =
                [0, 1].map(|axis| number(&steps[window - 1].estimates[axis].value) - number(&truth.values[axis].1));
            (*sum, *count) = (*sum + east.hypot(north), *count + 1.0);
        }
    }
    totals.map(|(sum, count)| sum / count)
}
