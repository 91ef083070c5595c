//! A key and its entry, under a sequence lock for which nobody waits.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, fence};

pub type Entry = [u32; 5];

#[derive(Default)]
pub struct Slot {
    key: AtomicU64,
    /// Odd while the slot is being written.
    version: AtomicU32,
    entry: [AtomicU32; 5],
}

impl Slot {
    /// Only a hint of what [`Self::read`] will find.
    #[inline(always)]
    pub fn key(&self) -> u64 {
        self.key.load(Relaxed)
    }

    #[inline(always)]
    pub fn read(&self, key: u64) -> Option<Entry> {
        let version = self.version.load(Acquire);
        let [a, b, c, d, e] = &self.entry;
        let entry = [a.load(Relaxed), b.load(Relaxed), c.load(Relaxed), d.load(Relaxed), e.load(Relaxed)];
        let is_same_key = self.key() == key;
        fence(Acquire);
        (is_same_key && self.version.load(Relaxed) == version & !1).then_some(entry)
    }

    /// Does nothing while another thread writes here.
    pub fn write(&self, key: u64, entry: Entry) {
        let version = self.version.load(Relaxed) & !1;
        if self.version.compare_exchange(version, version + 1, Acquire, Relaxed).is_ok() {
            fence(Release);
            self.key.store(key, Relaxed);
            self.entry.iter().zip(entry).for_each(|(word, value)| word.store(value, Relaxed));
            self.version.store(version.wrapping_add(2), Release);
        }
    }
}
