//! How much memory and disk can be taken without harm.

use std::io;
use std::path::Path;

use heapmon_process::spare_memory_bytes;

const TMPFS: u32 = 0x0102_1994;
const RAMFS: u32 = 0x8584_58f6;
/// What is left free on a disk, for the programs that live on it.
const DISK_MARGIN_BYTES: u64 = 32 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Room {
    pub bytes: u64,
    /// Files here count as the memory of whoever writes them.
    pub is_memory: bool,
}

impl Room {
    /// For files that the process `pid` writes in `folder`.
    pub fn of(folder: &Path, pid: u32) -> io::Result<Self> {
        let found = rustix::fs::statfs(folder)?;
        let is_memory = matches!(found.f_type as u32, TMPFS | RAMFS);
        // A file system with no size of its own says that it has no blocks.
        let free = if found.f_blocks == 0 { u64::MAX } else { found.f_bavail.saturating_mul(found.f_bsize as u64) };
        let free = free.saturating_sub(DISK_MARGIN_BYTES.min(free / 2).max(DISK_MARGIN_BYTES / 8));
        Ok(Self { bytes: if is_memory { free.min(spare_memory_bytes(pid)) } else { free }, is_memory })
    }
}
