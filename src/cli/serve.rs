//! `portent serve`.

use super::config::{Config, Flags, LogFormat, variables};
use crate::server;
use crate::streams::Streams;
use anyhow::Context;
use prometheus::Registry;
use std::io::IsTerminal;
use std::net::SocketAddr;
use tokio::net::TcpListener;

pub fn run(flags: Flags) -> anyhow::Result<()> {
    run_with(Config::load(flags, variables())?, async |_, _| Ok(()))
}

/// Serves, once `prepare` has had the streams and the address.
pub fn run_with(
    config: Config,
    prepare: impl AsyncFnOnce(&Streams, SocketAddr) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    start_logging(&config);
    // Commits and long work run on other threads, and are left a core.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads((cores - 1).max(1))
        .enable_all()
        .build()?
        .block_on(serve(config, prepare))
}

async fn serve(
    Config { listen, storage, server, streams, declared, .. }: Config,
    prepare: impl AsyncFnOnce(&Streams, SocketAddr) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let stop = stop_signal()?;
    let registry = Registry::new();
    let store = storage.open(&registry).await?;
    let listener = TcpListener::bind(listen).await.with_context(|| format!("cannot listen on {listen}"))?;
    let streams = Streams::open(store, streams, &registry).await?;
    for (name, patch) in declared {
        streams.enter(&name)?.configure(patch).await.with_context(|| format!("cannot set up the stream {name}"))?;
    }
    prepare(&streams, listener.local_addr()?).await?;
    tracing::info!(address = %listener.local_addr()?, data_dir = %storage.data_dir.display(), "listening");

    server::serve(listener, streams.clone(), server, registry, stop).await;
    streams.close().await;
    tracing::info!("stopped");
    Ok(())
}

fn start_logging(config: &Config) {
    let logger =
        tracing_subscriber::fmt().with_max_level(config.log_level).with_target(false).with_writer(std::io::stderr);
    match config.log_format {
        LogFormat::Text => logger.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => logger.json().flatten_event(true).init(),
    }
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(%panic, backtrace = %std::backtrace::Backtrace::capture(), "this is a bug; please report it");
    }));
}

/// Listens from the moment that it is called, so that a stop during start-up is clean too.
#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}
