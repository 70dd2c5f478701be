//! Tokens and certificates, from files that may be renewed while the service runs.

use crate::streams::blocking;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, RwLock, RwLockReadGuard};
use std::time::Duration;

const CHECK_EVERY: Duration = Duration::from_secs(1);

/// Why a token or certificate cannot be used. It never quotes a secret.
#[derive(Debug, thiserror::Error)]
#[error("cannot use {what}: {reason}")]
pub struct SecretError {
    what: String,
    reason: String,
}

/// What was last loaded from some files. Clones share it.
pub struct Reloadable<T>(Arc<Source<T>>);

struct Source<T> {
    files: Vec<PathBuf>,
    first_contents: Vec<Option<Vec<u8>>>,
    load: Box<dyn Fn() -> Result<T, SecretError> + Send + Sync>,
    current: RwLock<T>,
}

impl SecretError {
    pub(super) fn new(what: impl ToString, reason: impl ToString) -> Self {
        Self { what: what.to_string(), reason: reason.to_string() }
    }
}

impl<T> Reloadable<T> {
    pub fn new(
        files: Vec<PathBuf>,
        load: impl Fn() -> Result<T, SecretError> + Send + Sync + 'static,
    ) -> Result<Self, SecretError> {
        let first_contents = contents(&files);
        Ok(Self(Arc::new(Source { files, first_contents, current: RwLock::new(load()?), load: Box::new(load) })))
    }

    pub fn current(&self) -> RwLockReadGuard<'_, T> {
        self.0.current.read().expect("only a move is made under this lock")
    }

    /// Reloads whenever the files change. If they are half written or wrong, the last value stays.
    pub async fn watch_files(self) {
        let Source { files, first_contents, load, current } = &*self.0;
        let mut last = first_contents.clone();
        // Loading again would wait on a pipe for ever.
        if files.is_empty() || last.iter().any(Option::is_none) {
            return;
        }
        loop {
            tokio::time::sleep(CHECK_EVERY).await;
            let now = blocking(true, || contents(files));
            if std::mem::replace(&mut last, now) == last {
                continue;
            }
            match blocking(true, load) {
                Ok(renewed) => {
                    *current.write().expect("only a move is made under this lock") = renewed;
                    tracing::info!(?files, "renewed");
                }
                Err(error) => tracing::warn!(%error, "keeping what was loaded before"),
            }
        }
    }
}

/// Modification times miss a swapped symbolic link. A pipe can be read only once, so it is left alone.
fn contents(files: &[PathBuf]) -> Vec<Option<Vec<u8>>> {
    files.iter().map(|file| file.is_file().then(|| std::fs::read(file).ok()).flatten()).collect()
}

/// The text of a file, however an editor has saved it.
pub fn read_text(file: &Path) -> Result<String, SecretError> {
    let bytes = std::fs::read(file).map_err(|error| SecretError::new(file.display(), error))?;
    let text = crate::input::text(&bytes).map_err(|_| SecretError::new(file.display(), "it is not text"))?;
    Ok(text.into_owned())
}

impl<T> Clone for Reloadable<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> fmt::Debug for Reloadable<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Reloadable").field(&self.0.files).finish()
    }
}
