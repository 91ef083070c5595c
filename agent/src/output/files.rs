//! A session's `file` options: written at its end, and with `every` also periodically.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant, SystemTime};

use heapmon_model::options::Options;
use heapmon_model::profile::{Profile, View};
use parking_lot::Mutex;

use super::rotation::rotate;
use super::{expand, write};
use crate::agent::Agent;
use crate::barrier::{guard, warn};
use crate::session::Session;

pub struct Files {
    view: Option<View>,
    /// Emptied by the last write. The lock is held while writing.
    targets: Mutex<Vec<Target>>,
    periodic_thread: OnceLock<Thread>,
}

impl Files {
    pub fn new(options: &Options) -> Self {
        let keep = options.period.map(|_| options.keep);
        let target = |pattern: &PathBuf| Target { pattern: pattern.clone(), keep, failing: false };
        Self {
            view: options.view,
            targets: Mutex::new(options.files.iter().map(target).collect()),
            periodic_thread: OnceLock::new(),
        }
    }

    /// Only the first call writes. It takes as long as the disk does.
    pub fn write_last(&self, session: &Session) {
        let mut targets = self.targets.lock();
        if !targets.is_empty() {
            let profile = session.profile();
            targets.drain(..).filter_map(|target| target.write(&profile, self.view).err()).for_each(warn);
        }
    }

    /// Lets the periodic thread see that its session has ended.
    pub fn stop_period(&self) {
        if let Some(thread) = self.periodic_thread.get() {
            thread.unpark();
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
            for target in session.files.targets.lock().iter_mut() {
                target.write_and_report_change(&profile, session.files.view);
            }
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
    failing: bool,
}

impl Target {
    fn write_and_report_change(&mut self, profile: &Profile, view: Option<View>) {
        let outcome = self.write(profile, view);
        match (&outcome, self.failing) {
            (Err(error), false) => warn(format_args!("{error}; trying again each period")),
            (Ok(()), true) => warn(format_args!("writing {} works again", self.pattern.display())),
            _ => {}
        }
        self.failing = outcome.is_err();
    }

    fn write(&self, profile: &Profile, view: Option<View>) -> Result<(), String> {
        let write_to = |path: &Path| write(profile, path, view);
        match self.keep {
            Some(keep) => rotate(&self.pattern, keep, write_to),
            None => write_to(&expand(&self.pattern, SystemTime::now())),
        }
    }
}
