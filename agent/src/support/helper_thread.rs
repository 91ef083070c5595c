//! Work that a program's thread must not do itself.
//!
//! Such a thread may be at the end of its stack, and compressing a profile takes more than the JVM leaves for native code.
//! It may also be the one that ends the JVM, which a disk that hangs must not prevent.
//!
//! The standard library's threads and channels call `malloc` past the agent's allocator, and abort the process if that
//! fails. The last profile is wanted most just then, so they are not used here.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, Once, PoisonError};
use std::time::Duration;

use super::console::warn;
use super::panic_guard::guard;
use super::{allocator, failure, os};

const STACK_BYTES: usize = 2 << 20;
const WARNING_LIMIT: Duration = Duration::from_secs(2);

type Work = Box<dyn FnOnce() + Send>;

/// The work that waits for the standby thread. `None` until that has been started.
static STANDBY: Mutex<Option<VecDeque<Work>>> = Mutex::new(None);
static STANDBY_CALLED: Condvar = Condvar::new();

/// Starts a thread that sleeps until the system has no other to spare.
pub fn keep_standby() {
    static STARTED: Once = Once::new();
    let standby = || STANDBY.lock().unwrap_or_else(PoisonError::into_inner);
    let serve = move || {
        loop {
            let waited = STANDBY_CALLED.wait_while(standby(), |queue| queue.as_ref().is_none_or(VecDeque::is_empty));
            let work = waited.unwrap_or_else(PoisonError::into_inner).as_mut().and_then(VecDeque::pop_front);
            work.into_iter().for_each(|work| work());
        }
    };
    STARTED.call_once(|| *standby() = spawn(Box::new(serve)).ok().map(|()| VecDeque::new()));
}

fn call_standby(work: Work) -> Result<(), Work> {
    let Some(queue) = &mut *STANDBY.lock().unwrap_or_else(PoisonError::into_inner) else { return Err(work) };
    queue.push_back(work);
    STANDBY_CALLED.notify_one();
    Ok(())
}

/// Runs `work` on a new thread, and waits for it, but no longer than `limit`. Where the system has no thread to spare,
/// it runs on the standby, or else on this one, unless it might wait for memory for ever.
pub fn run<T: Send + 'static>(
    place: &'static str,
    limit: Duration,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, String> {
    let shared = Arc::new((Mutex::new(None), Condvar::new()));
    let (outcome, finished) = &*shared;
    let sender = shared.clone();
    let work = move || {
        let result = guard(place, work);
        *sender.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(result);
        sender.1.notify_one();
    };
    match spawn(Box::new(work)).or_else(call_standby) {
        Ok(()) => {}
        Err(_) if allocator::malloc_has_failed() => return Err("the process is out of native memory".to_owned()),
        Err(work) => work(),
    }
    let outcome = outcome.lock().unwrap_or_else(PoisonError::into_inner);
    let waited = finished.wait_timeout_while(outcome, limit, |outcome| outcome.is_none());
    let result = waited.unwrap_or_else(PoisonError::into_inner).0.take();
    result.ok_or_else(|| format!("it has not finished after {} s", limit.as_secs()))?.ok_or_else(failure::gave_up)
}

/// For after work that did not finish: stderr may be what it hangs on.
pub fn warn_or_give_up(message: String) {
    let _ = run("warning", WARNING_LIMIT, || warn(message));
}

/// Gives the work back if there is no thread for it.
fn spawn(work: Work) -> Result<(), Work> {
    os::spawn(c"heapmon-writer", STACK_BYTES, work)
}
