//! `portent streams`: listing, describing, configuring and deleting.

use super::client::{self, Client, path};
use super::output::{harmless_json, percent, plain, print, print_json, print_table};
use super::settings::{self, Patch};
use crate::streams::StreamName;
use serde_json::{Value, json};
use ureq::http::Method;

#[derive(clap::Args)]
pub struct Flags {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    service: client::Flags,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show a stream's settings, sizes and accuracy
    Show {
        /// The stream
        stream: StreamName,
    },
    /// Make a stream, or merge settings into those that it has
    Set {
        /// The stream
        stream: StreamName,
        #[arg(required = true, value_parser = settings::patch, help = settings::HELP)]
        settings: Vec<Patch>,
        /// Make the change even if it loses learning that history cannot rebuild
        #[arg(long)]
        forget: bool,
    },
    /// Erase a stream: its history, settings and all that it learned
    Delete {
        /// The stream
        stream: StreamName,
    },
}

pub fn run(Flags { action, service }: Flags) -> anyhow::Result<()> {
    let client = service.client()?;
    let description = match action {
        None => return list(&client, service.json),
        Some(Action::Show { stream }) => client.get(&path(&stream, "", &[]))?,
        Some(Action::Set { stream, settings, forget }) => {
            let patch = match &settings[..] {
                [only] => only.clone(),
                several => settings::combined(&client.terms(&stream)?.0, several)?,
            };
            let route = path(&stream, "", &[("forget", forget.then(|| "true".into()))]);
            client.call(Method::PUT, &route, None, json!(patch).to_string().as_bytes())?
        }
        Some(Action::Delete { stream }) => {
            client.call(Method::DELETE, &path(&stream, "", &[]), None, &[])?;
            return Ok(if service.json {
                print_json(&json!({"deleted": stream.as_str()}))
            } else {
                print(format!("{stream} is deleted"))
            }?);
        }
    };
    let text = if service.json { description.to_string() } else { format!("{description:#}") };
    Ok(text.lines().try_for_each(|line| print(harmless_json(line)))?)
}

fn list(client: &Client, as_json: bool) -> anyhow::Result<()> {
    let streams = client.all("/v1/streams", "streams")?;
    if as_json {
        return Ok(print_json(&json!({"streams": streams}))?);
    }
    let row = |stream: &Value| {
        let counts = [&stream["name"], &stream["seq"], &stream["sizes"]["tracks"]].map(plain);
        let shares = ["top1", "top5"].map(|share| percent(&stream["accuracy"][share]));
        counts.into_iter().chain(shares).chain([plain(&stream["fault"])]).collect()
    };
    Ok(print_table(&["Stream", "Observations", "Tracks", "Top-1", "Top-5", "Fault"], streams.iter().map(row))?)
}
