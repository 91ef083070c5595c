//! Keeps a panic from crossing into the JVM.

use std::panic::{self, AssertUnwindSafe};
use std::sync::OnceLock;

use super::{allocator, failure};

/// The first panic's message and place in the source.
static PANIC: OnceLock<String> = OnceLock::new();

/// This library has its own copy of Rust's runtime, so the hook affects no other.
pub fn install_panic_hook() {
    panic::set_hook(Box::new(|info| {
        PANIC.get_or_init(|| info.to_string().replace('\n', " "));
    }));
}

/// Runs `work`, and turns a panic into the end of sampling.
#[inline]
pub fn guard<T>(place: &'static str, work: impl FnOnce() -> T) -> Option<T> {
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        #[cfg(debug_assertions)]
        inject_panic(place);
        work()
    }));
    if allocator::malloc_has_failed() && failure::reason().is_none() {
        failure::give_up("a failure of malloc: the process is out of native memory".to_owned());
    }
    outcome.map_err(|_| fail_after_panic(place)).ok()
}

#[cold]
fn fail_after_panic(place: &str) {
    failure::give_up(format!("an internal error in {place} ({})", PANIC.get().map_or("no message", String::as_str)));
}

/// Lets tests of a debug build prove the guard.
#[cfg(debug_assertions)]
fn inject_panic(place: &str) {
    static TARGET: std::sync::LazyLock<Option<String>> =
        std::sync::LazyLock::new(|| std::env::var("HEAPMON_PANIC_IN").ok());
    assert!(TARGET.as_deref() != Some(place), "injected");
}
