//! The command line.

mod advice;
mod backup;
mod chart;
mod client;
mod config;
mod demo;
mod eval;
mod export;
mod files;
mod health;
mod output;
mod predict;
mod scoreboard;
mod send;
mod serve;
mod settings;
mod storage;
mod streams;
mod watch;

use clap::{CommandFactory, Parser, Subcommand};
use std::io::{self, Write};
use std::process::ExitCode;

/// Learns each stream of events from its first one, and says what comes next.
#[derive(Parser)]
#[command(version, after_help = "To see it at work, run `portent demo`. Each command's --help has examples.")]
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
    /// Check that the service on this machine answers, finding it by the settings of `serve`
    #[command(after_help = "Example:
  portent health --config config/portent.toml")]
    Health(config::Flags),
    /// Run the service on temporary data, with three simulated worlds to look at
    #[command(after_help = "Example:
  portent demo --listen 127.0.0.1:8080")]
    Demo(demo::Flags),
    /// Teach a stream from files or a pipe
    #[command(after_help = "Examples:
  portent send ward cases.csv.gz --settings process-log
  portent send ward cases.xes --settings process-log --settings '{\"tracks\": {\"idle\": 86400}}'
  portent send plant readings.csv --sort --dry-run
  tail -F eve.json | portent send alerts --settings suricata --skip-invalid")]
    Send(send::Flags),
    /// Show a stream's predictions as they change
    #[command(after_help = "Examples:
  portent watch dungeon
  portent watch robot --fluents --json")]
    Watch(watch::Flags),
    /// Show what comes next on a track
    #[command(after_help = "Examples:
  portent predict ward --track case-7 --steps 3
  portent predict ships --track 235000001 --project 10")]
    Predict(predict::Flags),
    /// List the streams, or show, set or delete one
    #[command(after_help = "Examples:
  portent streams
  portent streams set ward '{\"percepts\": {\"window\": 60}}'")]
    Streams(streams::Flags),
    /// Write a stream's history, in a form that can be sent again
    #[command(after_help = "Examples:
  portent export ward -o ward.csv
  portent export ward | portent send ward-copy")]
    Export(export::Flags),
    /// Copy all streams of a running service to a file
    #[command(after_help = "Example:
  portent backup monday.backup")]
    Backup(backup::BackupFlags),
    /// Put the streams of a backup into a data folder that is not in use, or into a cluster
    #[command(after_help = "Examples:
  portent restore monday.backup --data-dir restored
  portent restore monday.backup --config portent.toml --stream ward")]
    Restore(backup::RestoreFlags),
    /// See how well a file of percepts, vectors or frames would have been predicted
    #[command(after_help = "Example:
  portent eval events.jsonl --predictor auto,ssb-astar --clear-every 100 --svg curves.svg
  portent eval cases.csv --settings process-log")]
    Eval(eval::EvalFlags),
    /// Compare all predictors as Tan and Darken did, on the first percepts of a simulated dungeon
    Paper(eval::PaperFlags),
    /// Print a script that completes these commands in a shell
    #[command(after_help = "Example:
  source <(portent completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Serve(flags) => serve::run(flags),
        Command::Health(flags) => health::run(flags),
        Command::Demo(flags) => demo::run(flags),
        Command::Send(flags) => send::run(flags),
        Command::Watch(flags) => watch::run(flags),
        Command::Predict(flags) => predict::run(flags),
        Command::Streams(flags) => streams::run(flags),
        Command::Export(flags) => export::run(flags),
        Command::Backup(flags) => backup::backup(flags),
        Command::Restore(flags) => backup::restore(flags),
        Command::Eval(flags) => eval::eval(flags),
        Command::Paper(flags) => eval::paper(flags),
        Command::Completions { shell } => complete(shell),
    };
    match outcome.map_err(|error| error.downcast().map_or_else(|error| error, |mistake: clap::Error| mistake.exit())) {
        // Whoever reads the output has had enough, as `head` does.
        Err(error) if error.downcast_ref().is_none_or(|it: &io::Error| it.kind() != io::ErrorKind::BrokenPipe) => {
            eprintln!("error: {}", output::message(&error));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn complete(shell: clap_complete::Shell) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "portent", &mut script);
    Ok(io::stdout().write_all(&script)?)
}
