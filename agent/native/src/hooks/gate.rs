//! The one way from a hook to the tables. It keeps `errno`, stops panics and turns away the tracker's own calls.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use crate::tables::Tables;
use crate::thread_state::{self, ThreadState};

const CLOSING_PATIENCE: Duration = Duration::from_millis(500);

/// Holds one reference, and is null while nothing is tracked.
static TABLES: AtomicPtr<Tables> = AtomicPtr::new(null_mut());
static VISITORS: AtomicUsize = AtomicUsize::new(0);

/// Returns false if other tables are in use.
pub fn open(tables: &Arc<Tables>) -> bool {
    /// A forked child has one thread, and locks that the others held stay locked in it.
    extern "C" fn close_in_child() {
        TABLES.store(null_mut(), SeqCst);
        thread_state::set_interval(None);
    }
    static AT_FORK: Once = Once::new();
    // SAFETY: the handler only stores to atomics.
    AT_FORK.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(close_in_child)) });

    let is_open = TABLES.compare_exchange(null_mut(), Arc::as_ptr(tables).cast_mut(), SeqCst, SeqCst).is_ok();
    if is_open {
        std::mem::forget(tables.clone());
    }
    is_open
}

/// Waits a while for hooks to leave. If one stays, the tables are leaked and not freed under it.
pub fn close() {
    let (tables, started) = (TABLES.swap(null_mut(), SeqCst), Instant::now());
    while !tables.is_null() && started.elapsed() < CLOSING_PATIENCE {
        if VISITORS.load(SeqCst) == 0 {
            // SAFETY: this is the reference that `open` kept, and no visitor can still reach it.
            return drop(unsafe { Arc::from_raw(tables) });
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Runs `work` unless nothing is tracked, or this thread is inside the tracker already.
pub fn enter<T>(work: impl FnOnce(&Tables) -> T) -> Option<T> {
    if TABLES.load(SeqCst).is_null() || ThreadState::current().is_busy.get() {
        return None;
    }
    // SAFETY: errno is the thread's own.
    let errno = unsafe { *libc::__errno_location() };
    VISITORS.fetch_add(1, SeqCst);
    // SAFETY: `close` frees the tables only once it has seen no visitor after taking them away.
    let tables = unsafe { TABLES.load(SeqCst).as_ref() }.filter(|tables| tables.failure().is_none());
    let result = tables.and_then(|tables| {
        let outcome = untracked(|| catch_unwind(AssertUnwindSafe(|| work(tables))).ok());
        outcome.or_else(|| {
            tables.fail("an internal error in a hook");
            None
        })
    });
    VISITORS.fetch_sub(1, SeqCst);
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
