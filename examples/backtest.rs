//! Embeds the model to see how well it predicts a file of percepts or vectors, or else the simulated dungeon.
//!
//! `cargo run --release --example backtest -- events.jsonl`

use portent::input;
use portent::model::{Model, Settings};
use portent::observation::Observation;
use portent::worlds::Dungeon;

fn main() -> anyhow::Result<()> {
    let observations = match std::env::args_os().nth(1) {
        Some(path) => input::records(&input::text(&std::fs::read(path)?)?)?,
        None => Dungeon::new(1).take(250_000).collect(),
    };
    let whole = ranks(&observations);
    let cold: Vec<_> = observations.chunks_exact(100).take(40).flat_map(ranks).collect();
    println!("{} percepts or changing vectors", whole.len());
    println!("first prediction right: {:.1}%", percent_within(&whole, 1));
    println!("among the first five:   {:.1}%", percent_within(&whole, 5));
    println!("first prediction right, with memory cleared every 100: {:.1}%", percent_within(&cold, 1));
    Ok(())
}

/// Where each percept stood among the five predictions that a fresh model made just before it.
fn ranks(observations: &[Observation]) -> Vec<Option<usize>> {
    let mut model = Model::new(&Settings::default());
    observations.iter().filter_map(|observation| model.observe(observation, 5).score).map(|score| score.rank).collect()
}

fn percent_within(ranks: &[Option<usize>], top: usize) -> f64 {
    100.0 * ranks.iter().flatten().filter(|&&rank| rank <= top).count() as f64 / ranks.len().max(1) as f64
}
