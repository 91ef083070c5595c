//! OutOfMemoryErrors, and the JVM's end.
//!
//! The calling thread only ever waits, and never for long: other threads may be stuck for good in a collector that has
//! stopped, and a disk may hang.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use heapmon_model::profile::{JVM_EXITED, Kind};

use super::collection::collected_profile;
use super::run::Run;
use super::state::Controller;
use crate::jvm::{Jvm, Local};
use crate::oom::{HeapFailure, OomReporter, Progress};
use crate::session::Session;
use crate::support::console::warn;
use crate::support::{allocator, failure, helper_thread};
use crate::{native, oom, output};

const EXIT_SWEEP_WAIT: Duration = Duration::from_secs(5);

impl Controller {
    /// Without a `jvm` this thread is inside the JVM and cannot call it, and those that do may be held at a safepoint.
    pub fn report_error(&self, jvm: Option<Jvm<'_>>, description: &str) {
        if self.is_halting(jvm) {
            // The JVM would log a line for each further one.
            jvm.inspect(|jvm| oom::unwatch(jvm.jvmti));
            return;
        }
        // A thread that waits for native memory may hold the stores, and this one must not wait for ever.
        let Some(run) = self.running().filter(|_| !allocator::malloc_has_failed()) else { return };
        let (Some(reporter), session) = (&run.oom, run.session.clone()) else { return };
        if let Some(jvm) = jvm {
            reporter.count_error(jvm.jvmti);
        }
        report(reporter, session, jvm, description);
    }

    /// The collector may then have stopped, so a daemon thread can fail for garbage alone.
    fn is_halting(&self, jvm: Option<Jvm<'_>>) -> bool {
        let state = self.shutdown_state.get().and_then(Option::as_ref);
        self.has_ended.load(SeqCst) || state.zip(jvm).is_some_and(|(state, jvm)| state.are_hooks_over(jvm))
    }

    /// For an OutOfMemoryError that is being constructed on this thread. The JVM announces none that Java code throws.
    pub fn report_thrown_error(&self, jvm: Jvm<'_>) {
        let Some(run) = self.running().filter(|_| failure::reason().is_none()) else { return };
        let (Some(reporter), recorder) = (&run.oom, &run.session.resources.recorder) else { return };
        if let Some(description) = oom::describe_thrown(recorder.functions(&recorder.stack(jvm)))
            && reporter.admits_thrown_error()
        {
            report(reporter, run.session.clone(), Some(jvm), description);
        }
    }

    /// The start of the agent's shutdown hook is the last moment at which every collector can still collect.
    pub fn collect_if_shutdown_hook(&self, jvm: Jvm<'_>, thread: Local<'_>) {
        if self.shutdown_hook.get().is_some_and(|hook| hook.is(jvm, thread))
            && let Some(run) = self.running().filter(|run| run.session.options().collect_at_exit)
        {
            if let Err(note) = collected_profile(&run.session, || run.session.collect(jvm)) {
                run.session.add_note(note);
            }
            run.has_collected_for_exit.store(true, Relaxed);
        }
    }

    pub fn end_with_jvm(&self) {
        if self.has_ended.swap(true, SeqCst) {
            return;
        }
        self.sampler.halt();
        match self.running() {
            Some(run) => self.sweep_for_exit(&run),
            None if self.session().is_err() && !self.base_options().files.is_empty() => {
                warn("no file is written, since sampling never started");
            }
            None => {}
        }
        // The JVM would wait 300 ms for any of its threads that are parked in native code.
        self.worker.end();
        self.deliveries.end();
        // Most JVMs have nothing to write, and need not wait for a thread.
        if failure::reason().is_none()
            && self.last_run().is_none_or(|run| run.try_end(JVM_EXITED))
            && output::try_close()
        {
            return;
        }
        self.write_last_files(|run| {
            if let Some(reporter) = run.oom.as_ref().filter(|_| run.session.is_running()) {
                reporter.on_exit(|| run.session.profile());
            }
            run.session.finish(failure::reason().unwrap_or(JVM_EXITED));
        });
    }

    /// For a JVM that ends of an OutOfMemoryError, on this thread.
    pub fn end_at_once(&self) {
        self.has_ended.store(true, SeqCst);
        self.write_last_files(|run| run.oom.iter().for_each(|reporter| reporter.close()));
    }

    fn sweep_for_exit(&self, run: &Run) {
        let (options, session) = (run.session.options(), run.session.clone());
        if options.files.is_empty() && !run.oom.as_ref().is_some_and(|reporter| reporter.may_have_missed_one()) {
            return;
        }
        if options.collect_at_exit && !run.has_collected_for_exit.load(Relaxed) {
            session
                .add_note("There was no collection at exit: the JVM halted without running its shutdown hooks.".into());
        }
        let sweep = move |jvm: Jvm<'_>| {
            session.sweep(jvm);
            // Not the leak detectors: that allocates, and the collector may have stopped.
            session.classes.look_up(jvm);
        };
        if let Err(why) = self.worker.run(EXIT_SWEEP_WAIT, sweep) {
            run.session.add_note(format!("This is as of the last sweep before the exit: {why}."));
        }
    }

    fn write_last_files(&self, first: fn(&Run)) {
        let run = self.last_run();
        let write = move || {
            if let Some(run) = run {
                first(&run);
                run.write_last();
            }
            output::close();
        };
        if let Err(error) = helper_thread::run("exit", output::WRITE_LIMIT, write) {
            helper_thread::warn_or_give_up(format!("the JVM exits without its last profile: {error}"));
        }
    }
}

fn report(reporter: &Arc<OomReporter>, session: Arc<Session>, jvm: Option<Jvm<'_>>, description: &str) {
    let kind = oom::kind_of(description);
    if oom::is_of_the_heap(description) {
        session.heap.gc.on_heap_exhausted();
    } else if kind == Kind::Threads {
        session.resources.threads.on_start_over(true);
    }
    if let Some(jvm) = jvm {
        session.heap.sweep_unless_stuck(jvm);
        session.resources.sweep(jvm, &session.heap.gc);
    } else {
        session.heap.sweep_without_jvm();
        session.resources.sweep_without_jvm();
    }
    let profiled = session.clone();
    // Not the session's whole stats: the native tracker's lock may be held by a thread that waits for this one.
    let progress =
        || Progress { stats: session.heap.stores.stats(), resource_samples: session.resources.samples(kind) };
    let failure = oom::is_of_the_heap(description).then(|| {
        let recorder = &session.resources.recorder;
        let stack = jvm.map(|jvm| recorder.stack(jvm)).unwrap_or_default();
        HeapFailure { heap: native::jvm_figures(), stack: stack.iter().map(|&id| recorder.symbols.frame(id)).collect() }
    });
    reporter.report(description, progress, move || profiled.profile(), failure);
}
