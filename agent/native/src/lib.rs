//! Tracks malloc and mmap by patching the GOT entries of loaded libraries. It knows no JVM.
//!
//! ```text
//! tracker ─┬─> hooks ──┬─> tables ─> unwind ─> libraries ─> got ─> arch
//!          └─> report ─┘     └─────> thread_state ─────────────────┘
//! ```

mod error;
mod host;
mod pass_on;

pub use error::PatchError;
pub use host::{Callers, Host, Settings};
pub use pass_on::pass_on;

cfg_if::cfg_if! {
    if #[cfg(all(target_os = "linux", target_env = "gnu", any(target_arch = "x86_64", target_arch = "aarch64")))] {
        mod arch;
        mod got;
        mod headroom;
        mod hooks;
        mod libraries;
        mod lock;
        mod report;
        mod tables;
        mod thread_state;
        mod tracker;
        mod unwind;
        pub use {got::replace_got_entry, tracker::Tracker};
    } else {
        mod unsupported;
        pub use unsupported::{Tracker, replace_got_entry};
    }
}
