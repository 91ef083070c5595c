//! Tracks malloc and mmap by patching the imports of loaded libraries. It knows no JVM. See docs/native.md.

mod hooks;
mod host;
mod imports;
mod ledger;
mod report;
mod tables;
mod tracker;
mod unwind;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use host::Host;
pub use imports::{PatchError, replace_import};
pub use tracker::{Settings, Tracker};

const PAGE_BYTES: usize = 4096;

/// The standard mutex, since it neither allocates nor uses thread-locals. After a panic the figures stay readable.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
