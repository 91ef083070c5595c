//! Starting, retuning and stopping, and the JVM's sampler that sessions and measurements share.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use heapmon_model::options::{OptionError, Options, StackMode};
use heapmon_model::profile::Stats;

use crate::agent::Agent;
use crate::barrier::{self, warn};
use crate::jvm::{Capability, Event, Jvm, Jvmti, JvmtiError, ShutdownHook};
use crate::sampling::{self, JVM_DEFAULT_INTERVAL_BYTES, Tuning};
use crate::session::Session;
use crate::{aside, oom, output};

/// JDK 11 keeps no switch for each thread, and later JDKs set it when they make the thread's state.
const MISSES_NEW_THREADS: RangeInclusive<u32> = 12..=21;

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

/// Who needs the JVM's sampler. Its lock also puts starts, changes and stops in order.
#[derive(Default)]
pub struct Control {
    session_interval_bytes: Option<u32>,
    measurements: usize,
    holds_sampler: bool,
}

impl Control {
    /// Brings the JVM's sampler in line with its users. It is given back when there are none, for other profilers.
    fn apply(&mut self, jvmti: Jvmti) -> Result<(), JvmtiError> {
        let events = [Event::ThreadStart, Event::Allocation];
        if self.session_interval_bytes.is_none() && self.measurements == 0 {
            if std::mem::take(&mut self.holds_sampler) {
                sampling::set_reporting(false);
                events.into_iter().try_for_each(|event| jvmti.set_event(event, false))?;
                jvmti.set_sampling_interval(JVM_DEFAULT_INTERVAL_BYTES)?;
                sampling::forget_unseen_threads();
                jvmti.relinquish(Capability::Sampling)?;
            }
            return Ok(());
        }
        let was_held = self.holds_sampler;
        if !was_held {
            jvmti.add(Capability::Sampling)?;
            self.holds_sampler = true;
        }
        let tuning = Tuning::new(self.session_interval_bytes, self.measurements > 0, jvmti.feature_version());
        jvmti.set_sampling_interval(tuning.jvm_interval_bytes)?;
        tuning.publish();
        sampling::set_reporting(true);
        events.into_iter().filter(|_| !was_held).try_for_each(|event| jvmti.set_event(event, true))
    }

    /// Applies a change, or leaves all as it was. `running` is needed if that may turn the sampler on in a running JVM.
    fn change(
        &mut self,
        jvmti: Jvmti,
        running: Option<Jvm<'_>>,
        change: impl FnOnce(&mut Self),
    ) -> Result<(), ControlError> {
        let before = (self.session_interval_bytes, self.measurements);
        let may_miss = running.filter(|_| !self.holds_sampler && MISSES_NEW_THREADS.contains(&jvmti.feature_version()));
        change(self);
        let extend = |()| may_miss.map_or(Ok(()), |jvm| jvm.extend_to_new_threads(Event::Allocation));
        self.apply(jvmti).and_then(extend).map_err(|error| {
            (self.session_interval_bytes, self.measurements) = before;
            let _ = self.apply(jvmti);
            error.into()
        })
    }
}

impl Agent {
    /// Begins a session in a JVM that is running.
    pub fn start(&'static self, jvm: Jvm<'_>, options: Options) -> Result<(), ControlError> {
        let mut control = self.control.lock();
        if self.running_session().is_some() {
            return Err(ControlError::State("sampling is on already; stop it first, or change its interval".into()));
        }
        let session = self.open_session(&mut control, options, Some(jvm))?;
        self.activate(jvm, &session);
        Ok(())
    }

    /// The half of a start that needs no running JVM.
    pub fn open_session(
        &self,
        control: &mut Control,
        options: Options,
        running: Option<Jvm<'_>>,
    ) -> Result<Arc<Session>, ControlError> {
        refuse_after_failure()?;
        let options = output::anchor_paths(options).map_err(ControlError::Argument)?;
        sampling::gaps::allow(options.stacks != StackMode::Jvmti);
        control.change(self.jvmti, running, |control| control.session_interval_bytes = Some(options.interval_bytes))?;
        let session = Arc::new(Session::new(self.jvmti, options, running.is_some()));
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
        session.collections.connect();
        if let Err(error) = self.jvmti.set_event(Event::PauseEnd, true) {
            session.add_note(format!("The JVM does not report collections ({error}), so nothing is seen to die."));
        }
        if options.oom_file.is_some() {
            oom::watch(self.jvmti);
        }
        if options.collect_at_exit && self.shutdown_hook.get().is_none() {
            match sampling::muted(|| ShutdownHook::add(jvm)) {
                Ok(hook) => drop(self.shutdown_hook.set(hook)),
                Err(error) => warn(format_args!("cannot collect at exit: the JVM took no shutdown hook ({error})")),
            }
        }
        if let Some(period) = options.period {
            output::write_periodically(self, session.clone(), period);
        }
        self.worker.wake();
    }

    /// Changes what can be changed while sampling. Each item is one `key=value`.
    pub fn retune<'a>(&self, items: impl IntoIterator<Item = &'a str>) -> Result<(), ControlError> {
        let mut control = self.control.lock();
        let session =
            self.running_session().ok_or_else(|| ControlError::State("sampling is off; start it first".into()))?;
        let old = session.options();
        let new = old.with_items(items)?;
        let Options { interval_bytes, native, native_interval_bytes, .. } = new;
        if new != (Options { interval_bytes, native, native_interval_bytes, ..old }) {
            let advice = "only interval, native and native-interval can change while sampling; stop, and start again";
            return Err(ControlError::Argument(advice.into()));
        }
        control.change(self.jvmti, None, |control| control.session_interval_bytes = Some(interval_bytes))?;
        session.retune(new);
        Ok(())
    }

    /// Ends the running session, if there is one, and writes its files. Its stores stay readable.
    pub fn stop(&self, jvm: Jvm<'_>, reason: &str) {
        let mut control = self.control.lock();
        if let Some(session) = self.running_session() {
            control.session_interval_bytes = None;
            let _ = control.apply(self.jvmti);
            session.close(self, jvm, reason);
            let _ = self.jvmti.set_event(Event::PauseEnd, false);
            oom::unwatch(self.jvmti);
            if let Err(error) = aside::run("files", output::WRITE_LIMIT, move || session.files.write_last(&session)) {
                warn(format_args!("sampling has stopped, and its last profile is not written: {error}"));
            }
        }
    }

    /// Has the JVM report every allocation, until [`Self::end_measurement`].
    pub fn begin_measurement(&self, jvm: Jvm<'_>) -> Result<(), ControlError> {
        refuse_after_failure()?;
        self.control.lock().change(self.jvmti, Some(jvm), |control| control.measurements += 1)
    }

    pub fn end_measurement(&self) {
        let mut control = self.control.lock();
        control.measurements -= 1;
        let _ = control.apply(self.jvmti);
    }

    pub fn stats(&self) -> Stats {
        let Options { interval_bytes, memory_bytes, .. } = self.base_options();
        let never_started = || Stats { interval_bytes, memory_cap_bytes: memory_bytes as u64, ..Stats::default() };
        self.session.load_full().map_or_else(never_started, |session| session.stats())
    }
}

fn refuse_after_failure() -> Result<(), ControlError> {
    barrier::failure().map_or(Ok(()), |_| Err(ControlError::State(barrier::gave_up())))
}
