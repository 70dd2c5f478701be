//! `portent predict`: what comes next on a track.

use super::client::{self, Client, Failure, path};
use super::output::{atom, harmless, items, percent, plain, print, print_json, print_table};
use crate::streams::StreamName;
use serde_json::Value;
use std::io;

/// How many frames are shown of a stream that has no percepts to predict.
const DEFAULT_STEPS: u16 = 5;
const TRACKS_SHOWN: usize = 3;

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
    /// Show the next N frames, with their 80% intervals, in place of percepts [default: 5, if there are only frames]
    #[arg(long, value_name = "N", conflicts_with_all = ["top", "about", "steps"])]
    project: Option<u16>,
    /// Add the reasons to the JSON
    #[arg(long, requires = "json")]
    explain: bool,
    #[command(flatten)]
    service: client::Flags,
}

pub fn run(Flags { stream, track, top, about, steps, project, explain, service }: Flags) -> anyhow::Result<()> {
    let client = service.client()?;
    let ask = |project: Option<u16>| {
        let query = [
            ("track", track.clone()),
            ("top", top.map(|top| top.to_string())),
            ("about", about.clone()),
            ("steps", project.or(steps.map(u16::from)).map(|steps| steps.to_string())),
            ("explain", Some(explain.to_string())),
        ];
        client.get(&path(&stream, if project.is_some() { "/projection" } else { "/predictions" }, &query))
    };
    let mut reply = ask(project)?;
    if service.json {
        return Ok(print_json(&reply)?);
    }
    let asks_for_percepts = top.is_some() || about.is_some() || steps.is_some();
    if project.is_none() && !asks_for_percepts && items(&reply["predictions"]).is_empty() {
        let has_frames = client.get(&path(&stream, "", &[]))?["sizes"]["features"].as_u64() > Some(0);
        reply = if has_frames { ask(Some(DEFAULT_STEPS))? } else { reply };
    }
    // A track that is under way nearly always has one of these, which spares listing them all.
    if reply["predictions"][0]["eta"].is_null() && items(&reply["steps"]).is_empty() {
        note_if_new(&client, &stream, track.as_deref().unwrap_or_default())?;
    }
    Ok(if reply["steps"].is_array() { print_projection(&reply) } else { print_predictions(&reply) }?)
}

/// A misspelled track is answered like one that has yet to begin.
fn note_if_new(client: &Client, stream: &StreamName, track: &str) -> Result<(), Failure> {
    let tracks = client.all(&path(stream, "/tracks", &[]), "tracks")?;
    let names = Vec::from_iter(tracks.iter().rev().map(|it| plain(&it["track"])));
    if !names.is_empty() && !names.iter().any(|name| name == track) {
        let asked = if track.is_empty() { "no track is named".into() } else { format!("{track:?} is not under way") };
        let latest = Vec::from_iter(names.iter().take(TRACKS_SHOWN).map(|name| format!("{name:?}"))).join(", ");
        eprintln!(
            "{}",
            harmless(format!("note: {asked}, so this is for a new track; the latest for --track are {latest}"))
        );
    }
    Ok(())
}

fn print_predictions(reply: &Value) -> io::Result<()> {
    let mut guesses = Vec::from_iter(items(&reply["predictions"]).iter().chain(items(&reply["novel"])));
    if guesses.is_empty() {
        return print("Nothing is predicted here.");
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
        return print("Nothing is projected here.");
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
