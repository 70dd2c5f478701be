//! Times every feature through each interface that offers it. `cargo bench` runs all of it, in about seven
//! minutes. `cargo bench -- questions` runs one part, and `cargo bench -- learning dungeon` the rows that have a word.

mod growth;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/all/harness.rs"]
mod harness;
mod inputs;
mod learning;
mod predictors;
mod pushes;
mod questions;
mod timing;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Prints a table of the rows whose names have a word.
type Part = fn(&str);

const PARTS: [(&str, Part); 5] = [
    ("learning", learning::run),
    ("predictors", predictors::run),
    ("questions", questions::run),
    ("pushes", pushes::run),
    ("growth", growth::run),
];

fn main() {
    let mut words = std::env::args().skip(1).filter(|word| !word.starts_with('-'));
    let (wanted, word) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    for (name, run) in PARTS.into_iter().filter(|(name, _)| name.contains(&wanted)) {
        println!("\n## {name}\n");
        run(&word);
    }
}
