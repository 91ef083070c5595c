//! When the latest pauses ended. The thread of a pause writes it, and any other reads it with no lock.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};

pub struct PauseLog<const SLOTS: usize> {
    count: AtomicU64,
    millis: [AtomicU64; SLOTS],
}

impl<const SLOTS: usize> PauseLog<SLOTS> {
    pub fn new() -> Self {
        Self { count: AtomicU64::new(0), millis: std::array::from_fn(|_| AtomicU64::new(0)) }
    }

    pub fn add(&self, millis: u64) {
        let number = self.count();
        // Whoever reads this in place of an older time must also see a count that gives that away.
        self.millis[number as usize % SLOTS].store(millis, Release);
        self.count.store(number + 1, Release);
    }

    #[inline]
    pub fn count(&self) -> u64 {
        self.count.load(Acquire)
    }

    /// `None` if it is yet to come, or too long ago. The oldest slot does not count, since the next pause may be in it.
    pub fn end_of(&self, number: u64) -> Option<u64> {
        let is_kept = || (1..SLOTS as u64).contains(&self.count().wrapping_sub(number));
        is_kept().then(|| self.millis[number as usize % SLOTS].load(Acquire)).filter(|_| is_kept())
    }
}
