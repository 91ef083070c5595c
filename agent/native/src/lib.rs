//! Tracks malloc and mmap by patching the imports of loaded libraries. It knows no JVM. See docs/native.md.

mod host;
#[cfg_attr(not(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu")), path = "unsupported.rs")]
mod tracking;

pub use host::Host;
pub use tracking::{Tracker, replace_import};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Settings {
    /// Whether to record call sites.
    pub detail: bool,
    pub interval_bytes: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum PatchError {
    #[error("no loaded library named {library} imports {symbol}")]
    NotImported { library: String, symbol: String },
    #[error("the system does not let the process change its libraries' import tables")]
    Refused,
    #[error("libraries were being loaded all the time")]
    Unsettled,
    #[error("imports can be patched only on Linux x86-64 with glibc")]
    Unsupported,
}
