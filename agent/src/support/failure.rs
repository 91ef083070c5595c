//! Whether the agent has given up. It then never samples again, since its state may be damaged.

use std::sync::OnceLock;
use std::thread::Thread;

use super::console::warn;

static REASON: OnceLock<String> = OnceLock::new();
static CLEANER: OnceLock<Thread> = OnceLock::new();

#[inline]
pub fn reason() -> Option<&'static str> {
    REASON.get().map(String::as_str)
}

/// The answer to a request that a failure stands in the way of.
pub fn gave_up() -> String {
    format!("heapmon gave up after {}", reason().unwrap_or_default())
}

/// Names the thread that is woken to stop the session. One that fails may be unable to call anything, or to take a lock.
pub fn set_cleaner(thread: Thread) {
    CLEANER.get_or_init(|| thread);
}

#[cold]
pub fn give_up(why: String) {
    if REASON.set(why).is_ok() {
        warn(format_args!("sampling stopped after {}. The program runs on", reason().unwrap_or_default()));
    }
    CLEANER.get().inspect(|thread| thread.unpark());
}
