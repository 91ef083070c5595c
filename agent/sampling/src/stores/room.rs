//! The memory that sites and their figures by thread share.
//!
//! Threads have a part of their own, so that a table full of stacks leaves room for them. Beyond it they borrow what
//! sites do not use, and they are the first to give it back.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Up to these percentages of the sites' cap a new site may have its whole stack, a coarse one, and none.
pub const WHOLE_STACK_PERCENT: usize = 80;
pub const COARSE_STACK_PERCENT: usize = 92;
pub const CLASS_ONLY_PERCENT: usize = 96;
/// Detail is folded away when the sites' part is this full, until it is this full.
pub const FOLD_FROM_PERCENT: usize = 72;
pub const FOLD_TO_PERCENT: usize = 55;

#[derive(Default)]
pub struct ByteCount(AtomicUsize);

impl ByteCount {
    #[inline]
    pub fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    /// Something that took `before` bytes now takes `after`.
    #[inline]
    pub fn change(&self, before: usize, after: usize) {
        if before != after {
            self.0.fetch_add(after.wrapping_sub(before), Relaxed);
        }
    }
}

pub struct Room {
    pub sites: ByteCount,
    /// Thread names, and the rows that their sites have not paid for.
    pub threads: ByteCount,
    sites_cap_bytes: usize,
    threads_own_bytes: usize,
}

impl Room {
    pub fn new(sites_cap_bytes: usize, threads_own_bytes: usize) -> Self {
        Self { sites: ByteCount::default(), threads: ByteCount::default(), sites_cap_bytes, threads_own_bytes }
    }

    /// Whether the sites' part would stay under a percentage of its cap with that much more in it.
    #[inline]
    pub fn fits(&self, bytes: usize, percent: usize) -> bool {
        let borrowed = self.threads.get().saturating_sub(self.threads_own_bytes);
        self.sites.get() + borrowed + bytes < self.sites_cap_bytes / 100 * percent
    }

    pub fn is_crowded(&self) -> bool {
        !self.fits(0, FOLD_FROM_PERCENT)
    }

    pub fn threads_may_grow(&self) -> bool {
        self.threads.get() < self.threads_own_bytes || self.fits(0, WHOLE_STACK_PERCENT)
    }

    /// How much the threads may keep, if it is time for them to give some up.
    pub fn threads_quota(&self) -> Option<usize> {
        let unused_by_sites = (self.sites_cap_bytes / 100 * FOLD_TO_PERCENT).saturating_sub(self.sites.get());
        let is_due = self.is_crowded() && self.threads.get() > self.threads_own_bytes / 4 * 3;
        is_due.then_some(self.threads_own_bytes / 2 + unused_by_sites)
    }

    pub fn memory_bytes(&self) -> usize {
        self.sites.get() + self.threads.get()
    }
}
