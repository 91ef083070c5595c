//! Joins the native memory tracker to a session.

mod host;
mod ledger;
mod parts;
mod resumed;

use std::sync::Arc;
use std::time::{Duration, Instant};

use heapmon_model::options::{NativeLevel, Options};
use heapmon_model::profile::{Extent, FrameId, NativeLosses, Profile};
use heapmon_native::{Settings, Tracker};
use heapmon_process::OwnRss;
use parking_lot::Mutex;

pub use host::JvmHost;
pub use ledger::{jvm_figures, outline};

const CLEANER_STEP: Duration = Duration::from_millis(200);
const CLEANER_LIMIT: Duration = Duration::from_secs(2);
const NO_PROC: &str = "The ledger and the Java heap are missing: the JVM cannot read /proc/self/smaps.";

/// Every session has one, whatever its level. Any thread may call it, attached to the JVM or not.
///
/// `agent_bytes` is always what all of heapmon holds, for the breakdown of the RSS.
pub struct NativeTracking {
    host: JvmHost,
    cap_bytes: usize,
    /// Hooks never take this lock, and its holder never calls into the JVM.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// What was last asked for. `None` is off.
    settings: Option<Settings>,
    /// The one that runs, or else the last one.
    tracker: Option<Tracker>,
    is_from_the_start: bool,
}

impl NativeTracking {
    /// Under `-agentpath` this runs before the JVM has mapped its heap.
    pub fn start(options: &Options, host: JvmHost, cap_bytes: usize, late_start: bool) -> Self {
        let tracking = Self { host, cap_bytes, state: Mutex::default() };
        tracking.retune(options, 0);
        tracking.state.lock().is_from_the_start = !late_start;
        tracking
    }

    /// Called at every change of options, also one that leaves the native ones as they were.
    pub fn retune(&self, options: &Options, agent_bytes: u64) {
        let settings = (options.native != NativeLevel::Off).then_some(Settings {
            detail: options.native == NativeLevel::Detail,
            interval_bytes: options.native_interval_bytes,
        });
        let mut state = self.state.lock();
        if std::mem::replace(&mut state.settings, settings) == settings {
            return;
        }
        match (state.tracker.as_mut().filter(|tracker| tracker.is_running()), settings) {
            (Some(tracker), Some(settings)) => tracker.retune(settings),
            (Some(tracker), None) => tracker.stop("it was turned off with native=off", agent_bytes),
            (None, Some(settings)) => {
                // The last one's tables go first, so that the two never add up to more than the cap.
                state.tracker = None;
                state.is_from_the_start = false;
                let host = JvmHost { rss: Arc::new(OwnRss::from_now()), ..self.host.clone() };
                state.tracker = Some(Tracker::start(Box::new(host), settings, self.cap_bytes));
            }
            (None, None) => {}
        }
    }

    /// It is skipped while a report is being made, since the worker has sweeps to see to.
    pub fn tick(&self) {
        if let Some(tracker) = self.state.try_lock().as_mut().and_then(|state| state.tracker.as_mut()) {
            tracker.tick();
        }
    }

    /// It does not wait.
    pub fn has_never_run(&self) -> bool {
        self.state.try_lock().is_some_and(|state| state.tracker.is_none())
    }

    /// The ids that the tracker's sites hold. `None` while a report is being made.
    pub fn java_frames(&self) -> Option<Vec<FrameId>> {
        Some(self.state.try_lock()?.tracker.as_ref().map(Tracker::java_frames).unwrap_or_default())
    }

    /// Also called at an OutOfMemoryError, while the failing thread waits inside the JVM.
    pub fn add_to(&self, profile: &mut Profile, extent: Extent) {
        let State { tracker: Some(tracker), is_from_the_start, .. } = &mut *self.state.lock() else { return };
        tracker.add_to(profile, extent);
        ledger::complete(profile);
        if let Some(report) = &mut profile.meta.native {
            report.late_start = !*is_from_the_start;
            let reason = self.host.stacks.why_not_walking().filter(|_| report.detail);
            report.notes.extend(reason.map(|reason| format!("Native sites have no Java frames: {reason}.")));
            report.notes.extend((report.now.millis > 0 && report.now.ledger.is_none()).then(|| NO_PROC.to_owned()));
        }
    }

    pub fn set_baseline(&self, agent_bytes: u64) -> Result<(), String> {
        let outcome = self.with_tracker(|tracker| tracker.is_running().then(|| tracker.set_baseline(agent_bytes)));
        outcome.flatten().ok_or_else(|| "native memory tracking is off; turn it on with native=detail".to_owned())
    }

    pub fn stop(&self, reason: &str, agent_bytes: impl FnOnce() -> u64) {
        if self.with_tracker(|tracker| tracker.is_running()) == Some(true) {
            let agent_bytes = agent_bytes();
            self.with_tracker(|tracker| tracker.stop(reason, agent_bytes));
        }
    }

    /// Waits for as long as native memory shrinks. After a collection, other threads free what dead objects held.
    pub fn await_cleaners(&self) {
        let live_bytes = || self.with_tracker(|tracker| tracker.is_running().then(|| tracker.live_bytes())).flatten();
        let deadline = Instant::now() + CLEANER_LIMIT;
        while let Some(before) = live_bytes() {
            std::thread::sleep(CLEANER_STEP);
            if live_bytes() >= Some(before) || Instant::now() > deadline {
                return;
            }
        }
    }

    pub fn losses(&self) -> Option<NativeLosses> {
        self.with_tracker(|tracker| tracker.losses())
    }

    pub fn memory_bytes(&self) -> usize {
        self.with_tracker(|tracker| tracker.memory_bytes()).unwrap_or(0)
    }

    fn with_tracker<T>(&self, work: impl FnOnce(&mut Tracker) -> T) -> Option<T> {
        self.state.lock().tracker.as_mut().map(work)
    }
}
