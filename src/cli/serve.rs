//! `portent serve`.

use super::config::{Config, Flags, LogFormat, variables};
use crate::server;
use crate::streams::Streams;
use anyhow::Context;
use prometheus::Registry;
use std::io::IsTerminal;
use std::net::SocketAddr;
use tokio::net::{TcpListener, TcpSocket};

/// Open files that are kept for the store, snapshots and overflow connections.
const RESERVED_FILES: usize = 256;
/// How many connections may wait to be accepted, as when many shippers come back after a restart.
const BACKLOG: u32 = 4_096;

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
    Config { listen, storage, mut server, streams, declared, .. }: Config,
    prepare: impl AsyncFnOnce(&Streams, SocketAddr) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    let stop = stop_signal()?;
    server.limits.connections = possible_connections(server.limits.connections);
    let registry = Registry::new();
    let store = storage.open(&registry).await?;
    let listener = bind(listen).with_context(|| format!("cannot listen on {listen}"))?;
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

/// As many of those wanted as the system allows, once it has been asked for enough open files.
fn possible_connections(wanted: usize) -> usize {
    let needed = wanted + RESERVED_FILES;
    let files = rlimit::increase_nofile_limit(needed as u64).map_or(needed, |files| files.min(needed as u64) as usize);
    let possible = files.saturating_sub(RESERVED_FILES).max(files / 4).min(wanted);
    if possible < wanted {
        tracing::warn!(files, possible, "`max_connections` is lowered to fit the limit of open files");
    }
    possible
}

fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On Windows this would let another program take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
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
