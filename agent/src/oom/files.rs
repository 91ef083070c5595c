//! The names of the profiles of OutOfMemoryErrors, and which of them stay.
//!
//! | Name | Holds |
//! |---|---|
//! | `oom.pb.gz` | a run's newest error, which is the fatal one if any was |
//! | `oom-error1.pb.gz` | its earlier ones: the first, and the newest few |
//! | `oom-run2.pb.gz`, `oom-run2-error1.pb.gz` | the same, of a run that found the name taken |

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use heapmon_model::format::Format;
use heapmon_model::profile::Profile;
use heapmon_reports::formats::{create_private, is_own, replace_file, with_suffix};
use regex_lite::Regex;

use crate::output::{self, expand, name_matcher, unless_closed};
use crate::support::console::warn;

/// Of one run's errors, beside its first and its last.
const EARLIER_ERRORS_KEPT: u32 = 2;
/// Of the runs that have ended, beside the first.
const EARLIER_RUNS_KEPT: usize = 4;

pub struct OomFiles {
    pattern: PathBuf,
    /// Where this run's newest profile is, and how many it has written there.
    newest: Option<(PathBuf, u32)>,
    /// The newest is of a memory limit that was near.
    is_provisional: bool,
}

/// Writes a profile, and returns the name that the file got.
type Writer<'a> = &'a dyn Fn(&Path) -> Result<PathBuf, String>;

impl OomFiles {
    pub fn new(pattern: PathBuf) -> Self {
        Self { pattern, newest: None, is_provisional: false }
    }

    /// Returns where the profile went: in the temporary folder, if its own fails. Each failure is reported.
    pub fn save(&mut self, profile: &Profile) -> Option<PathBuf> {
        self.save_by(&|path| output::write(profile, path, None), None)
    }

    /// As [`Self::save`], but of several in a row only the last stays.
    pub fn save_for_now(&mut self, encoded: &[u8]) -> Option<PathBuf> {
        self.save_by(&|path| output::write_encoded(encoded, path), Some(encoded))
    }

    fn save_by(&mut self, write: Writer, encoded: Option<&[u8]>) -> Option<PathBuf> {
        let is_provisional = encoded.is_some();
        let replaces = std::mem::replace(&mut self.is_provisional, is_provisional) && is_provisional;
        if let Some((path, errors)) = &mut self.newest {
            if let Ok(written) = if replaces { write(path) } else { save_again(write, path, *errors) }.map_err(warn) {
                (*path, *errors) = (written.clone(), *errors + u32::from(!replaces));
                return Some(written);
            }
            self.newest = None;
        }
        let spare = std::env::temp_dir().join(self.pattern.file_name().unwrap_or_default());
        let written =
            [&self.pattern, &spare].into_iter().find_map(|at| save_first(write, encoded, at).map_err(warn).ok())?;
        self.newest = Some((written.clone(), 1));
        Some(written)
    }
}

fn save_first(write: Writer, encoded: Option<&[u8]>, pattern: &Path) -> Result<PathBuf, String> {
    let name = expand(pattern, SystemTime::now());
    let name = std::path::absolute(&name).unwrap_or(name);
    let runs = earlier_runs(pattern, &name);
    let last_number = runs.iter().filter(|run| run.name == name).map(|run| run.number).max().unwrap_or(0);
    // A rename over a file waits for the disk, and a kill does not. So what is encoded already goes in at once.
    let first_bytes = encoded.unwrap_or(b"heapmon is writing a profile to put here\n");
    let (path, is_new) = unless_closed(|| claim(&name, last_number, first_bytes))
        .map_err(|error| format!("cannot write {}: {error}", name.display()))?;
    let written = write(&path).inspect_err(|_| drop(is_new.then(|| fs::remove_file(&path))))?;

    let ended: Vec<_> = runs.iter().filter(|run| !run.is_alive).skip(1).collect();
    for file in ended.iter().rev().skip(EARLIER_RUNS_KEPT).flat_map(|run| &run.files) {
        if fs::remove_file(file).is_ok() {
            warn(format_args!("deleted {}: only the first and the newest runs' profiles are kept", file.display()));
        }
    }
    Ok(written)
}

fn save_again(write: Writer, path: &Path, errors: u32) -> Result<PathBuf, String> {
    let of_error = |number: u32| with_suffix(path, &format!("-error{number}"));
    // A copy leaves no moment without the file, and works where it is mounted. Without one, the newest still matters most.
    let _ = unless_closed(|| replace_file(&of_error(errors), |out| io::copy(&mut File::open(path)?, out).map(drop)));
    if errors > EARLIER_ERRORS_KEPT + 1 {
        let _ = fs::remove_file(of_error(errors - EARLIER_ERRORS_KEPT));
    }
    write(path)
}

/// Takes a name that holds no profile, and says whether it made the file. Containers share folders, and pids too.
fn claim(name: &Path, last_number: u32, first_bytes: &[u8]) -> io::Result<(PathBuf, bool)> {
    // A file that was made to be mounted is empty, and a link to a file that is yet to be written leads nowhere.
    if name.is_symlink() && !name.exists() || fs::metadata(name).is_ok_and(|file| file.len() == 0) {
        return Ok((name.to_owned(), false));
    }
    let numbered = (last_number.max(1) + 1..).map(|number| with_suffix(name, &format!("-run{number}")));
    for path in (last_number == 0).then(|| name.to_owned()).into_iter().chain(numbered) {
        match create_private(&path) {
            Ok(mut file) => {
                // On a full disk the write that follows fails too, and says so.
                let _ = file.write_all(first_bytes);
                return Ok((path, true));
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}

struct Run {
    /// What the pattern gave in that run.
    name: PathBuf,
    number: u32,
    files: Vec<PathBuf>,
    written: SystemTime,
    is_alive: bool,
}

/// This user's runs that left files of `pattern` beside `beside`, under any pid and time. Oldest first.
fn earlier_runs(pattern: &Path, beside: &Path) -> Vec<Run> {
    let pattern = pattern.file_name().unwrap_or_default().to_string_lossy();
    let Some((stem, extension, _)) = Format::split_name(&pattern) else { return Vec::new() };
    let (stem, ending) = (name_matcher(stem), name_matcher(extension));
    let Ok(matcher) = Regex::new(&format!(r"^(?<stem>{stem})(?:-run(?<run>\d{{1,9}}))?(?:-error\d+)?{ending}$")) else {
        return Vec::new();
    };
    let has_pid = matcher.captures_len() > 3;

    let mut runs = BTreeMap::new();
    for entry in fs::read_dir(beside.with_file_name("")).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let Some(parts) = matcher.captures(&name) else { continue };
        let Some(file) = entry.metadata().ok().filter(|file| file.is_file() && is_own(file)) else { continue };
        let number = parts.name("run").and_then(|number| number.as_str().parse().ok()).unwrap_or(1);
        let run = runs.entry((parts["stem"].to_owned(), number)).or_insert_with(|| Run {
            name: beside.with_file_name(format!("{}{extension}", &parts["stem"])),
            number,
            files: Vec::new(),
            written: SystemTime::UNIX_EPOCH,
            is_alive: has_pid
                && parts[2] != std::process::id().to_string()
                && Path::new("/proc").join(&parts[2]).exists(),
        });
        run.written = run.written.max(file.modified().unwrap_or(SystemTime::UNIX_EPOCH));
        run.files.push(entry.path());
    }
    let mut runs: Vec<Run> = runs.into_values().collect();
    runs.sort_by_key(|run| run.written);
    runs
}
