//! Lends one shared value to any thread with no lock, and tells its owner when the last borrower has gone.

use std::ptr::null_mut;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

/// It starts as null and zero.
pub struct Lender<T> {
    pub value: AtomicPtr<T>,
    pub borrowers: AtomicUsize,
}

impl<T> Lender<T> {
    /// Returns false if another is on offer.
    pub fn offer(&self, value: *mut T) -> bool {
        self.value.compare_exchange(null_mut(), value, Release, Relaxed).is_ok()
    }

    /// The result may be in use until [`Self::is_idle`].
    pub fn withdraw(&self) -> *mut T {
        self.value.swap(null_mut(), AcqRel)
    }

    /// It writes the count, so that a borrower whom it misses is sure to see the withdrawal.
    pub fn is_idle(&self) -> bool {
        self.borrowers.fetch_add(0, AcqRel) == 0
    }

    /// Only a hint, which spares the count.
    pub fn is_empty(&self) -> bool {
        self.value.load(Relaxed).is_null()
    }

    /// `work` is given null if nothing is on offer. It must not panic.
    pub fn lend<R>(&self, work: impl FnOnce(*mut T) -> R) -> R {
        self.borrowers.fetch_add(1, Acquire);
        let result = work(self.value.load(Acquire));
        self.borrowers.fetch_sub(1, Release);
        result
    }
}
