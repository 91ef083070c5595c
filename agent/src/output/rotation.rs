//! Keeps the newest few files of a pattern, and deletes none but those that this process wrote.

use std::collections::{BTreeMap, VecDeque};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use heapmon_model::format::Format;
use parking_lot::Mutex;

use super::expand;

/// By pattern, oldest first. It outlasts a session, so that a new start goes on with the same series.
static SERIES: Mutex<BTreeMap<PathBuf, VecDeque<Written>>> = Mutex::new(BTreeMap::new());

struct Written {
    path: PathBuf,
    /// Tells this file from another that has been put in its place.
    fingerprint: Option<Fingerprint>,
}

type Fingerprint = (u64, u64, i64, i64);

fn fingerprint(path: &Path) -> Option<Fingerprint> {
    fs::symlink_metadata(path).ok().map(|file| (file.ino(), file.len(), file.mtime(), file.mtime_nsec()))
}

impl Written {
    fn is_unchanged(&self) -> bool {
        self.fingerprint.is_some() && fingerprint(&self.path) == self.fingerprint
    }
}

/// Has `write` make the next file of `pattern`. Old ones go only once that has worked.
pub fn rotate(pattern: &Path, keep: usize, write: impl FnOnce(&Path) -> Result<(), String>) -> Result<(), String> {
    let mut all = SERIES.lock();
    let series = all.entry(pattern.to_owned()).or_default();
    let path = expand(pattern, SystemTime::now());
    let is_fixed_name = path == expand(pattern, SystemTime::UNIX_EPOCH);
    // An earlier run's last profile is set aside too, and is not this run's to delete: that run may have died of it.
    if is_fixed_name && keep > 1 {
        let own = series.back_mut().filter(|last| last.path == path && last.is_unchanged());
        if let (Some(dated), Some(own)) = (set_aside(&path), own) {
            own.path = dated;
        }
    }
    write(&path)?;
    series.retain(|old| old.path != path);
    series.push_back(Written { fingerprint: fingerprint(&path), path });
    for old in series.drain(..series.len().saturating_sub(keep)).filter(Written::is_unchanged) {
        let _ = fs::remove_file(old.path);
    }
    Ok(())
}

/// Where the name holds no time, the newest profile keeps the name and older ones gain their time: `app-%t.pb.gz`.
fn set_aside(path: &Path) -> Option<PathBuf> {
    let written = fs::symlink_metadata(path).ok().filter(fs::Metadata::is_file)?.modified().ok()?;
    let name = path.to_string_lossy().replace('%', "%%");
    let (stem, extension, _) = Format::split_name(&name)?;
    let dated =
        expand(Path::new(&format!("{stem}-%t{extension}")), written.min(SystemTime::now()).max(SystemTime::UNIX_EPOCH));
    // A link leaves no moment without the file, and replaces nothing. Network and object stores often have none.
    match fs::hard_link(path, &dated) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists && !dated.exists() => fs::rename(path, &dated),
        linked => linked,
    }
    .ok()
    .map(|()| dated)
}
