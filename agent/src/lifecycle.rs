//! What the agent does as it is loaded, and as the JVM starts, collects and dies.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use heapmon_model::options::Options;

use crate::agent::Agent;
use crate::barrier::{guard, warn};
use crate::gc::Handle;
use crate::jvm::{Allocation, Event, EventHandler, InPause, Jvm, Jvmti, Local};
use crate::oom::{self, OomReporter};
use crate::session::Session;
use crate::{aside, channel, output, sampler, sampling};

static HAS_ENDED: AtomicBool = AtomicBool::new(false);

/// Only a mistake in the options is an error, and stops the JVM. For all else the program runs on, unsampled.
pub fn on_load(text: &str, create_environment: impl FnOnce() -> Option<Jvmti>) -> Result<(), String> {
    let options = output::anchor_paths(Options::parse(text).map_err(|error| error.0)?)?;
    if let Err(error) = load(options, create_environment) {
        warn(error);
    }
    Ok(())
}

fn load(options: Options, create_environment: impl FnOnce() -> Option<Jvmti>) -> Result<(), String> {
    let agent = Agent::install(create_environment).map_err(|error| format!("{error}; these options are not used"))?;
    agent
        .load_options
        .set(options.clone())
        .map_err(|_| "the agent is given twice; the first one's options are used")?;
    agent.jvmti.set_event(Event::VmInit, true).map_err(|error| error.to_string())?;
    if !options.paused {
        let opened = agent.open_session(options, false);
        opened.map_err(|error| format!("not sampling: {error}"))?;
    }
    Ok(())
}

pub fn on_attach<'call>(
    text: &str,
    join: impl FnOnce() -> Result<(&'static Agent, Jvm<'call>), String>,
) -> Result<(), String> {
    let base = Agent::get().map(Agent::base_options).unwrap_or_default();
    let options = base.with_text(text).map_err(|error| error.0)?;
    let (agent, jvm) = join()?;
    channel::open(agent);
    if options.paused { Ok(()) } else { agent.start(jvm, options).map_err(|error| error.to_string()) }
}

pub struct Events;

impl EventHandler for Events {
    fn on_vm_init(jvm: Jvm<'_>) {
        let Some(agent) = Agent::get() else { return };
        if let Err(error) = sampler::muted(|| agent.go_live(jvm)) {
            warn(format_args!("not sampling: {error}"));
            agent.stop(jvm, &error);
        } else if let Some(session) = agent.running_session() {
            agent.activate(jvm, &session);
            agent.sampler.apply_to_this_thread(jvm);
        }
    }

    fn on_thread_start(jvm: Jvm<'_>, thread: Local<'_>) {
        let Some(agent) = Agent::get() else { return };
        agent.sampler.on_thread_start(jvm, thread);
        if agent.shutdown_hook.get().is_some_and(|hook| hook.is(jvm, thread))
            && let Some(session) = agent.running_session().filter(|session| session.options().collect_at_exit)
        {
            session.collect_for_exit(agent, jvm);
        }
    }

    fn on_pause_end(pause: InPause<'_>) {
        if let Some(agent) = Agent::get() {
            agent.session_in_pause(|session| session.gc.on_pause_end(pause));
            agent.worker.wake();
        }
    }

    /// This thread only waits, and never for long: other threads may be stuck for good in a collector that has stopped.
    fn on_vm_death() {
        let Some(agent) = Agent::get().filter(|_| !HAS_ENDED.swap(true, SeqCst)) else { return };
        agent.sampler.halt();
        channel::close();
        let session = agent.session.load_full();
        match &session {
            Some(session) => session.sweep_for_exit(agent),
            None if !agent.base_options().files.is_empty() => warn("no file is written, since sampling never started"),
            None => {}
        }
        // The JVM would wait 300 ms for any of its threads that are parked in native code.
        agent.worker.end();
        agent.deliveries.end();
        finish_files(move || session.iter().for_each(|session| session.end_with_jvm()));
    }

    fn on_thread_end(jvm: Jvm<'_>, thread: Local<'_>) {
        Agent::get().inspect(|agent| agent.sampler.on_thread_end(jvm, thread));
    }

    fn on_out_of_memory(jvm: Jvm<'_>, description: &str) {
        report_out_of_memory(description, |agent, session, oom| {
            oom.count_error(jvm.jvmti);
            session.try_catch_up(agent, jvm);
        });
    }

    #[inline(always)]
    fn on_allocation(allocation: &Allocation<'_>) {
        let Some(agent) = Agent::get() else { return };
        agent.sampler.on_allocation(allocation, |pick| {
            if pick.measured {
                sampling::measure::count(allocation);
            }
            if let Some(weight) = pick.weight
                && let Some(&thread_fields) = agent.thread_fields.get()
                && let Some(session) = agent.session.load().as_ref().filter(|session| session.is_running())
            {
                session.record(allocation, weight, thread_fields);
            }
        });
    }
}

/// A JVM whose heap is still full when `main` ends cannot make the thread that shuts it down, and exits with no event.
pub fn watch_for_silent_exit() {
    static PID: OnceLock<u32> = OnceLock::new();
    extern "C" fn on_exit() {
        // A forked child has this handler too.
        if PID.get() == Some(&std::process::id()) {
            guard("process-exit", Events::on_vm_death);
        }
    }
    if PID.set(std::process::id()).is_ok() {
        // SAFETY: the library is never unloaded.
        unsafe { libc::atexit(on_exit) };
    }
}

/// The JVM is about to exit, crash or run a command because of the error. This thread is inside it, so it cannot call
/// it, and other threads that do may be held at a safepoint. If the error is fatal, no event will tell of the end.
pub fn on_out_of_memory_announced(description: &str, is_fatal: bool) {
    report_out_of_memory(description, |_, session, _| {
        session.stores.sweep_at_once(session.gc.epoch(), Handle::peek_is_alive);
    });
    if is_fatal {
        HAS_ENDED.store(true, SeqCst);
        channel::close();
        let session = Agent::get().and_then(|agent| agent.session.load_full());
        finish_files(move || {
            if let Some(session) = session {
                session.oom.iter().for_each(|oom| oom.close());
                session.files.write_last(|| session.profile());
            }
        });
    }
}

fn report_out_of_memory(description: &str, sweep: impl FnOnce(&Agent, &Session, &OomReporter)) {
    let Some((agent, session)) = Agent::get().and_then(|agent| Some((agent, agent.running_session()?))) else { return };
    let Some(oom) = session.oom.clone() else { return };
    if oom::is_of_the_heap(description) {
        session.gc.on_heap_exhausted();
    }
    sweep(agent, &session, &oom);
    let profiled = session.clone();
    oom.report(description, || session.stats(), move || profiled.profile());
}

fn finish_files(write: impl FnOnce() + Send + 'static) {
    let finish = move || {
        write();
        output::close();
    };
    if let Err(error) = aside::run("exit", output::WRITE_LIMIT, finish) {
        warn(format_args!("the JVM exits without its last profile: {error}"));
    }
}
