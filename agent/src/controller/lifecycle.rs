//! Starting, retuning and stopping.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use heapmon_model::options::Options;

use super::error::ControlError;
use super::run::Run;
use super::state::Controller;
use crate::jvm::{Event, Jvm, ShutdownHook, ShutdownState, ThreadFacts, ThreadFields, run_agent_thread};
use crate::session::{Session, Upkeep};
use crate::support::console::warn;
use crate::support::panic_guard::guard;
use crate::support::{failure, helper_thread, memory_limit};
use crate::{oom, output, sampler};

/// A JVM's start keeps the processors busy, and is too short to leak in. What can wait does, for so long.
const START_UP_MILLIS: u64 = 150;

impl Controller {
    /// Sets up what needs a running JVM, unless that has been done.
    pub fn go_live(&'static self, jvm: Jvm<'_>) -> Result<(), String> {
        if self.thread_fields.get().is_some() {
            return Ok(());
        }
        let _in_order = self.in_order.lock();
        if self.thread_fields.get().is_none() {
            jvm.look_up_error_classes()?;
            let fields =
                ThreadFields::find(jvm).map_err(|error| format!("this JVM's Thread class is not known ({error})"))?;
            let work = |jvm: Jvm<'_>| {
                let mut upkeep = Upkeep::default();
                sampler::set_muted(true);
                self.worker.serve(jvm, || self.routine(jvm, &mut upkeep));
            };
            run_agent_thread(jvm, work).map_err(|error| format!("cannot start the agent's thread ({error})"))?;
            if self.load_options.get().is_some_and(|options| !options.plain_sampler) {
                self.natives.prepare(jvm);
            }
            self.thread_facts.get_or_init(|| ThreadFacts::find(jvm, fields));
            self.thread_fields.get_or_init(|| fields);
        }
        Ok(())
    }

    /// Begins a session in a JVM that is running.
    pub fn start(&'static self, jvm: Jvm<'_>, options: Options) -> Result<(), ControlError> {
        let _in_order = self.in_order.lock();
        if self.running().is_some() {
            return Err(ControlError::State("sampling is on already; stop it first, or change its interval".into()));
        }
        self.open_session(options, true)?;
        self.activate(jvm);
        Ok(())
    }

    /// The half of a start that needs no running JVM.
    pub fn open_session(&self, options: Options, late_start: bool) -> Result<(), ControlError> {
        ControlError::unless_failed()?;
        let options =
            output::anchor_paths(options).map_err(ControlError::Argument)?.within_memory_limit(memory_limit::bytes());
        // Before the session, whose native tracker patches the process as it is made.
        self.sampler.reserve()?;
        let run = Run::new(Session::new(self.jvmti, options, late_start, self.deliveries.clone()));
        self.replace_run(Arc::new(run));
        Ok(())
    }

    /// The other half. What fails here costs a feature, and the session goes on.
    pub fn activate(&'static self, jvm: Jvm<'_>) {
        // A Java agent, or the command, can start a session before this agent hears that the JVM is running.
        let Some(run) = self.running().filter(|run| !run.is_activated.swap(true, SeqCst)) else { return };
        let (session, options) = (&run.session, run.session.options());
        sampler::muted(|| session.heap.gc.connect(jvm));
        if let Err(error) = self.jvmti.set_event(Event::GarbageCollectionFinish, true) {
            session.add_note(format!("The JVM does not report collections ({error}), so nothing is seen to die."));
        }
        if options.oom_file.is_some() {
            self.shutdown_state.get_or_init(|| sampler::muted(|| ShutdownState::find(jvm)));
            oom::watch(self.jvmti, self.on_error_announced);
        }
        if options.collect_at_exit && self.shutdown_hook.get().is_none() {
            match sampler::muted(|| ShutdownHook::add(jvm)) {
                Ok(hook) => drop(self.shutdown_hook.set(hook)),
                Err(error) => warn(format_args!("cannot collect at exit: the JVM took no shutdown hook ({error})")),
            }
        }
        if let Some(period) = options.period {
            let session = session.clone();
            run.files.write_periodically(period, move || self.fresh_profile(&session, false));
        }
        if let Err(error) = self.sampler.serve(jvm, session.demand()) {
            session.add_note(format!("Nothing is sampled: {}.", ControlError::from(error)));
        }
        if let Some(facts) = self.thread_facts.get() {
            let bind = || match options.plain_sampler {
                true => Err("sampler=jvmti was given".to_owned()),
                false => self.natives.bind(jvm, options.oom_file.is_some()),
            };
            sampler::muted(|| session.resources.connect(jvm, facts.clone(), bind, session.is_late()));
        }
        self.worker.wake();
    }

    /// Changes what can be changed while sampling. Each item is one `key=value`.
    pub fn retune<'a>(&self, items: impl IntoIterator<Item = &'a str>) -> Result<(), ControlError> {
        let _in_order = self.in_order.lock();
        let session =
            self.running_session().ok_or_else(|| ControlError::State("sampling is off; start it first".into()))?;
        let old = session.options();
        let new = old.with_items(items)?;
        let Options { interval_bytes, interval_is_given, native, native_interval_bytes, .. } = new;
        if new != (Options { interval_bytes, interval_is_given, native, native_interval_bytes, ..old }) {
            let advice = "only interval, native and native-interval can change while sampling; stop, and start again";
            return Err(ControlError::Argument(advice.into()));
        }
        if interval_is_given {
            self.sampler.set_interval(interval_bytes)?;
        }
        session.retune(new);
        Ok(())
    }

    /// Ends the running session, if there is one, and writes its files. Its stores stay readable.
    pub fn stop(&self, jvm: Jvm<'_>, reason: &str) {
        let _in_order = self.in_order.lock();
        let Some(run) = self.running() else { return };
        run.session.close_resources(jvm, &self.natives);
        self.sampler.end_session();
        run.session.close_classes(jvm);
        run.session.heap.close(jvm);
        run.session.finish(reason);
        let _ = self.jvmti.set_event(Event::GarbageCollectionFinish, false);
        oom::unwatch(self.jvmti);
        if let Err(error) = helper_thread::run("files", output::WRITE_LIMIT, move || run.write_last()) {
            warn(format_args!("sampling has stopped, and its last profile is not written: {error}"));
        }
    }

    fn routine(&self, jvm: Jvm<'_>, upkeep: &mut Upkeep) -> Option<Instant> {
        if let Some(reason) = failure::reason() {
            guard("stop", || self.stop(jvm, reason));
        }
        let run = self.running()?;
        guard("upkeep", || {
            // Whoever has the lock may be setting an interval, or stopping.
            if let Some(_in_order) = self.in_order.try_lock().filter(|_| run.session.is_running())
                && let Some(interval_bytes) = upkeep.review_interval(&run.session)
            {
                let _ = self.sampler.set_interval(interval_bytes);
            }
            let next_due = upkeep.run(&run.session, jvm);
            if let Some(reporter) = &run.oom {
                let live_samples = || run.session.heap.stores.live_samples();
                reporter.tick(self.jvmti, run.session.heap.swept_cycles(), live_samples, || run.session.profile());
                if run.session.millis() >= START_UP_MILLIS || run.session.is_late() {
                    oom::stand_by();
                    run.limit.tick(&run.session, reporter);
                }
            }
            next_due
        })
    }
}
