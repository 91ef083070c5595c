//! A session's `file` options: written at its end, and with `every` also periodically.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use heapmon_model::options::Options;
use heapmon_model::profile::{Profile, View};
use parking_lot::{Condvar, Mutex};

use super::patterns::{escape, expand};
use super::rotation::rotate;
use super::writing::write;
use crate::support::console::warn;
use crate::support::panic_guard::guard;

pub struct Files {
    view: Option<View>,
    /// Emptied by the last write. The lock is held while writing.
    targets: Mutex<Vec<Target>>,
    period_is_over: Mutex<bool>,
    period_ended: Condvar,
}

impl Files {
    pub fn new(options: &Options) -> Arc<Self> {
        let keep = options.period.map(|_| options.keep);
        let target = |pattern: &PathBuf| Target { pattern: pattern.clone(), keep, failing: false };
        Arc::new(Self {
            view: options.view,
            targets: Mutex::new(options.files.iter().map(target).collect()),
            period_is_over: Mutex::new(false),
            period_ended: Condvar::new(),
        })
    }

    /// Only the first call writes. It takes as long as the disk does.
    pub fn write_last(&self, profile: impl FnOnce() -> Profile) {
        let mut targets = self.targets.lock();
        if !targets.is_empty() {
            let profile = profile();
            targets.drain(..).filter_map(|mut target| target.write(&profile, self.view).err()).for_each(warn);
        }
    }

    /// Until [`Self::stop_period`]. On a thread of its own, so that a slow disk holds up no sweep.
    pub fn write_periodically(self: &Arc<Self>, period: Duration, profile: impl Fn() -> Profile + Send + 'static) {
        let files = self.clone();
        let work = move || {
            let mut due = Instant::now() + period;
            while files.is_still_periodic_at(due) {
                let profile = profile();
                for target in files.targets.lock().iter_mut() {
                    target.write_and_report_change(&profile, files.view);
                }
                // After a slow write there is a rest, not a rush to catch up.
                due = (due + period).max(Instant::now() + period / 2);
            }
        };
        if let Err(error) = thread::Builder::new().name("heapmon-files".into()).spawn(|| guard("periodic", work)) {
            warn(format_args!("files are written only at exit: cannot start a thread ({error})"));
        }
    }

    pub fn stop_period(&self) {
        *self.period_is_over.lock() = true;
        self.period_ended.notify_all();
    }

    fn is_still_periodic_at(&self, due: Instant) -> bool {
        let mut is_over = self.period_is_over.lock();
        self.period_ended.wait_while_until(&mut is_over, |is_over| !*is_over, due);
        !*is_over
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

    fn write(&mut self, profile: &Profile, view: Option<View>) -> Result<(), String> {
        let write_to = |path: &Path| write(profile, path, view);
        let Some(keep) = self.keep else { return write_to(&expand(&self.pattern, SystemTime::now())).map(drop) };
        if let Some(substitute) = rotate(&self.pattern, keep, write_to)? {
            self.pattern = escape(&substitute);
        }
        Ok(())
    }
}
