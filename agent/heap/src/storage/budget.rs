//! The bounds on memory and on disk, and what has been taken of them.

use std::fs::{self, File};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Once, PoisonError, Weak};
use std::thread;
use std::time::Duration;

use memmap2::MmapRaw;

use crate::error::{Error, Result};

pub const MIN_MEMORY_BYTES: u64 = 48 << 20;
const PAGER_PERIOD: Duration = Duration::from_millis(1);

#[derive(Debug, Clone)]
pub struct Limits {
    /// For the resident size of the whole process.
    pub memory_bytes: u64,
    /// For working files. They have no name, so they go with the process however it ends.
    pub folder: PathBuf,
    pub disk_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory_bytes: u64::MAX, folder: std::env::temp_dir(), disk_bytes: u64::MAX }
    }
}

#[derive(Clone)]
pub struct Storage(Arc<Shared>);

struct Shared {
    limits: Limits,
    in_memory: Arc<AtomicU64>,
    on_disk: Arc<AtomicU64>,
    will_spill: AtomicBool,
    mapped_files: Mutex<Vec<Weak<MmapRaw>>>,
    pager: Once,
}

/// Bytes of memory or of disk, which are given back when this is dropped.
pub struct Claim(Arc<AtomicU64>, u64);

impl Claim {
    fn of(bytes: u64, used: &Arc<AtomicU64>, limit: u64) -> Option<Self> {
        let claim = Self(used.clone(), bytes);
        (used.fetch_add(bytes, Relaxed) + bytes <= limit).then_some(claim)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Relaxed);
    }
}

impl Storage {
    pub fn new(limits: Limits) -> Self {
        let (in_memory, on_disk, will_spill, mapped_files) = Default::default();
        Self(Arc::new(Shared { limits, in_memory, on_disk, will_spill, mapped_files, pager: Once::new() }))
    }

    pub fn memory_bytes(&self) -> u64 {
        self.0.limits.memory_bytes
    }

    /// If so much will not fit, most of the bound goes to the pages of files, so that whichever array is in use has it.
    pub fn expect(&self, peak_bytes: u64) {
        self.0.will_spill.store(peak_bytes > self.room_for_arrays(), Relaxed);
    }

    pub(super) fn claim_memory(&self, bytes: u64) -> Option<Claim> {
        let share = if self.0.will_spill.load(Relaxed) { 4 } else { 1 };
        Claim::of(bytes, &self.0.in_memory, self.room_for_arrays() / share)
    }

    /// Leaves a part of the bound for the program itself, and for the pages of files that are in use.
    fn room_for_arrays(&self) -> u64 {
        self.memory_bytes().saturating_sub((self.memory_bytes() / 4).max(MIN_MEMORY_BYTES))
    }

    pub fn claim_disk(&self, bytes: u64) -> Result<Claim> {
        Claim::of(bytes, &self.0.on_disk, self.0.limits.disk_bytes)
            .ok_or_else(|| self.no_room("it has too little room"))
    }

    pub fn new_file(&self) -> Result<File> {
        tempfile::tempfile_in(&self.0.limits.folder).map_err(|error| self.no_room(error))
    }

    pub fn no_room(&self, cause: impl ToString) -> Error {
        Error::NoRoom { folder: self.0.limits.folder.display().to_string(), cause: cause.to_string() }
    }

    /// From now on, `evict` is applied to this shared mapping of a file whenever the process nears its bound.
    pub(super) fn page(&self, mapping: &Arc<MmapRaw>, evict: fn(&MmapRaw)) {
        self.0.mapped_files.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::downgrade(mapping));
        let shared = Arc::downgrade(&self.0);
        let pager = move || {
            while let (Some(shared), Some(resident)) = (shared.upgrade(), resident_bytes()) {
                if resident > shared.limits.memory_bytes / 5 * 4 {
                    let mappings = shared.mapped_files.lock().unwrap_or_else(PoisonError::into_inner);
                    mappings.iter().filter_map(Weak::upgrade).for_each(|mapping| evict(&mapping));
                }
                thread::sleep(PAGER_PERIOD);
            }
        };
        self.0.pager.call_once(|| drop(thread::spawn(pager)));
    }
}

/// Only Linux says. Elsewhere the system takes the pages of files back when it needs them.
fn resident_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    Some(status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}
