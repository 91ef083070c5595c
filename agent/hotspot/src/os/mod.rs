//! What differs by operating system. Each file gives the same names.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod family;

pub use family::*;

/// Elsewhere only what the tables describe in full is read: the JDK's release, its flags and its counters.
pub const IS_SUPPORTED: bool = cfg!(all(target_os = "linux", target_env = "gnu"));
