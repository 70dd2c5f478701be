//! `portent backup` and `portent restore`.

use super::client;
use super::config::{self, RawConfig};
use super::output::{print, print_json};
use crate::streams::{self, Contents, StreamName};
use anyhow::{Context, bail, ensure};
use prometheus::Registry;
use serde_json::json;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use ureq::http::Method;

#[derive(clap::Args)]
pub struct BackupFlags {
    /// The file to write, which appears only once it is whole and checked
    file: PathBuf,
    #[command(flatten)]
    service: client::Flags,
}

#[derive(clap::Args)]
pub struct RestoreFlags {
    /// The backup
    file: PathBuf,
    /// Restore only this stream; may be given several times
    #[arg(long = "stream", value_name = "STREAM")]
    streams: Vec<StreamName>,
    /// The folder to restore into, made if it is missing [default: portent-data]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<String>,
    /// The service's TOML file of settings
    #[arg(long, value_name = "FILE", env = "PORTENT_CONFIG")]
    config: Option<PathBuf>,
}

pub fn backup(BackupFlags { file, service }: BackupFlags) -> anyhow::Result<()> {
    let cannot_write = || format!("cannot write {file:?}");
    ensure!(!file.metadata().is_ok_and(|it| !it.is_file()), "{file:?} is not a plain file; name one to write");
    let mut draft =
        tempfile::NamedTempFile::new_in(file.parent().unwrap_or(Path::new(""))).with_context(cannot_write)?;
    let mut reply = service.client()?.open(Method::GET, "/v1/backup", None, &[])?;
    io::copy(&mut reply, &mut draft).context("the backup broke off before its end")?;
    draft.as_file().sync_all().with_context(cannot_write)?;
    let contents = Contents::of(draft.reopen()?).context("what the service sent cannot be used")?;
    // An older file of that name may be the only whole copy of what is now damaged.
    let file = if contents.damaged.is_empty() { file.clone() } else { file.with_added_extension("partial") };
    draft.persist(&file).with_context(|| format!("cannot write {file:?}"))?;
    #[cfg(unix)]
    File::open(std::path::absolute(&file)?.with_file_name("."))?.sync_all()?;
    match service.json {
        true => print_json(&json!({"file": file, "streams": contents.streams.len()}))?,
        false => print(format!("{} in {}", counted(contents.streams.len()), file.display()))?,
    }
    report_damage(&contents.damaged)
}

pub fn restore(RestoreFlags { file, streams, data_dir, config }: RestoreFlags) -> anyhow::Result<()> {
    let storage = RawConfig::load(&config::Flags::storing(data_dir, config), config::variables())?.storage();
    tracing_subscriber::fmt().with_max_level(tracing::Level::WARN).with_writer(io::stderr).init();
    let open = || File::open(&file).with_context(|| format!("cannot read {file:?}"));
    let mut contents = Contents::of(open()?).with_context(|| format!("cannot restore {file:?}"))?;
    if !streams.is_empty() {
        let chosen = Vec::from_iter(streams.iter().map(StreamName::to_string));
        if let Some(absent) = chosen.iter().find(|name| !contents.streams.contains(name)) {
            bail!("the backup has no stream {absent}");
        }
        contents.streams.retain(|name| chosen.contains(name));
        contents.damaged.retain(|(name, _)| chosen.contains(name));
    }
    tokio::runtime::Runtime::new()?.block_on(async {
        let (file, store) = (open()?, storage.open(&Registry::new()).await?);
        let outcome = streams::restore(file, &contents.streams, &*store).await;
        store.close().await;
        anyhow::Ok(outcome?)
    })?;
    print(format!("{} restored", counted(contents.streams.len())))?;
    report_damage(&contents.damaged)
}

fn counted(streams: usize) -> String {
    format!("{streams} stream{}", if streams == 1 { "" } else { "s" })
}

fn report_damage(damaged: &[(String, String)]) -> anyhow::Result<()> {
    let each = Vec::from_iter(damaged.iter().map(|(name, damage)| format!("{name} ({damage})")));
    ensure!(each.is_empty(), "the backup has only what comes before the damage in {}", each.join(", "));
    Ok(())
}
