//! A limit on the heap that weak handles may hold on to.
//!
//! Generational ZGC clears weak handles only in old collections, and large arrays are nearly always sampled. Unchecked,
//! they would all outlive the young collections that should free them, and the program would stall.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Past the budget, one object in this many is still followed. So little promotion troubles no collector, and it keeps a
/// slow leak of small objects in sight between old collections.
const MAX_WEIGHT: f64 = 256.0;

pub struct RetentionLimit {
    budget_bytes: f64,
    /// The sizes of the tracked objects that no collection has yet had the chance to free.
    retained_bytes: AtomicU64,
}

impl RetentionLimit {
    pub fn new(budget_bytes: u64) -> Self {
        Self { budget_bytes: budget_bytes as f64, retained_bytes: AtomicU64::new(0) }
    }

    /// Never zero, so that re-weighting keeps totals unbiased. It halves with each eighth of the budget that is used.
    pub fn keep_probability(&self, size_bytes: u64, weight: f64) -> f64 {
        let used = self.retained_bytes.load(Relaxed) as f64 / self.budget_bytes;
        let allowance_bytes = self.budget_bytes / 16.0 * (-8.0 * used.min(4.0)).exp2();
        (allowance_bytes / size_bytes as f64).max(weight / MAX_WEIGHT).min(1.0)
    }

    pub fn add(&self, size_bytes: u64) {
        self.retained_bytes.fetch_add(size_bytes, Relaxed);
    }

    pub fn reset(&self, retained_bytes: u64) {
        self.retained_bytes.store(retained_bytes, Relaxed);
    }
}
