//! The profile at the first OutOfMemoryError. It needs no Java heap, and leaves the JVM's own handling as it was.

mod announcement;

use std::fmt::Write;
use std::sync::atomic::Ordering::SeqCst;
use std::time::SystemTime;

use heapmon_reports::report::{Colour, Query, Top};
use parking_lot::Mutex;

use crate::agent::Agent;
use crate::aside;
use crate::barrier::warn;
use crate::gc::Handle;
use crate::jvm::{Event, Jvm, Jvmti};
use crate::output::{self, WRITE_LIMIT};
use crate::session::Session;

const HOLDERS_SHOWN: usize = 5;

/// Held while the profile is written, so that another failing thread does not end the JVM meanwhile.
///
/// Its holder must not call the JVM, which may be at a safepoint, and waiting here to announce another thread's error.
static WRITING: Mutex<()> = Mutex::new(());

pub fn watch(jvmti: Jvmti) {
    if let Err(error) =
        jvmti.set_event(Event::ResourceExhausted, true).map_err(|error| error.to_string()).and(announcement::listen())
    {
        warn(format_args!("there may be no profile at OutOfMemoryError: {error}"));
    }
}

/// The JVM is about to throw the error.
pub fn on_error_thrown(jvm: Jvm<'_>, description: &str) {
    report_first(description, |agent, session| session.try_catch_up(agent, jvm));
    unwatch(jvm.jvmti);
}

/// The JVM logs a line to the program's stdout for each error that it reports to an agent.
pub fn unwatch(jvmti: Jvmti) {
    let _ = jvmti.set_event(Event::ResourceExhausted, false);
}

/// The JVM is about to exit, crash or run a command because of the error. This thread is inside it, so it cannot call
/// it, and other threads that do may be held at a safepoint.
fn on_error_announced(description: &str) {
    report_first(description, |_, session| {
        session.stores.sweep_at_once(session.gc.epoch(), Handle::peek_is_alive);
    });
}

fn report_first(description: &str, sweep: impl FnOnce(&Agent, &Session)) {
    let Some((agent, session)) = Agent::get().and_then(|agent| Some((agent, agent.running_session()?))) else { return };
    if session.options().oom_file.is_none() {
        return;
    }
    if !session.ran_out_of_memory.load(SeqCst) {
        if ["heap space", "GC overhead"].iter().any(|cause| description.contains(cause)) {
            session.gc.on_heap_exhausted();
        }
        sweep(agent, &session);
    }

    let Some(_writing) = WRITING.try_lock_for(WRITE_LIMIT) else { return };
    if session.ran_out_of_memory.swap(true, SeqCst) {
        return;
    }
    let description = description.to_owned();
    if let Err(error) = aside::run("oom", WRITE_LIMIT, move || write_profile(&session, &description)) {
        warn(format_args!("there is no profile of this OutOfMemoryError: {error}"));
    }
}

fn write_profile(session: &Session, description: &str) {
    let mut profile = session.profile();
    profile.meta.notes.push(format!("Written at OutOfMemoryError: {description}."));
    let options = session.options();
    let path = output::expand(&options.oom_file.unwrap_or_default(), SystemTime::now());
    let spare = std::env::temp_dir().join(path.file_name().unwrap_or_default());
    let written = [path, spare].into_iter().find(|path| output::write(&profile, path, None).map_err(warn).is_ok());

    let mut message = format!("OutOfMemoryError: {description}. The largest holders of the heap:");
    let holders = Top::of(&profile, None, &Query { limit: Some(HOLDERS_SHOWN), ..Query::default() });
    for line in holders.table(Colour::Off).lines() {
        let _ = write!(message, "\nheapmon:   {line}");
    }
    if let Some(path) = written {
        let _ =
            write!(message, "\nheapmon: the profile is in {}", std::path::absolute(&path).unwrap_or(path).display());
    }
    warn(message);
}
