use std::sync::{Mutex, MutexGuard, PoisonError};

/// The standard mutex, since it neither allocates nor uses thread-locals. After a panic the figures stay readable.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
