//! The one way from a hook to the tables. It keeps `errno`, stops panics and turns away the tracker's own calls.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use super::lender::Lender;
use crate::tables::Tables;
use crate::thread_state::{self, ThreadState};

const CLOSING_PATIENCE: Duration = Duration::from_millis(500);

/// Holds one reference, and is null while nothing is tracked.
static TABLES: Lender<Tables> = Lender { value: AtomicPtr::new(null_mut()), borrowers: AtomicUsize::new(0) };

/// Returns false if other tables are in use.
pub fn open(tables: &Arc<Tables>) -> bool {
    /// A forked child has one thread, and locks that the others held stay locked in it.
    extern "C" fn close_in_child() {
        TABLES.withdraw();
        thread_state::set_interval(None);
    }
    static AT_FORK: Once = Once::new();
    // SAFETY: the handler only stores to atomics.
    AT_FORK.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(close_in_child)) });

    let is_open = TABLES.offer(Arc::as_ptr(tables).cast_mut());
    if is_open {
        std::mem::forget(tables.clone());
    }
    is_open
}

/// Waits a while for hooks to leave. If one stays, the tables are leaked and not freed under it.
pub fn close() {
    let (tables, started) = (TABLES.withdraw(), Instant::now());
    while !tables.is_null() && started.elapsed() < CLOSING_PATIENCE {
        if TABLES.is_idle() {
            // SAFETY: this is the reference that `open` kept, and no hook can still reach it.
            return drop(unsafe { Arc::from_raw(tables) });
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Runs `work` unless nothing is tracked, or this thread is inside the tracker already.
pub fn enter<T>(work: impl FnOnce(&Tables) -> T) -> Option<T> {
    if TABLES.is_empty() || ThreadState::current().is_busy.get() {
        return None;
    }
    // SAFETY: errno is the thread's own.
    let errno = unsafe { *libc::__errno_location() };
    let result = TABLES.lend(|tables| {
        // SAFETY: `close` frees the tables only once it has seen no borrower after taking them away.
        let tables = unsafe { tables.as_ref() }.filter(|tables| tables.failure().is_none())?;
        untracked(|| catch_unwind(AssertUnwindSafe(|| work(tables))).ok()).or_else(|| {
            tables.fail("an internal error in a hook");
            None
        })
    });
    // SAFETY: errno is the thread's own.
    unsafe { *libc::__errno_location() = errno };
    result
}

/// Runs `work` with this thread's calls passing straight through. Whoever locks a table must do so inside this.
pub fn untracked<T>(work: impl FnOnce() -> T) -> T {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            ThreadState::current().is_busy.set(self.0);
        }
    }
    let _restore = Restore(ThreadState::current().is_busy.replace(true));
    work()
}
