//! `portent demo`: the service, with three simulated worlds running into it.

use super::config::{self, Config};
use super::storage::Storage;
use super::{output, serve};
use crate::observation::Observation;
use crate::streams::{Stream, StreamError, Streams, Write};
use crate::worlds::{Dungeon, Orbits, Robot};
use std::net::SocketAddr;
use std::time::Duration;

#[derive(clap::Args)]
pub struct Flags {
    /// The address to listen on [default: 127.0.0.1:7470]
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// Fixes all that happens in the worlds
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
}

struct World {
    name: &'static str,
    observations: Box<dyn Iterator<Item = Observation> + Send>,
    /// How many observations it has had when the address is shown.
    head_start: usize,
    /// The time between those that follow.
    pace: Duration,
}

pub fn run(Flags { listen, seed }: Flags) -> anyhow::Result<()> {
    let folder = tempfile::Builder::new().prefix("portent-demo-").tempdir()?;
    // Other variables are for the user's own service, and may name its data or its streams.
    let token = std::env::var("PORTENT_TOKEN").map(|token| ("PORTENT_TOKEN".into(), token));
    let config = Config::load(config::Flags::listening(listen), token.into_iter())?;
    let storage = Storage { data_dir: folder.path().into(), ..config.storage };
    let config = Config { storage, log_level: tracing::Level::WARN, ..config };
    serve::run_with(config, async |streams, address| begin(streams, address, seed).await)
}

async fn begin(streams: &Streams, address: SocketAddr, seed: u64) -> anyhow::Result<()> {
    let world = |name, observations, head_start, millis| World {
        name,
        observations,
        head_start,
        pace: Duration::from_millis(millis),
    };
    for mut world in [
        world("dungeon", Box::new(Dungeon::new(seed)), 3_000, 700),
        world("robot", Box::new(Robot::new(seed)), 20_000, 50),
        world("orbits", Box::new(Orbits::new(seed).flatten()), 920, 300),
    ] {
        let stream = streams.enter(&world.name.parse()?)?;
        stream.write(Write::new(world.observations.by_ref().take(world.head_start).collect(), None)).await?;
        tokio::spawn(world.run_into(stream));
    }
    output::print(format!("The dashboard is at http://{address}/"))?;
    Ok(output::print("The streams dungeon, robot and orbits are running. Ctrl-C stops them and erases their data.")?)
}

impl World {
    async fn run_into(self, stream: Stream) {
        for observation in self.observations {
            tokio::time::sleep(self.pace).await;
            if let Err(StreamError::Closing) = stream.write(Write::new(vec![observation], None)).await {
                return;
            }
        }
    }
}
