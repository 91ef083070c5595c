//! The few system calls that the standard library lacks, in one file for each kind of system.

use std::hash::{BuildHasher, RandomState};

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod family;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "other.rs")]
mod kernel;

pub use family::*;
pub use kernel::*;

pub fn random_seed() -> u64 {
    RandomState::new().hash_one(())
}

/// Zero where it is not known.
pub fn resident_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kib =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse::<u64>().ok());
    kib.unwrap_or(0) << 10
}
