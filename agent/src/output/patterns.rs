//! File name patterns: paths with placeholders. `%t` is the time in UTC, such as `20261225-183000`.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use heapmon_model::options::Options;
use heapmon_model::placeholders::{fill, host_name};
use heapmon_reports::formats::check_writable;

use super::writing::unless_closed;

pub fn expand(pattern: &Path, time: SystemTime) -> PathBuf {
    let stamp = humantime::format_rfc3339_seconds(time).to_string().replace(['-', ':', 'Z'], "").replace('T', "-");
    fill(&pattern.to_string_lossy(), &std::process::id().to_string(), &stamp, &host_name()).into()
}

/// A regular expression for what `pattern` gives in any process of this host at any time. The pid is its first group, if it has one.
pub fn name_matcher(pattern: &str) -> String {
    fill(&regex_lite::escape(pattern), r"(\d+)", r"\d{8}-\d{6}", &regex_lite::escape(&host_name()))
}

/// The pattern that gives `path`.
pub fn escape(path: &Path) -> PathBuf {
    path.to_string_lossy().replace('%', "%%").into()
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
    let absolute = escape(&folder).join(pattern);
    match unless_closed(|| check_writable(&expand(&absolute, SystemTime::now()))) {
        // A full disk is no mistake in the options, and must not keep a service from starting.
        Err(error) if !matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => Err(error),
        _ => Ok(absolute),
    }
}
