//! The panic barrier, and the agent's few words on stderr.

use std::fmt::Display;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;

use crate::agent::Agent;
use crate::allocator;

/// The first panic's message and place in the source.
static PANIC: OnceLock<String> = OnceLock::new();
static FAILURE: OnceLock<String> = OnceLock::new();

pub fn warn(message: impl Display) {
    // In one piece, so that lines from other threads do not cut into it. A closed stderr is no reason to panic.
    let _ = std::io::stderr().write_all(format!("heapmon: {message}\n").as_bytes());
}

/// This library has its own copy of Rust's runtime, so the hook affects no other.
pub fn install_panic_hook() {
    panic::set_hook(Box::new(|info| {
        PANIC.get_or_init(|| info.to_string().replace('\n', " "));
    }));
}

/// Why the agent has given up, if it has. It does not sample again, since its state may be damaged.
pub fn failure() -> Option<&'static str> {
    FAILURE.get().map(String::as_str)
}

/// The answer to a request that a failure stands in the way of.
pub fn gave_up() -> String {
    format!("heapmon gave up after {}", failure().unwrap_or_default())
}

/// Runs `work`, and turns a panic into the end of sampling.
#[inline]
pub fn guard<T>(place: &'static str, work: impl FnOnce() -> T) -> Option<T> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        #[cfg(debug_assertions)]
        inject_panic(place);
        work()
    }));
    if allocator::malloc_has_failed() && failure().is_none() {
        fail("a failure of malloc: the process is out of native memory".to_owned());
    }
    outcome.map_err(|_| fail_after_panic(place)).ok()
}

#[cold]
fn fail_after_panic(place: &str) {
    fail(format!("an internal error in {place} ({})", PANIC.get().map_or("no message", String::as_str)));
}

#[cold]
fn fail(reason: String) {
    if FAILURE.set(reason).is_ok() {
        warn(format_args!("sampling stopped after {}. The program runs on", failure().unwrap_or_default()));
    }
    // The worker does the rest: this may be a callback that can call nothing and take no lock.
    if let Some(agent) = Agent::get() {
        agent.sampler.halt();
        agent.worker.wake();
    }
}

/// Lets tests of a debug build prove the barrier.
#[cfg(debug_assertions)]
fn inject_panic(place: &str) {
    static TARGET: std::sync::LazyLock<Option<String>> =
        std::sync::LazyLock::new(|| std::env::var("HEAPMON_PANIC_IN").ok());
    assert!(TARGET.as_deref() != Some(place), "injected");
}
