//! Catches an OutOfMemoryError that JVMTI would never report.
//!
//! `-XX:+ExitOnOutOfMemoryError`, `-XX:+CrashOnOutOfMemoryError` and `-XX:OnOutOfMemoryError` act before the JVMTI event.
//! A JVM whose own `malloc` or `mmap` fails sends none. Each first prints a line, so the agent watches what libjvm writes
//! to its console.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;

use heapmon_hotspot::flags::{bool_flag, text_flag};

use super::cause::OF_THE_JVM;
use crate::support::panic_guard::guard;

const LAST_WORDS: [&str; 2] =
    ["Terminating due to java.lang.OutOfMemoryError: ", "Aborting due to java.lang.OutOfMemoryError: "];
const BEFORE_COMMAND: &str = "# java.lang.OutOfMemoryError: ";
const NO_NATIVE_MEMORY: &str = "# There is insufficient memory for the Java Runtime Environment to continue.";

/// Takes the error's description, and whether the JVM ends of it. It must not call the JVM.
pub type Listener = fn(&str, bool);

static LISTENER: OnceLock<Listener> = OnceLock::new();

pub fn listen(listener: Listener) -> Result<(), String> {
    LISTENER.get_or_init(|| listener);
    let is_needed =
        ["ExitOnOutOfMemoryError", "CrashOnOutOfMemoryError"].iter().any(|flag| bool_flag(flag) == Some(true))
            || text_flag("OnOutOfMemoryError").is_some_and(|command| !command.is_empty());
    if is_needed { watch_console().clone() } else { Ok(()) }
}

/// For the agent's own thread, so that the JVM's start does not wait for it. Where it cannot be had, nothing is said.
pub fn listen_for_native_failure() {
    watch_console();
}

fn watch_console() -> &'static Result<(), String> {
    static OUTCOME: OnceLock<Result<(), String>> = OnceLock::new();
    // SAFETY: the replacement has the type of `write`, and ends by calling it.
    let patch = || unsafe { heapmon_native::replace_got_entry("libjvm.so", c"write", watched_write as *const ()) };
    OUTCOME.get_or_init(|| patch().map_err(|error| error.to_string()))
}

/// It also runs in the JVM's crash handler, so for any other text it does nothing but compare.
unsafe extern "C" fn watched_write(descriptor: c_int, buffer: *const c_void, length: usize) -> isize {
    if matches!(descriptor, 1 | 2) && length > 0 {
        // SAFETY: the caller of `write` vouches for the buffer.
        let text = unsafe { std::slice::from_raw_parts(buffer.cast::<u8>(), length) };
        let last_words = LAST_WORDS.iter().find_map(|start| text.strip_prefix(start.as_bytes()));
        let last_words = last_words.or(text.starts_with(NO_NATIVE_MEMORY.as_bytes()).then_some(OF_THE_JVM.as_bytes()));
        if let Some(description) = last_words.or_else(|| text.strip_prefix(BEFORE_COMMAND.as_bytes())) {
            guard("oom-announcement", || {
                LISTENER.get().map(|tell| tell(String::from_utf8_lossy(description).trim(), last_words.is_some()))
            });
        }
    }
    // SAFETY: the arguments are the caller's own.
    unsafe { crate::support::os::write(descriptor, buffer, length) }
}
