//! Snapshots as files: compressed, checksummed and renamed into place.

use super::StreamId;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(Clone)]
pub struct Snapshots {
    pub folder: PathBuf,
}

impl Snapshots {
    pub fn load(&self, id: StreamId) -> Option<Vec<u8>> {
        let path = self.path(id, "snapshot");
        match File::open(&path).and_then(zstd::decode_all) {
            Ok(snapshot) => Some(snapshot),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => {
                tracing::warn!(path = %path.display(), %error, "a snapshot is damaged, and will be rebuilt");
                None
            }
        }
    }

    /// It is not synced, as the log can rebuild it.
    pub fn save(&self, id: StreamId, snapshot: &[u8]) -> io::Result<()> {
        self.replace(id, snapshot, |_| Ok(()))
    }

    /// For one that the log cannot rebuild.
    pub fn save_synced(&self, id: StreamId, snapshot: &[u8]) -> io::Result<()> {
        self.replace(id, snapshot, File::sync_all)?;
        if cfg!(unix) { File::open(&self.folder)?.sync_all() } else { Ok(()) }
    }

    fn replace(&self, id: StreamId, snapshot: &[u8], finish: fn(&File) -> io::Result<()>) -> io::Result<()> {
        let draft = self.path(id, "draft");
        let write = || {
            let mut encoder = zstd::Encoder::new(File::create(&draft)?, 1)?;
            encoder.include_checksum(true)?;
            encoder.set_pledged_src_size(Some(snapshot.len() as u64))?;
            encoder.write_all(snapshot)?;
            finish(&encoder.finish()?)?;
            fs::rename(&draft, self.path(id, "snapshot"))
        };
        // On a full disk, a draft left behind would keep it full.
        write().inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    pub fn remove(&self, id: StreamId) -> io::Result<()> {
        for extension in ["draft", "snapshot"] {
            match fs::remove_file(self.path(id, extension)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// The snapshots that belong to none of the streams. Deleting removes a snapshot first, so these mean a lost log.
    pub fn orphans(&self, ids: impl Iterator<Item = StreamId>) -> io::Result<Vec<PathBuf>> {
        let owned: std::collections::HashSet<_> = ids.map(|id| self.path(id, "snapshot")).collect();
        let mut paths = fs::read_dir(&self.folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "snapshot") && !owned.contains(path));
        Ok(paths)
    }

    fn path(&self, id: StreamId, extension: &str) -> PathBuf {
        self.folder.join(format!("{:016x}.{extension}", id.0))
    }
}
