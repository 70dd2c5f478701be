//! `portent predict`: what comes next on a track.

use super::client::{self, path};
use super::output::{atom, items, percent, plain, print, print_json, print_table};
use crate::streams::StreamName;
use serde_json::Value;
use std::io;

#[derive(clap::Args)]
pub struct Flags {
    /// The stream
    stream: StreamName,
    /// The track [default: the one with no name]
    #[arg(long)]
    track: Option<String>,
    /// How many predictions to show [default: 5]
    #[arg(long, value_name = "N")]
    top: Option<u8>,
    /// Keep the predictions that name this constant
    #[arg(long, value_name = "NAME")]
    about: Option<String>,
    /// Also show the likeliest runs of N percepts
    #[arg(long, value_name = "N")]
    steps: Option<u8>,
    /// Show the next N frames, with their 80% intervals, in place of percepts
    #[arg(long, value_name = "N", conflicts_with_all = ["top", "about", "steps"])]
    project: Option<u16>,
    /// Add the reasons to the JSON
    #[arg(long, requires = "json")]
    explain: bool,
    #[command(flatten)]
    service: client::Flags,
}

pub fn run(Flags { stream, track, top, about, steps, project, explain, service }: Flags) -> anyhow::Result<()> {
    let query = [
        ("track", track),
        ("top", top.map(|top| top.to_string())),
        ("about", about),
        ("steps", project.or(steps.map(u16::from)).map(|steps| steps.to_string())),
        ("explain", Some(explain.to_string())),
    ];
    let reply = service.client()?.get(&path(
        &stream,
        if project.is_some() { "/projection" } else { "/predictions" },
        &query,
    ))?;
    Ok(match project {
        _ if service.json => print_json(&reply),
        Some(_) => print_projection(&reply),
        None => print_predictions(&reply),
    }?)
}

fn print_predictions(reply: &Value) -> io::Result<()> {
    let mut guesses = Vec::from_iter(items(&reply["predictions"]).iter().chain(items(&reply["novel"])));
    if guesses.is_empty() {
        return print("Nothing is predicted here. Name a track with --track, or for frames use --project.");
    }
    let probability = |guess: &Value| guess["probability"].as_f64().unwrap_or_default();
    guesses.sort_by(|a, b| probability(b).total_cmp(&probability(a)));
    let row = |guess: &Value| vec![atom(guess), percent(&guess["probability"]), plain(&guess["eta"])];
    print_table(&["Next", "Probability", "In seconds"], guesses.into_iter().map(row))?;
    let row = |run: &Value| {
        vec![Vec::from_iter(items(&run["steps"]).iter().map(atom)).join(" "), percent(&run["probability"])]
    };
    match items(&reply["sequences"]) {
        [] => Ok(()),
        runs => print("").and_then(|()| print_table(&["Run", "Probability"], runs.iter().map(row))),
    }
}

fn print_projection(reply: &Value) -> io::Result<()> {
    let steps = items(&reply["steps"]);
    let Some(first) = steps.first() else {
        return print("Nothing is projected here. Name a track with --track.");
    };
    let names = Vec::from_iter(first["values"].as_object().into_iter().flat_map(|it| it.keys()).map(String::as_str));
    let has_percepts = first["percept"].is_object();
    let row = |step: &Value| {
        let cell = |name: &&str| match ["values", "low", "high"].map(|set| step[set][name].as_f64()) {
            [Some(value), Some(low), Some(high)] => format!("{value:.5} ({low:.5} to {high:.5})"),
            _ => plain(&step["values"][name]),
        };
        let cells = [plain(&step["step"]), plain(&step["time"])].into_iter().chain(names.iter().map(cell));
        cells.chain(has_percepts.then(|| atom(&step["percept"]))).collect()
    };
    let header = ["Step", "Time"].into_iter().chain(names.iter().copied()).chain(has_percepts.then_some("Percept"));
    print_table(&Vec::from_iter(header), steps.iter().map(row))
}
