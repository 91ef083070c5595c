//! Keeps the newest few files of a pattern, and deletes none but those that this process wrote.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use heapmon_reports::formats::{is_own, replace_file, with_suffix};
use parking_lot::Mutex;

use super::patterns::{escape, expand};
use crate::support::os;

/// By pattern, oldest first. It outlasts a session, so that a new start goes on with the same series.
static SERIES: Mutex<BTreeMap<PathBuf, VecDeque<Written>>> = Mutex::new(BTreeMap::new());

struct Written {
    path: PathBuf,
    /// Tells this file from another that has been put in its place.
    fingerprint: Option<Fingerprint>,
}

type Fingerprint = (u64, u64, Option<SystemTime>);

fn fingerprint(path: &Path) -> Option<Fingerprint> {
    fs::symlink_metadata(path).ok().map(|file| (os::file_number(&file), file.len(), file.modified().ok()))
}

impl Written {
    fn is_unchanged(&self) -> bool {
        self.fingerprint.is_some() && fingerprint(&self.path) == self.fingerprint
    }
}

/// Has `write` make the next file of `pattern`. Old ones go only once that has worked.
///
/// If a name without the time cannot be used, this returns the name that `write` chose, under which the series goes on.
pub fn rotate(
    pattern: &Path,
    keep: usize,
    write: impl FnOnce(&Path) -> Result<PathBuf, String>,
) -> Result<Option<PathBuf>, String> {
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
    let written = write(&path)?;
    let substitute = (is_fixed_name && written != path).then(|| written.clone());
    let path = written;
    series.retain(|old| old.path != path);
    series.push_back(Written { fingerprint: fingerprint(&path), path });
    for old in series.drain(..series.len().saturating_sub(keep)).filter(Written::is_unchanged) {
        let _ = fs::remove_file(old.path);
    }
    if let Some(substitute) = &substitute {
        let series = all.remove(pattern).unwrap_or_default();
        all.entry(escape(substitute)).or_insert(series);
    }
    Ok(substitute)
}

/// Where the name holds no time, the newest profile keeps the name and older ones gain their time: `app-%t.pb.gz`.
fn set_aside(path: &Path) -> Option<PathBuf> {
    let file = fs::symlink_metadata(path).ok().filter(|file| file.is_file() && file.len() > 0)?;
    let written = file.modified().ok()?.min(SystemTime::now()).max(SystemTime::UNIX_EPOCH);
    let dated = expand(&with_suffix(&escape(path), "-%t"), written);
    if dated.exists() {
        return None;
    }
    // A link leaves no moment without the file. Network and object stores often have none, and a mounted file cannot
    // be moved either. Another user's file is only ever moved.
    let is_ours = is_own(&file);
    let is_done = is_ours && fs::hard_link(path, &dated).is_ok()
        || fs::rename(path, &dated).is_ok()
        || is_ours && copy(path, &dated).is_ok();
    is_done.then_some(dated)
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    replace_file(to, |out| io::copy(&mut fs::File::open(from)?, out).map(drop)).map(drop)
}
