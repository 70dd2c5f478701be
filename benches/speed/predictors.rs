//! Times the predictors on the dungeon, from an empty memory and as it fills.

use crate::inputs::{SEED, dungeon};
use cpu_time::ThreadTime;
use portent::model::{Model, Settings};
use portent::observation::{Observation, Percept};
use portent::percept::Predictor;
use strum::VariantArray;

/// Speed is taken over so many percepts, after each of [`MILESTONES`].
const STRETCH: usize = 5_000;
const MILESTONES: [usize; 3] = [2_500, 25_000, 250_000];

pub fn run(word: &str) {
    let dungeon: Vec<_> = dungeon().take(MILESTONES[2] + STRETCH).collect();
    let tangle = tangle(1_000);
    println!("CPU time. Each percept is predicted, ranked and learned.\n");
    println!(
        "| Predictor | First 100, ms | A second after 2,500 | After 25,000 | After 250,000 | Top-1 % then \
         | A second in a tangle |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    for &predictor in Predictor::VARIANTS.iter().filter(|predictor| predictor.to_string().contains(word)) {
        let mut settings = Settings::default();
        settings.percepts.predictor = predictor;
        let batches = dungeon.chunks(100).take(40);
        let cold = batches.map(|batch| teach(&mut Model::new(&settings), batch).0).sum::<f64>() / 40.0;
        print!("| {predictor} | {:.2} |", cold * 1e3);
        let (mut model, mut hits) = (Model::new(&settings), 0);
        for milestone in MILESTONES {
            let taught = model.seq() as usize;
            teach(&mut model, &dungeon[taught..milestone]);
            let (seconds, latest_hits) = teach(&mut model, &dungeon[milestone..][..STRETCH]);
            print!(" {:.0} |", STRETCH as f64 / seconds);
            hits = latest_hits;
        }
        let tangled = tangle.len() as f64 / teach(&mut Model::new(&settings), &tangle).0;
        println!(" {:.1} | {tangled:.0} |", 100.0 * hits as f64 / STRETCH as f64);
    }
}

/// Random edges of one relation, which make situations so hard to compare that every search spends its whole budget.
fn tangle(len: usize) -> Vec<Observation> {
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut node = || random.u8(..20).to_string();
    (0..len).map(|_| Percept::new("edge+", &[&node(), &node()]).into()).collect()
}

/// The seconds that it took, and how many were the first prediction.
fn teach(model: &mut Model, percepts: &[Observation]) -> (f64, usize) {
    let started = ThreadTime::now();
    let scores = percepts.iter().filter_map(|percept| model.observe(percept, 5).score);
    let hits = scores.filter(|score| score.rank == Some(1)).count();
    (started.elapsed().as_secs_f64(), hits)
}
