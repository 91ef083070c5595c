//! The controller's parts, and what can be asked of it at any time.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::sync::{self, Arc, OnceLock, PoisonError};
use std::time::Instant;

use arc_swap::ArcSwapOption;
use heapmon_model::channel::{COLLECTION_LIMIT, SWEEP_LIMIT};
use heapmon_model::options::Options;
use heapmon_model::profile::{Profile, Stats};
use heapmon_sampling::stores::Deliveries;
use parking_lot::Mutex;

use super::collection::collected_profile;
use super::error::ControlError;
use super::run::Run;
use crate::jvm::{Allocation, InPause, Jvmti, Natives, ShutdownHook, ShutdownState, ThreadFacts, ThreadFields};
use crate::resources::Resources;
use crate::sampler::{Pick, Sampler};
use crate::session::Session;
use crate::support::{failure, memory_limit};
use crate::worker::Worker;
use crate::{measure, oom};

pub struct Controller {
    pub jvmti: Jvmti,
    /// What `-agentpath` gave. Every start begins from these.
    pub load_options: OnceLock<Options>,
    pub sampler: Sampler,
    pub worker: Worker,
    /// Subscriptions outlast a session.
    pub deliveries: Arc<Deliveries>,
    /// The one that is running, or else the last. Any thread may take this lock in any state, also in a pause.
    run: sync::Mutex<Option<Arc<Run>>>,
    /// The same with no lock, for samples. A thread's first use of `ArcSwap` or `parking_lot` aborts if `malloc` fails, and
    /// waits for the dynamic loader's lock, which a thread that is loading a library may hold until a pause ends.
    run_for_samples: ArcSwapOption<Run>,
    /// Puts starts, changes and stops in order.
    pub(super) in_order: Mutex<()>,
    /// Set once the JVM is running.
    pub thread_fields: OnceLock<ThreadFields>,
    pub thread_facts: OnceLock<Result<ThreadFacts, String>>,
    pub(super) shutdown_hook: OnceLock<ShutdownHook>,
    pub(super) shutdown_state: OnceLock<Option<ShutdownState>>,
    pub(super) on_error_announced: oom::Listener,
    pub(super) natives: Natives,
    pub(super) has_ended: AtomicBool,
}

impl Controller {
    pub fn new(jvmti: Jvmti, on_error_announced: oom::Listener, natives: Natives) -> Self {
        Self {
            jvmti,
            load_options: OnceLock::new(),
            sampler: Sampler::new(jvmti),
            worker: Worker::default(),
            deliveries: Arc::default(),
            run: sync::Mutex::default(),
            run_for_samples: ArcSwapOption::empty(),
            in_order: Mutex::default(),
            thread_fields: OnceLock::new(),
            thread_facts: OnceLock::new(),
            shutdown_hook: OnceLock::new(),
            shutdown_state: OnceLock::new(),
            on_error_announced,
            natives,
            has_ended: AtomicBool::new(false),
        }
    }

    pub fn base_options(&self) -> Options {
        self.load_options.get().cloned().map(|options| Options { paused: false, ..options }).unwrap_or_default()
    }

    /// The running session, or else the last one.
    pub fn session(&self) -> Result<Arc<Session>, ControlError> {
        let session = self.last_run().map(|run| run.session.clone());
        session.ok_or_else(|| ControlError::State("sampling has not been started; start it first".into()))
    }

    pub fn running_session(&self) -> Option<Arc<Session>> {
        self.running().map(|run| run.session.clone())
    }

    pub(super) fn running(&self) -> Option<Arc<Run>> {
        self.last_run().filter(|run| run.session.is_running())
    }

    pub(super) fn last_run(&self) -> Option<Arc<Run>> {
        self.run.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn replace_run(&self, run: Arc<Run>) {
        // Dropped last, so that no pause waits while it is freed.
        let _old = self.run_for_samples.swap(Some(run.clone()));
        *self.run.lock().unwrap_or_else(PoisonError::into_inner) = Some(run);
    }

    pub fn stats(&self) -> Stats {
        let never_started = |_| {
            let Options { interval_bytes, memory_bytes, .. } =
                self.base_options().within_memory_limit(memory_limit::bytes());
            Stats { interval_bytes, memory_cap_bytes: memory_bytes as u64, ..Stats::default() }
        };
        self.session().map_or_else(never_started, |session| session.stats())
    }

    /// A profile that is up to date, for a thread that is not attached to the JVM. If the JVM is stuck, a note says so.
    pub fn fresh_profile(&self, session: &Arc<Session>, collect: bool) -> Profile {
        let stale = |why| format!("This is as of the last sweep before it was asked for: {why}.");
        let (swept, deadline) = (session.clone(), Instant::now() + COLLECTION_LIMIT);
        let collect_once = || {
            let (session, limit) = (session.clone(), deadline.saturating_duration_since(Instant::now()));
            self.worker.run(limit, move |jvm| session.collect(jvm)).map_err(stale)?
        };
        let note = match (session.is_running(), collect) {
            (false, false) => None,
            (false, true) => Some(stale("sampling has stopped".to_owned())),
            (true, false) => self.worker.run(SWEEP_LIMIT, move |jvm| swept.refresh(jvm)).err().map(stale),
            (true, true) => match collected_profile(session, collect_once) {
                Ok(profile) => return profile,
                Err(note) => Some(note),
            },
        };
        let mut profile = session.profile();
        profile.meta.notes.extend(note);
        profile
    }

    /// Records an allocation that the sampler has picked.
    #[inline(always)]
    pub fn take(&self, allocation: &Allocation<'_>, pick: Pick) {
        if failure::reason().is_some() {
            return;
        }
        if pick.measured {
            measure::count(allocation);
        } else if measure::is_watching()
            && let Some((weight, &thread_fields)) = pick.weight.zip(self.thread_fields.get())
        {
            measure::count_elsewhere(allocation, weight, thread_fields);
        }
        if let Some(weight) = pick.weight
            && let Some(&thread_fields) = self.thread_fields.get()
            && let Some(run) = self.run_for_samples.load().as_ref().filter(|run| run.session.is_running())
        {
            run.session.heap.record(allocation, weight, thread_fields);
            if run.session.interval.count_sample() {
                self.worker.wake();
            }
        }
    }

    /// Does nothing unless a session is running.
    pub fn with_resources(&self, work: impl FnOnce(&Resources)) {
        if let Some(run) = self.last_run().filter(|run| is_recording(&run.session)) {
            work(&run.session.resources);
        }
    }

    /// The same for what a program may do millions of times a second: with no lock, once a `malloc` has just succeeded on
    /// this thread.
    #[inline]
    pub fn with_resources_quickly(&self, has_allocated: bool, work: impl FnOnce(&Resources)) {
        thread_local!(static IS_SET_UP: Cell<bool> = const { Cell::new(false) });
        IS_SET_UP.set(IS_SET_UP.get() || has_allocated);
        if !IS_SET_UP.get() {
            self.with_resources(work);
        } else if let Some(run) = self.run_for_samples.load().as_ref().filter(|run| is_recording(&run.session)) {
            work(&run.session.resources);
        }
    }

    pub fn on_pause_end(&self, pause: InPause<'_>) {
        if let Some(run) = &*self.run.lock().unwrap_or_else(PoisonError::into_inner) {
            run.session.heap.gc.on_pause_end(pause);
        }
        self.worker.wake();
    }
}

#[inline]
fn is_recording(session: &Session) -> bool {
    session.is_running() && failure::reason().is_none()
}
