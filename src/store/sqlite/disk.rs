//! The free space of the data folder's disk, and the part of it that writes must leave.

use crate::metrics;
use prometheus::{IntGauge, PullingGauge, Registry};
use std::path::{Path, PathBuf};

/// By default the reserve is this part of the disk, within these bounds. The least is what the write-ahead log may need.
const USUAL_RESERVE: (u64, [u64; 2]) = (20, [16 << 20, 256 << 20]);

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
        let (part, [least, most]) = USUAL_RESERVE;
        let usual = || (fs4::total_space(&self.folder).unwrap_or(0) / part).clamp(least, most);
        self.reserve.set(bytes.unwrap_or_else(usual).try_into().unwrap_or(i64::MAX));
    }

    /// The bytes that are free beyond the reserve; negative when it is broken into.
    pub fn spare(&self) -> i64 {
        self.free() - self.reserve.get()
    }

    /// Snapshots may use half of the reserve, as writes can go on in the log's own free space while it is broken into.
    pub fn has_room_for_snapshots(&self) -> bool {
        self.free() > self.reserve.get() / 2
    }

    /// A file system that cannot say is taken to have room, and a write that finds none is still refused.
    fn free(&self) -> i64 {
        fs4::available_space(&self.folder).unwrap_or(u64::MAX).min(1 << 62) as i64
    }
}
