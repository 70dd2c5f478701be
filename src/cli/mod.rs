//! The command line.

mod config;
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
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Serve(flags) => serve::run(flags),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
