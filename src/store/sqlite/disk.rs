//! The free space of the data folder's disk, and the part of it that writes must leave.

use crate::metrics;
use prometheus::{IntGauge, PullingGauge, Registry};
use std::path::{Path, PathBuf};

/// By default the reserve is this many bytes, or this part of a small disk.
const USUAL_RESERVE: (u64, u64) = (256 << 20, 20);

#[derive(Clone)]
pub struct Disk {
    folder: PathBuf,
    reserve: IntGauge,
}

impl Disk {
    pub fn new(folder: &Path, registry: &Registry) -> Self {
        let reserve = metrics::gauge(registry, "disk_reserve_bytes", "Free space below which writes are refused.");
        let disk = Self { folder: folder.into(), reserve };
        let watched = disk.clone();
        let free = Box::new(move || watched.free() as f64);
        let help = "Free space on the data folder's disk.";
        metrics::register(registry, PullingGauge::new("portent_disk_free_bytes", help, free));
        disk
    }

    pub fn set_reserve(&self, bytes: Option<u64>) {
        let usual = || USUAL_RESERVE.0.min(fs4::total_space(&self.folder).unwrap_or(0) / USUAL_RESERVE.1);
        self.reserve.set(bytes.unwrap_or_else(usual).try_into().unwrap_or(i64::MAX));
    }

    /// The bytes that are free beyond the reserve; negative when it is broken into.
    pub fn spare(&self) -> i64 {
        self.free() - self.reserve.get()
    }

    /// A file system that cannot say is taken to have room, and a write that finds none is still refused.
    fn free(&self) -> i64 {
        fs4::available_space(&self.folder).unwrap_or(u64::MAX).min(1 << 62) as i64
    }
}
