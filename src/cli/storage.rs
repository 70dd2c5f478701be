//! Choosing and opening the store.

use crate::store::{JetStreamOptions, JetStreamStore, SqliteStore, Store};
use anyhow::{Context, anyhow, ensure};
use prometheus::Registry;
use std::path::PathBuf;
use std::sync::Arc;

/// Where streams are kept.
#[cfg_attr(test, derive(Debug))]
pub struct Storage {
    pub data_dir: PathBuf,
    /// In bytes.
    pub disk_reserve: Option<u64>,
    pub nats: Nats,
}

/// The `nats_*` settings, as they are written.
#[derive(Default)]
#[cfg_attr(test, derive(Debug))]
pub struct Nats {
    pub url: Option<String>,
    pub log: Option<String>,
    pub replicas: Option<usize>,
    pub credentials_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
}

impl Storage {
    pub async fn open(&self, registry: &Registry) -> anyhow::Result<Arc<dyn Store>> {
        if let Some(options) = self.nats.resolve()? {
            if self.data_dir.join("log.sqlite").exists() {
                tracing::warn!("the data folder has an embedded log, which is not served while `nats_url` is set");
            }
            let store = JetStreamStore::open(&options, &self.data_dir, registry).await;
            let place = || format!("cannot open the log `{}` at {}", options.log, options.servers);
            return Ok(Arc::new(store.with_context(place)?));
        }
        let store = SqliteStore::open(&self.data_dir, registry)
            .with_context(|| format!("cannot open the data folder {}", self.data_dir.display()))?;
        Ok(Arc::new(store.with_reserve(self.disk_reserve)))
    }
}

impl Nats {
    /// None if the embedded store is chosen.
    fn resolve(&self) -> anyhow::Result<Option<JetStreamOptions>> {
        let Self { url, log, replicas, credentials_file, ca_file } = self;
        let Some(url) = url else {
            ensure!(
                log.is_none() && replicas.is_none() && credentials_file.is_none() && ca_file.is_none(),
                "the other `nats_*` settings need `nats_url`; set it, or remove them to use the embedded store"
            );
            return Ok(None);
        };
        let defaults = JetStreamOptions::new(url.parse().map_err(|reason| anyhow!("`nats_url`: {reason}"))?);
        let log = log.clone().unwrap_or(defaults.log);
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        ensure!(
            (1..=64).contains(&log.len()) && log.bytes().all(is_allowed),
            "`nats_log` must have 1 to 64 ASCII letters, digits, `-` and `_`, not {log:?}"
        );
        ensure!(replicas.is_none_or(|count| (1..=5).contains(&count)), "`nats_replicas` must be from 1 to 5");
        for (setting, path) in [("nats_credentials_file", credentials_file), ("nats_ca_file", ca_file)] {
            if let Some(path) = path {
                std::fs::read(path).with_context(|| format!("`{setting}`: cannot read {}", path.display()))?;
            }
        }
        let (credentials_file, ca_file) = (credentials_file.clone(), ca_file.clone());
        Ok(Some(JetStreamOptions { log, replicas: *replicas, credentials_file, ca_file, ..defaults }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(url: &str) -> Nats {
        Nats { url: Some(url.into()), ..Nats::default() }
    }

    #[test]
    fn addresses_are_shown_without_their_credentials() {
        let options = at("nats://ann:secret@one:4222, tls://two,three:1").resolve().unwrap().unwrap();
        assert_eq!(options.servers.to_string(), "nats://one:4222,tls://two,nats://three:1");
    }

    #[test]
    fn a_mistake_is_named_and_no_password_is() {
        for (nats, named) in [
            (at(""), "`nats_url`: address 1"),
            (at("nats://a,http://ann:secret@b"), "address 2"),
            (at("nats://ann:1/secret@a"), "percent escape"),
            (at("nats://ann:secret,more@a"), "percent escape"),
            (at("nats://ann:secret@a,nats://bob:secret@b"), "other credentials"),
            (Nats { log: Some("a.b".into()), ..at("a") }, "`nats_log`"),
            (Nats { replicas: Some(0), ..at("a") }, "`nats_replicas`"),
            (Nats { ca_file: Some("absent.pem".into()), ..at("a") }, "`nats_ca_file`"),
            (Nats { replicas: Some(3), ..Nats::default() }, "need `nats_url`"),
        ] {
            let message = format!("{:#}", nats.resolve().err().unwrap());
            assert!(message.contains(named) && !message.contains("secret"), "{message}");
        }
    }
}
