//! File name patterns.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use heapmon_model::options::Options;

/// Fills in `%p`, the pid, and `%t`, the time in UTC such as `20261225-183000`. `%%` is a percent sign.
pub fn expand(pattern: &Path, time: SystemTime) -> PathBuf {
    let stamp = humantime::format_rfc3339_seconds(time).to_string().replace(['-', ':', 'Z'], "").replace('T', "-");
    let fill = |part: &str| part.replace("%p", &std::process::id().to_string()).replace("%t", &stamp);
    pattern.to_string_lossy().split("%%").map(fill).collect::<Vec<_>>().join("%").into()
}

/// Makes the paths absolute, and proves now that they can be written, so that nobody finds out after an hour.
pub fn anchor_paths(mut options: Options) -> Result<Options, String> {
    // A program must still start in a read-only folder if nobody asked for a file there.
    let asked_for_oom = options.oom_file != Options::default().oom_file;
    for pattern in options.files.iter_mut().chain(options.oom_file.as_mut().filter(|_| asked_for_oom)) {
        *pattern = anchor(pattern).map_err(|error| {
            format!("cannot write {}: {error}; name a file in a folder that exists and is writable", pattern.display())
        })?;
    }
    Ok(options)
}

fn anchor(pattern: &Path) -> io::Result<PathBuf> {
    let folder = if pattern.is_absolute() { PathBuf::new() } else { std::env::current_dir()? };
    let absolute = Path::new(&folder.to_string_lossy().replace('%', "%%")).join(pattern);
    let file = expand(&absolute, SystemTime::now());
    if file.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let probe = file.with_file_name(format!(".heapmon-{:x}.tmp", crate::os::random_seed()));
    match super::unless_closed(|| File::create_new(&probe).and_then(|_| fs::remove_file(&probe))) {
        // A full disk is no mistake in the options, and must not keep a service from starting.
        Err(error) if !matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) => Err(error),
        _ => Ok(absolute),
    }
}
