//! Every write passes here, so that none is under way when the process ends.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use heapmon_model::profile::{Profile, View};
use heapmon_reports::formats::{self, Saved};
use parking_lot::{Mutex, RwLock};

use crate::support::console::warn;

/// The longest that the JVM's exit, or a stop, waits for files.
pub const WRITE_LIMIT: Duration = Duration::from_secs(30);
const REMARKS_REMEMBERED: usize = 16;

/// Held shared for as long as a temporary file exists.
static CLOSED: RwLock<bool> = RwLock::new(false);
/// So that a periodic write does not repeat itself.
static REMARKED: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Returns the name that the file got. It needs a deep stack: a program's thread goes through [`crate::support::helper_thread`].
pub fn write(profile: &Profile, path: &Path, view: Option<View>) -> Result<PathBuf, String> {
    write_by(path, || formats::write_file(profile, path, view))
}

pub fn write_encoded(encoded: &[u8], path: &Path) -> Result<PathBuf, String> {
    write_by(path, || formats::replace_file(path, |out| out.write_all(encoded)))
}

fn write_by(path: &Path, write: impl FnOnce() -> io::Result<Saved>) -> Result<PathBuf, String> {
    let saved = unless_closed(write).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    let mut remarked = REMARKED.lock();
    if let Some(remark) = saved.remark(path).filter(|remark| !remarked.contains(remark)) {
        warn(&remark);
        remarked.insert(0, remark);
        remarked.truncate(REMARKS_REMEMBERED);
    }
    Ok(saved.path(path).to_owned())
}

/// Waits for the writes that are under way and refuses all others, so that the process leaves no part of a file.
pub fn close() {
    *CLOSED.write() = true;
}

/// The same if no write is under way. Says whether none was.
pub fn try_close() -> bool {
    CLOSED.try_write().map(|mut closed| *closed = true).is_some()
}

pub fn unless_closed<T>(work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let closed = CLOSED.read();
    if *closed { Err(io::Error::other("the JVM is shutting down")) } else { work() }
}
