//! The free space of the data folder's disk, and the part of it that writes must leave.

use crate::metrics;
use prometheus::{IntGauge, PullingGauge, Registry};
use std::path::{Path, PathBuf};

/// By default the reserve is the disk's size over this, within the bounds below.
const RESERVE_DIVISOR: u64 = 20;
/// What the write-ahead log may need.
const MIN_RESERVE_BYTES: u64 = 16 << 20;
const MAX_RESERVE_BYTES: u64 = 256 << 20;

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
        let default = || {
            (fs4::total_space(&self.folder).unwrap_or(0) / RESERVE_DIVISOR).clamp(MIN_RESERVE_BYTES, MAX_RESERVE_BYTES)
        };
        self.reserve.set(bytes.unwrap_or_else(default).try_into().unwrap_or(i64::MAX));
    }

    /// The bytes that are free beyond the reserve; negative when less than the reserve is free.
    pub fn available(&self) -> i64 {
        self.free() - self.reserve.get()
    }

    /// Snapshots may use half of the reserve, as writes can go on meanwhile in the log's own free pages.
    pub fn has_space_for_snapshots(&self) -> bool {
        self.free() > self.reserve.get() / 2
    }

    /// A file system that cannot say is taken to have space, and a write that finds none is still refused.
    fn free(&self) -> i64 {
        fs4::available_space(&self.folder).unwrap_or(u64::MAX).min(1 << 62) as i64
    }
}
