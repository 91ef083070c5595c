//! The files that the agent writes.

mod files;
mod paths;

use std::path::Path;

use heapmon_core::formats;
use heapmon_core::profile::{Profile, View};

pub use files::{Files, write_periodically};
pub use paths::{anchor_paths, expand};

pub fn write(profile: &Profile, path: &Path, view: Option<View>) -> Result<(), String> {
    formats::write_file(profile, path, view).map_err(|error| format!("cannot write {}: {error}", path.display()))
}
