//! All that differs by operating system. The rest of the command is the same everywhere.
//!
//! Files are Unix's or Windows's. Other processes are reached only on Linux, and `other.rs` says so.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod family;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(not(target_os = "linux"), path = "other.rs")]
mod kernel;

pub use family::*;
pub use kernel::*;

/// The room on a file system.
pub struct Space {
    pub free_bytes: u64,
    pub is_memory: bool,
}
