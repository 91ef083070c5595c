//! The profile at an OutOfMemoryError. It needs no Java heap, and leaves the JVM's own handling as it was.
//!
//! Nobody can tell at an error whether the program will survive it, so each one is reported that finds things changed.
//! But the JVM logs a line for every error that it tells an agent of, so in a storm the agent stops listening for a
//! while. It then keeps a recent profile in memory, and writes that if the JVM ends meanwhile.

mod announcement;
mod cause;
mod files;
mod storm;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use heapmon_model::format::Format;
use heapmon_model::native::JvmFigures;
use heapmon_model::profile::{Frame, Kind, Meta, Profile, Stats};
use parking_lot::Mutex;

use crate::jvm::{Event, Jvmti};
use crate::output::WRITE_LIMIT;
use crate::support::console::warn;
use crate::support::{helper_thread, os};
pub use announcement::Listener;
pub use cause::{describe_thrown, explain, is_of_the_heap, kind_of};
use files::OomFiles;
use storm::Storm;

/// A kind of memory counts as changed once this part of its samples has come or gone.
const CHANGE_DIVISOR: u64 = 100;
/// How long the JVM's exit waits for a thread that may be held in the JVM.
const STORM_LOCK_WAIT: Duration = Duration::from_secs(2);
/// A fatal error ends the JVM within this time, and its profile must keep its name.
const DYING_TIME: Duration = Duration::from_secs(2);
const AFTER_A_STORM: &str = "too many to report each, and one may have ended the JVM";

/// Has the JVM tell of errors. `on_announced` hears of those that the JVM acts on before it sends its event.
pub fn watch(jvmti: Jvmti, on_announced: Listener) {
    let events = jvmti.set_event(Event::ResourceExhausted, true).map_err(|error| error.to_string());
    if let Err(error) = events.and(announcement::listen(on_announced)) {
        warn(format_args!("there may be no profile at OutOfMemoryError: {error}"));
    }
}

/// Gets ready for a JVM that runs out of native memory or of threads. The first call takes a millisecond.
pub fn stand_by() {
    announcement::listen_for_native_failure();
    helper_thread::keep_standby();
}

pub fn unwatch(jvmti: Jvmti) {
    let _ = jvmti.set_event(Event::ResourceExhausted, false);
}

/// The figures by which an error is told to be like the last.
pub struct Progress {
    pub stats: Stats,
    /// Of the classes, threads or buffers that have run out.
    pub resource_samples: u64,
}

/// How things stood when the heap failed an allocation.
pub struct HeapFailure {
    pub heap: JvmFigures,
    /// Empty where the JVM cannot be asked.
    pub stack: Vec<Frame>,
}

pub struct OomReporter {
    pub format: Format,
    /// Held while the JVM's event is turned on or off, so that the two agree.
    storm: Mutex<Storm>,
    /// The same for the errors that Java code throws, so that a storm of those deafens the agent to no other.
    thrown: Mutex<Storm>,
    /// Held while a profile is written, so that another failing thread does not end the JVM meanwhile.
    ///
    /// Its holder must not call the JVM, which may be at a safepoint, and waiting here to announce another thread's error.
    turn: Mutex<()>,
    reports: Mutex<Reports>,
}

struct Reports {
    files: OomFiles,
    /// The last error that was reported, and the figures at that time.
    last: Option<(String, Progress)>,
    written: Option<Instant>,
    is_closed: bool,
}

impl OomReporter {
    pub fn new(pattern: PathBuf) -> Arc<Self> {
        let format = Format::of_path(&pattern).unwrap_or(Format::Pprof);
        let reports = Reports { files: OomFiles::new(pattern), last: None, written: None, is_closed: false };
        Arc::new(Self {
            format,
            storm: Mutex::default(),
            thrown: Mutex::default(),
            turn: Mutex::new(()),
            reports: Mutex::new(reports),
        })
    }

    /// For each of the JVM's events.
    pub fn count_error(&self, jvmti: Jvmti) {
        let mut storm = self.storm.lock();
        if storm.is_one_too_many(Instant::now()) {
            unwatch(jvmti);
        }
    }

    /// Counts an error that Java code throws, and says whether it is to be reported.
    pub fn admits_thrown_error(&self) -> bool {
        self.thrown.lock().admits(Instant::now())
    }

    /// Writes the profile, unless the last one still holds. It makes no call into the JVM, and waits a bounded time.
    pub fn report(
        self: &Arc<Self>,
        description: &str,
        progress: impl FnOnce() -> Progress,
        profile: impl FnOnce() -> Profile + Send + 'static,
        failure: Option<HeapFailure>,
    ) {
        let Some(_turn) = self.turn.try_lock_for(WRITE_LIMIT) else { return };
        // The lock is taken only if the disk hangs, or the JVM is ending.
        let Some(reports) = self.reports.try_lock() else { return };
        let now = progress();
        if reports.covers(Some(description), &now) {
            return;
        }
        drop(reports);
        let (reporter, description) = (self.clone(), description.to_owned());
        let write = move || {
            reporter.reports.lock().write(profile(), kind_of(&description), description, now.resource_samples, failure)
        };
        if let Err(error) = helper_thread::run("oom", WRITE_LIMIT, write) {
            helper_thread::warn_or_give_up(format!("there is no profile of this OutOfMemoryError: {error}"));
        }
    }

    /// Saves a profile that is encoded already, and that gives way to the next such. It takes as long as the disk does.
    pub fn save_before_the_kill(&self, encoded: &[u8]) -> Option<PathBuf> {
        let take_turn = || (self.turn.lock(), self.reports.lock());
        let mut held = take_turn();
        if let Some(wait) = held.1.written.and_then(|at| DYING_TIME.checked_sub(at.elapsed())) {
            drop(held);
            std::thread::sleep(wait);
            held = take_turn();
        }
        let reports = Some(&mut held.1).filter(|reports| !reports.is_closed)?;
        // The last error's profile gives up its name, so it can no longer stand for the next.
        reports.last = None;
        reports.files.save_for_now(encoded)
    }

    /// For the agent's Java thread, after each chance of a sweep. `swept_cycles` counts the collections swept so far.
    pub fn tick(
        &self,
        jvmti: Jvmti,
        swept_cycles: u64,
        live_samples: impl FnOnce() -> u64,
        profile: impl FnOnce() -> Profile,
    ) {
        let mut storm = self.storm.lock();
        if storm.is_time_to_listen(Instant::now()) {
            let _ = jvmti.set_event(Event::ResourceExhausted, true);
        }
        storm.keep_watch(swept_cycles, live_samples, profile);
    }

    /// Whether [`Self::on_exit`] will want a profile.
    pub fn may_have_missed_one(&self) -> bool {
        self.storm.try_lock_for(STORM_LOCK_WAIT).is_some_and(|storm| storm.was_deaf_lately(Instant::now()))
    }

    /// It needs a deep stack, and takes as long as the disk does.
    pub fn on_exit(&self, profile: impl FnOnce() -> Profile) {
        let last = self.storm.try_lock_for(STORM_LOCK_WAIT).and_then(|mut storm| storm.last_profile(profile));
        let mut reports = self.reports.lock();
        let progress = |profile: &Profile| Progress { stats: profile.meta.stats.clone(), resource_samples: 0 };
        if let Some(profile) = last.filter(|profile| !reports.covers(None, &progress(profile))) {
            let kind = reports.last.as_ref().map_or(Kind::Heap, |(description, _)| kind_of(description));
            reports.write(profile, kind, AFTER_A_STORM.to_owned(), 0, None);
        }
        reports.is_closed = true;
    }

    /// Makes no more reports, if none is under way or owed. Says whether that was so.
    pub fn try_close(&self) -> bool {
        let is_calm = self.storm.try_lock().is_some_and(|storm| !storm.was_deaf_lately(Instant::now()));
        is_calm && self.reports.try_lock().map(|mut reports| reports.is_closed = true).is_some()
    }

    /// Waits for a report that is under way, and makes no more.
    pub fn close(&self) {
        let _turn = self.turn.lock();
        self.reports.lock().is_closed = true;
    }
}

impl Reports {
    /// Whether there is nothing new to say of this error, or with `None` of any.
    fn covers(&self, description: Option<&str>, now: &Progress) -> bool {
        let Some((reported, then)) = self.last.as_ref().filter(|_| !self.is_closed) else { return self.is_closed };
        if let Some(kind) = description.map(kind_of).filter(|kind| kind.is_resource()) {
            let change = now.resource_samples.abs_diff(then.resource_samples);
            return kind == kind_of(reported) && change <= then.resource_samples / CHANGE_DIVISOR;
        }
        let (now, then) = (&now.stats, &then.stats);
        let change = now.samples.saturating_sub(then.samples).max(now.live_samples.abs_diff(then.live_samples));
        // A full heap gives "GC overhead limit exceeded" and "Java heap space" by turns.
        description.is_none_or(|new| new == reported || is_of_the_heap(new) && is_of_the_heap(reported))
            && change <= then.live_samples / CHANGE_DIVISOR
    }

    fn write(
        &mut self,
        mut profile: Profile,
        kind: Kind,
        description: String,
        resource_samples: u64,
        failure: Option<HeapFailure>,
    ) {
        let blamed = cause::blamed_kind(&profile, kind, os::resident_bytes);
        let view = blamed.filter(|&kind| kind != Kind::Heap).map(|kind| profile.held_view(kind));
        let advice = view.map(|view| format!(" The view {view} has the cause.")).unwrap_or_default();
        profile.meta.notes.push(format!("{} at OutOfMemoryError: {description}.{advice}", Meta::WRITTEN));
        profile.meta.ran_out = view.map(|view| view.to_string()).unwrap_or_default();
        let written = self.files.save(&profile);

        let of_large = failure.and_then(|it| cause::explain_large_allocation(&profile, &it.heap, &it.stack));
        let mut lines = of_large.unwrap_or_else(|| cause::explain(&profile, blamed));
        lines.extend(written.map(|path| format!("the profile is in {}", path.display())));
        warn(format_args!("OutOfMemoryError: {description}. {}", lines.join("\nheapmon: ")));
        self.written = Some(Instant::now());
        self.last = Some((description, Progress { stats: profile.meta.stats, resource_samples }));
    }
}

#[test]
fn the_profile_near_the_limit_neither_stands_for_an_error_nor_replaces_a_fatal_one() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("oom.json");
    let reporter = OomReporter::new(path.clone());
    let progress = || Progress { stats: Stats::default(), resource_samples: 0 };
    let fail = || reporter.report("Java heap space", progress, Profile::default, None);
    let is_of_an_error = || std::fs::read_to_string(&path).unwrap().contains("Java heap space");
    fail();
    assert!(reporter.save_before_the_kill(b"near").is_some() && !is_of_an_error());
    fail();
    assert!(is_of_an_error());
    reporter.close();
    assert!(reporter.save_before_the_kill(b"near").is_none() && is_of_an_error());
}
