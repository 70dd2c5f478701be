//! Choosing and opening the store.

use crate::store::{SqliteStore, Store};
use anyhow::Context;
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
        let store = SqliteStore::open(&self.data_dir, registry)
            .with_context(|| format!("cannot open the data folder {}", self.data_dir.display()))?;
        Ok(Arc::new(store.with_reserve(self.disk_reserve)))
    }
}
