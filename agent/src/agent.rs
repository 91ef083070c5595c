//! What there is one of in a process. It is never freed, since callbacks can arrive even after the JVM's death.

use std::sync::{self, Arc, OnceLock, PoisonError};

use arc_swap::ArcSwapOption;
use heapmon_model::options::Options;
use heapmon_sampling::stores::Deliveries;
use parking_lot::Mutex;

use crate::control::ControlError;
use crate::jvm::{Capability, Event, Jvm, Jvmti, ShutdownHook, ThreadFields, run_agent_thread};
use crate::lifecycle::Events;
use crate::sampler::Sampler;
use crate::session::Session;
use crate::worker::Worker;
use crate::{barrier, channel};

static AGENT: OnceLock<Agent> = OnceLock::new();
/// Keeps two threads from setting the agent up at once.
static SETTING_UP: Mutex<()> = Mutex::new(());

pub struct Agent {
    pub jvmti: Jvmti,
    /// What `-agentpath` gave. Every start begins from these.
    pub load_options: OnceLock<Options>,
    /// The running session, or else the last one.
    pub session: ArcSwapOption<Session>,
    /// The same, for a collector's pause. A thread's first use of `ArcSwap` or `parking_lot` waits for the dynamic loader's
    /// lock, and a thread that is loading a library may hold that until the pause ends.
    session_for_pauses: sync::Mutex<Option<Arc<Session>>>,
    /// Puts starts, changes and stops in order.
    pub control: Mutex<()>,
    pub sampler: Sampler,
    pub worker: Worker,
    pub deliveries: Deliveries,
    /// Set once the JVM is running.
    pub thread_fields: OnceLock<ThreadFields>,
    pub shutdown_hook: OnceLock<ShutdownHook>,
}

impl Agent {
    #[inline]
    pub fn get() -> Option<&'static Self> {
        AGENT.get()
    }

    /// Sets up all that needs no running JVM, unless that has been done.
    pub fn install(create_environment: impl FnOnce() -> Option<Jvmti>) -> Result<&'static Self, String> {
        let _setting_up = SETTING_UP.lock();
        if let Some(agent) = Self::get() {
            return Ok(agent);
        }
        barrier::install_panic_hook();
        if channel::is_served_by_another_copy() {
            return Err("another copy of heapmon is loaded in this JVM, and stays in charge".to_owned());
        }
        let jvmti =
            create_environment().ok_or("this JVM cannot sample allocations; heapmon needs HotSpot 11 or later")?;
        [Capability::SourceFiles, Capability::LineNumbers, Capability::CollectionEvents]
            .into_iter()
            .try_for_each(|capability| jvmti.add(capability))
            .and_then(|()| jvmti.install_callbacks::<Events>())
            .map_err(|error| format!("this JVM lacks a JVMTI feature that heapmon needs ({error})"))?;
        let agent = AGENT.get_or_init(|| Self {
            jvmti,
            load_options: OnceLock::new(),
            session: ArcSwapOption::empty(),
            session_for_pauses: sync::Mutex::default(),
            control: Mutex::default(),
            sampler: Sampler::new(jvmti),
            worker: Worker::default(),
            deliveries: Deliveries::default(),
            thread_fields: OnceLock::new(),
            shutdown_hook: OnceLock::new(),
        });
        jvmti.set_event(Event::VmDeath, true).map_err(|error| format!("the JVM is shutting down ({error})"))?;
        channel::open(agent);
        Ok(agent)
    }

    /// Sets up the rest, unless that has been done.
    pub fn go_live(&self, jvm: Jvm<'_>) -> Result<(), String> {
        let _setting_up = SETTING_UP.lock();
        if self.thread_fields.get().is_none() {
            let fields =
                jvm.thread_fields().map_err(|error| format!("this JVM's Thread class is not known ({error})"))?;
            run_agent_thread(jvm).map_err(|error| format!("cannot start the agent's thread ({error})"))?;
            self.thread_fields.get_or_init(|| fields);
        }
        Ok(())
    }

    pub fn base_options(&self) -> Options {
        self.load_options.get().cloned().map(|options| Options { paused: false, ..options }).unwrap_or_default()
    }

    /// The running session, or else the last one.
    pub fn session_so_far(&self) -> Result<Arc<Session>, ControlError> {
        self.session
            .load_full()
            .ok_or_else(|| ControlError::State("sampling has not been started; start it first".into()))
    }

    pub fn set_session(&self, session: &Arc<Session>) {
        // Dropped last, so that no pause waits while it is freed.
        let _old = self.session.swap(Some(session.clone()));
        *self.session_for_pauses.lock().unwrap_or_else(PoisonError::into_inner) = Some(session.clone());
    }

    pub fn session_in_pause(&self, work: impl FnOnce(&Session)) {
        self.session_for_pauses.lock().unwrap_or_else(PoisonError::into_inner).as_deref().map(work);
    }

    /// The session, while it samples.
    pub fn running_session(&self) -> Option<Arc<Session>> {
        self.session.load_full().filter(|session| session.is_running())
    }
}
