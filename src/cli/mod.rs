//! The command line.

mod chart;
mod config;
mod eval;
mod scoreboard;
mod serve;

use clap::{Parser, Subcommand};
use std::process::ExitCode;

/// Learns each stream of events from its first one, and says what comes next.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the service
    #[command(after_help = "Any setting can also come from a variable, such as PORTENT_TOKEN or PORTENT_DATA_DIR.

Example:
  portent serve &
  curl localhost:7470/v1/streams/doors/percepts -d '(open a) (close a) (open b)'")]
    Serve(config::Flags),
    /// See how well a file of percepts, vectors or frames would have been predicted
    #[command(after_help = "Example:
  portent eval events.jsonl --predictor auto,ssb-astar --clear-every 100 --svg curves.svg")]
    Eval(eval::EvalFlags),
    /// Compare all predictors as Tan and Darken did, on the first percepts of a simulated dungeon
    Paper(eval::PaperFlags),
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Serve(flags) => serve::run(flags),
        Command::Eval(flags) => eval::eval(flags),
        Command::Paper(flags) => eval::paper(flags),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
