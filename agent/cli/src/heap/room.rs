//! How much memory and disk can be taken without harm.

use std::io;
use std::path::Path;

use heapmon_process::spare_memory_bytes;

use crate::os::{self, Space};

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
        let Space { free_bytes: free, is_memory } = os::space(folder)?;
        let free = free.saturating_sub(DISK_MARGIN_BYTES.min(free / 2).max(DISK_MARGIN_BYTES / 8));
        Ok(Self { bytes: if is_memory { free.min(spare_memory_bytes(pid)) } else { free }, is_memory })
    }
}
