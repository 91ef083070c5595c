//! The interval in force, which is finer than the default while that costs nothing.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use heapmon_model::options::Options;
use heapmon_sampling::sampler::{Load, Refinement};
use parking_lot::Mutex;

pub struct Interval {
    bytes: AtomicU32,
    /// `None` once the user has chosen an interval.
    refinement: Mutex<Option<Refinement>>,
    default_bytes: u32,
    /// Zero unless the interval is refined, so that a busy program's threads only read it.
    samples_until_review: AtomicU32,
}

impl Interval {
    pub fn new(options: &Options, may_refine: bool) -> Self {
        let refinement = (may_refine && !options.interval_is_given).then(|| Refinement::new(options.interval_bytes));
        Self {
            bytes: options.interval_bytes.into(),
            refinement: refinement.into(),
            default_bytes: options.interval_bytes,
            samples_until_review: AtomicU32::new(0),
        }
    }

    pub fn bytes(&self) -> u32 {
        self.bytes.load(Relaxed)
    }

    pub fn fix(&self, bytes: u32) {
        *self.refinement.lock() = None;
        self.bytes.store(bytes, Relaxed);
        self.samples_until_review.store(0, Relaxed);
    }

    /// Counts a sample, and says whether a burst calls for a review now.
    #[inline]
    pub fn count_sample(&self) -> bool {
        self.samples_until_review.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)) == Ok(1)
    }

    pub fn is_review_overdue(&self) -> bool {
        self.samples_until_review.load(Relaxed) == 0
            && self.bytes() < self.default_bytes
            && self.refinement.lock().is_some()
    }

    /// Returns the new interval, if it is to change.
    pub fn review(&self, load: Load) -> Option<u32> {
        let bytes = self.refinement.lock().as_mut()?.review(load);
        let allowance = if bytes < self.default_bytes { Refinement::SAMPLES_BETWEEN_REVIEWS } else { 0 };
        self.samples_until_review.store(allowance, Relaxed);
        (self.bytes.swap(bytes, Relaxed) != bytes).then_some(bytes)
    }
}
