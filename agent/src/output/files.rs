//! A session's `file` options: written at exit, and with `every` also periodically and in rotation.

use std::collections::VecDeque;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant, SystemTime};

use heapmon_core::formats::Format;
use heapmon_core::options::Options;
use heapmon_core::profile::{Profile, View};
use parking_lot::Mutex;

use super::{expand, write};
use crate::agent::Agent;
use crate::barrier::{guard, warn};
use crate::session::Session;

/// How long the JVM's exit waits for a periodic write that is under way.
const WRITE_WAIT: Duration = Duration::from_secs(10);

pub struct Files {
    view: Option<View>,
    /// Emptied by the last write. The lock is held while writing.
    targets: Mutex<Vec<Target>>,
    periodic_thread: OnceLock<Thread>,
}

impl Files {
    pub fn new(options: &Options) -> Self {
        let keep = options.period.map(|_| options.keep);
        let target =
            |pattern: &PathBuf| Target { pattern: pattern.clone(), keep, written: VecDeque::new(), failing: false };
        Self {
            view: options.view,
            targets: Mutex::new(options.files.iter().map(target).collect()),
            periodic_thread: OnceLock::new(),
        }
    }

    pub fn write_last(&self, session: &Session) {
        let Some(mut targets) = self.targets.try_lock_for(WRITE_WAIT) else {
            return warn("no file is written at exit, since the last periodic write has not ended");
        };
        self.write_all(&mut std::mem::take(&mut *targets), || session.profile());
    }

    /// Lets the periodic thread see that its session has ended.
    pub fn stop_period(&self) {
        if let Some(thread) = self.periodic_thread.get() {
            thread.unpark();
        }
    }

    fn write_all(&self, targets: &mut [Target], profile: impl FnOnce() -> Profile) {
        if !targets.is_empty() {
            let profile = profile();
            targets.iter_mut().for_each(|target| target.write_and_report(&profile, self.view));
        }
    }
}

/// On a thread of its own, so that a slow disk holds up no sweep.
pub fn write_periodically(agent: &'static Agent, session: Arc<Session>, period: Duration) {
    let work = move || {
        session.files.periodic_thread.get_or_init(thread::current);
        let mut due = session.clock.started + period;
        while session.is_running() {
            if Instant::now() < due {
                thread::park_timeout(due.saturating_duration_since(Instant::now()));
                continue;
            }
            let profile = agent.fresh_profile(&session, false);
            session.files.write_all(&mut session.files.targets.lock(), || profile);
            // After a slow write there is a rest, not a rush to catch up.
            due = (due + period).max(Instant::now() + period / 2);
        }
    };
    if let Err(error) = thread::Builder::new().name("heapmon-files".into()).spawn(|| guard("periodic", work)) {
        warn(format_args!("files are written only at exit: cannot start a thread ({error})"));
    }
}

struct Target {
    pattern: PathBuf,
    /// `None` without rotation.
    keep: Option<usize>,
    /// Oldest first.
    written: VecDeque<Written>,
    failing: bool,
}

struct Written {
    path: PathBuf,
    time: SystemTime,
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

impl Target {
    fn write_and_report(&mut self, profile: &Profile, view: Option<View>) {
        let outcome = self.write(profile, view);
        match (&outcome, self.failing, self.keep) {
            (Err(error), _, None) => warn(error),
            (Err(error), false, _) => warn(format_args!("{error}; trying again each period")),
            (Ok(()), true, _) => warn(format_args!("writing {} works again", self.pattern.display())),
            _ => {}
        }
        self.failing = outcome.is_err();
    }

    fn write(&mut self, profile: &Profile, view: Option<View>) -> Result<(), String> {
        let time = SystemTime::now();
        let path = expand(&self.pattern, time);
        let Some(keep) = self.keep else { return write(profile, &path, view) };
        let is_fixed_name = path == expand(&self.pattern, SystemTime::UNIX_EPOCH);
        if self.written.back().is_some_and(|last| last.path == path)
            && let Some(replaced) = self.written.pop_back()
            && is_fixed_name
            && keep > 1
        {
            self.written.extend(set_aside(replaced));
        }
        write(profile, &path, view)?;
        self.written.push_back(Written { fingerprint: fingerprint(&path), path, time });
        for old in self.written.drain(..self.written.len().saturating_sub(keep)).filter(Written::is_unchanged) {
            let _ = fs::remove_file(old.path);
        }
        Ok(())
    }
}

/// Where the name holds no time, the newest profile keeps the name and older ones gain their time: `app-%t.pb.gz`.
fn set_aside(file: Written) -> Option<Written> {
    let name = file.path.to_string_lossy().replace('%', "%%");
    let (stem, extension, _) = Format::split_name(&name).filter(|_| file.is_unchanged())?;
    let path = expand(Path::new(&format!("{stem}-%t{extension}")), file.time);
    // A link leaves no moment without the file, and replaces nothing.
    fs::hard_link(&file.path, &path).ok()?;
    Some(Written { path, ..file })
}
