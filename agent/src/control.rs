//! Starting, retuning and stopping.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use heapmon_model::options::{OptionError, Options};
use heapmon_model::profile::Stats;

use crate::agent::Agent;
use crate::barrier::{self, warn};
use crate::jvm::{Event, Jvm, JvmtiError, ShutdownHook};
use crate::sampler;
use crate::session::Session;
use crate::{aside, lifecycle, memory_limit, oom, output};

#[derive(Debug, thiserror::Error)]
pub enum ControlError {
    /// What was asked for is wrong.
    #[error("{0}")]
    Argument(String),
    /// What was asked for cannot be done now.
    #[error("{0}")]
    State(String),
}

impl From<OptionError> for ControlError {
    fn from(error: OptionError) -> Self {
        Self::Argument(error.0)
    }
}

impl From<JvmtiError> for ControlError {
    fn from(error: JvmtiError) -> Self {
        Self::State(if error.is_not_available() {
            "another profiler holds the JVM's allocation sampler, and only one can; stop it first".to_owned()
        } else {
            format!("the JVM refused to sample ({error})")
        })
    }
}

impl Agent {
    /// Begins a session in a JVM that is running.
    pub fn start(&'static self, jvm: Jvm<'_>, options: Options) -> Result<(), ControlError> {
        let _in_order = self.control.lock();
        if self.running_session().is_some() {
            return Err(ControlError::State("sampling is on already; stop it first, or change its interval".into()));
        }
        let session = self.open_session(options, true)?;
        self.activate(jvm, &session);
        Ok(())
    }

    /// The half of a start that needs no running JVM.
    pub fn open_session(&self, options: Options, late_start: bool) -> Result<Arc<Session>, ControlError> {
        refuse_after_failure()?;
        let options =
            output::anchor_paths(options).map_err(ControlError::Argument)?.within_memory_limit(memory_limit::bytes());
        let session = Arc::new(Session::new(self.jvmti, options, late_start));
        self.sampler.serve(None, session.demand())?;
        self.set_session(&session);
        Ok(session)
    }

    /// The other half. What fails here costs a feature, and sampling goes on.
    pub fn activate(&'static self, jvm: Jvm<'_>, session: &Arc<Session>) {
        // A Java agent, or the command, can start a session before this agent hears that the JVM is running.
        if session.activated.swap(true, SeqCst) {
            return;
        }
        let options = session.options();
        lifecycle::watch_for_silent_exit();
        session.gc.connect();
        if let Err(error) = self.jvmti.set_event(Event::GarbageCollectionFinish, true) {
            session.add_note(format!("The JVM does not report collections ({error}), so nothing is seen to die."));
        }
        if options.oom_file.is_some() {
            oom::watch(self.jvmti, lifecycle::on_out_of_memory_announced);
        }
        if options.collect_at_exit && self.shutdown_hook.get().is_none() {
            match sampler::muted(|| ShutdownHook::add(jvm)) {
                Ok(hook) => drop(self.shutdown_hook.set(hook)),
                Err(error) => warn(format_args!("cannot collect at exit: the JVM took no shutdown hook ({error})")),
            }
        }
        if let Some(period) = options.period {
            let profiled = session.clone();
            session.files.write_periodically(period, move || self.fresh_profile(&profiled, false));
        }
        match self.sampler.serve(Some(jvm), session.demand()) {
            Ok(()) => session.note_sampler(&self.sampler),
            Err(error) => session.add_note(format!("Nothing is sampled: {}.", ControlError::from(error))),
        }
        self.worker.wake();
    }

    /// Changes what can be changed while sampling. Each item is one `key=value`.
    pub fn retune<'a>(&self, items: impl IntoIterator<Item = &'a str>) -> Result<(), ControlError> {
        let _in_order = self.control.lock();
        let session =
            self.running_session().ok_or_else(|| ControlError::State("sampling is off; start it first".into()))?;
        let old = session.options();
        let new = old.with_items(items)?;
        let Options { interval_bytes, native, native_interval_bytes, .. } = new;
        if new != (Options { interval_bytes, native, native_interval_bytes, ..old }) {
            let advice = "only interval, native and native-interval can change while sampling; stop, and start again";
            return Err(ControlError::Argument(advice.into()));
        }
        self.sampler.set_interval(interval_bytes)?;
        session.retune(new);
        session.note_sampler(&self.sampler);
        Ok(())
    }

    /// Ends the running session, if there is one, and writes its files. Its stores stay readable.
    pub fn stop(&self, jvm: Jvm<'_>, reason: &str) {
        let _in_order = self.control.lock();
        if let Some(session) = self.running_session() {
            self.sampler.end_session();
            session.close(self, jvm, reason);
            let _ = self.jvmti.set_event(Event::GarbageCollectionFinish, false);
            oom::unwatch(self.jvmti);
            if let Err(error) =
                aside::run("files", output::WRITE_LIMIT, move || session.files.write_last(|| session.profile()))
            {
                warn(format_args!("sampling has stopped, and its last profile is not written: {error}"));
            }
        }
    }

    pub fn stats(&self) -> Stats {
        let never_started = || {
            let Options { interval_bytes, memory_bytes, .. } =
                self.base_options().within_memory_limit(memory_limit::bytes());
            Stats { interval_bytes, memory_cap_bytes: memory_bytes as u64, ..Stats::default() }
        };
        self.session.load_full().map_or_else(never_started, |session| session.stats())
    }
}

pub fn refuse_after_failure() -> Result<(), ControlError> {
    barrier::failure().map_or(Ok(()), |_| Err(ControlError::State(barrier::gave_up())))
}
