//! What the collections so far prove. A pause writes it while a sweep reads it, with no lock.
//!
//! A reading may mix two collections, which is harmless since a wake-up follows. But a sweep peeks at handles with plain
//! loads, so any figure that tells of a collection must also show it all that the collection has cleared.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use heapmon_sampling::stores::GcEpoch;

#[derive(Default)]
pub struct Horizon {
    cycles: AtomicU64,
    pauses: AtomicU64,
    millis: AtomicU64,
    /// One more than the time, or zero for never.
    whole_heap: AtomicU64,
}

impl Horizon {
    pub fn advance(&self, pauses: u64, millis: u64, whole_heap: bool) {
        self.cycles.fetch_add(1, Release);
        self.millis.fetch_max(millis, Release);
        if whole_heap {
            self.mark_whole_heap();
        }
        self.pauses.fetch_max(pauses, Release);
    }

    /// The latest cycle has covered the whole heap.
    pub fn mark_whole_heap(&self) {
        self.mark_whole_heap_at(self.millis.load(Acquire));
    }

    pub fn mark_whole_heap_at(&self, millis: u64) {
        self.whole_heap.fetch_max(millis + 1, Release);
    }

    /// For dating a birth, which needs no order.
    #[inline]
    pub fn cycles(&self) -> u64 {
        self.cycles.load(Relaxed)
    }

    /// Reads in the reverse order of writing, so the time and the cycles never lag behind what they date.
    pub fn epoch(&self) -> GcEpoch {
        GcEpoch {
            horizon_pauses: self.pauses.load(Acquire),
            whole_heap_millis: self.whole_heap.load(Acquire).checked_sub(1),
            millis: self.millis.load(Acquire),
            cycles: self.cycles.load(Acquire),
        }
    }
}
