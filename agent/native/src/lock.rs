use std::sync::{Mutex, MutexGuard, PoisonError};

/// The standard mutex, since it neither allocates nor uses thread-locals. After a panic the figures stay readable.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Copies what a lock guards, and allocates only while it is not held. With no memory left an allocation waits, and the
/// program's `free` would wait behind it.
pub fn copy_out<T, I>(mutex: &Mutex<T>, len: impl Fn(&T) -> usize, fill: impl FnOnce(&T, &mut Vec<I>)) -> Vec<I> {
    let mut copy = Vec::new();
    loop {
        let guard = locked(mutex);
        let needed = len(&guard);
        if needed <= copy.capacity() {
            fill(&guard, &mut copy);
            return copy;
        }
        drop(guard);
        copy = Vec::with_capacity(needed + needed / 8);
    }
}
