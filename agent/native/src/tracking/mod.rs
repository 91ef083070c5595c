//! The tracker for Linux on x86-64 with glibc.

mod hooks;
mod imports;
mod ledger;
mod report;
mod tables;
mod tracker;
mod unwind;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use imports::replace_import;
pub use tracker::Tracker;

const PAGE_BYTES: usize = 4096;

/// The standard mutex, since it neither allocates nor uses thread-locals. After a panic the figures stay readable.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
