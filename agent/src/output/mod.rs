//! The files that the agent writes.

mod files;
mod paths;
mod rotation;

use std::io;
use std::path::Path;
use std::time::Duration;

use heapmon_model::profile::{Profile, View};
use heapmon_reports::formats;
use parking_lot::RwLock;

pub use files::{Files, write_periodically};
pub use paths::{anchor_paths, expand};

/// The longest that the JVM's exit, or a stop, waits for files.
pub const WRITE_LIMIT: Duration = Duration::from_secs(30);

/// Held shared for as long as a temporary file exists.
static CLOSED: RwLock<bool> = RwLock::new(false);

/// It needs a deep stack: a program's thread goes through [`crate::aside`].
pub fn write(profile: &Profile, path: &Path, view: Option<View>) -> Result<(), String> {
    unless_closed(|| formats::write_file(profile, path, view))
        .map_err(|error| format!("cannot write {}: {error}", path.display()))
}

/// Waits for the writes that are under way and refuses all others, so that the process leaves no part of a file.
pub fn close() {
    *CLOSED.write() = true;
}

fn unless_closed(work: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let closed = CLOSED.read();
    if *closed { Err(io::Error::other("the JVM is shutting down")) } else { work() }
}
