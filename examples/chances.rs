//! Times chances and watches on the dungeon. Run it with `cargo run --release --example chances`.

use cpu_time::ThreadTime;
use portent::model::{Model, Settings};
use portent::observation::Observation;
use portent::worlds::Dungeon;
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const PERCEPTS: usize = 100_000;
/// The models take turns of so many percepts, so that a busy machine slows them alike.
const TURN: usize = 2_000;

fn main() -> anyhow::Result<()> {
    let dungeon = Vec::from_iter(Dungeon::new(11).take(PERCEPTS));
    let watches = [
        json!({}),
        json!({"odd": {"rarity_below": 0.005}}),
        json!({"death": {"atom": "(die ?)", "within": 5, "above": 0.5}}),
    ];
    let mut models = watches.iter().map(watching).collect::<anyhow::Result<Vec<_>>>()?;
    let mut seconds = vec![0.0; models.len()];
    for turn in dungeon.chunks(TURN) {
        models.iter_mut().zip(&mut seconds).for_each(|(model, seconds)| *seconds += teach(model, turn));
    }
    println!("CPU time.\n\n| Watches | µs a percept |\n|---|--:|");
    for (watches, seconds) in watches.iter().zip(seconds) {
        println!("| `{watches}` | {:.2} |", seconds * 1e6 / PERCEPTS as f64);
    }

    println!("\n| Percepts learned | Question | ms a chance |\n|--:|---|--:|");
    for learned in [1_000, 10_000, PERCEPTS - 200] {
        for (text, within) in [("(die ?)", 5.0), ("(goE ? east)", 5.0)] {
            let (mut model, mut seconds) = (Model::new(&Settings::default()), 0.0);
            let pattern = text.parse().map_err(anyhow::Error::msg)?;
            teach(&mut model, &dungeon[..learned]);
            for observation in &dungeon[learned..][..200] {
                model.observe(observation, 0);
                let started = ThreadTime::now();
                std::hint::black_box(model.inquire(&pattern, Some(within)).chance(""));
                seconds += started.elapsed().as_secs_f64();
            }
            println!("| {learned} | `{text}` within {within} s | {:.2} |", seconds * 1e3 / 200.0);
        }
    }
    Ok(())
}

fn watching(watches: &Value) -> anyhow::Result<Model> {
    let patch = serde_json::Map::from_iter([("watches".into(), watches.clone())]);
    Ok(Model::new(&Settings::default().merged(&patch)?))
}

/// The seconds that it took.
fn teach(model: &mut Model, percepts: &[Observation]) -> f64 {
    let started = ThreadTime::now();
    percepts.iter().for_each(|percept| drop(model.observe(percept, 0)));
    started.elapsed().as_secs_f64()
}
