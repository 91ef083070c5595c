//! A table of fixed size that threads read and write without a lock.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64, fence};

const WAYS: usize = 4;
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

pub type Entry = [u32; 5];

/// Maps keys other than 0 to entries. It forgets at random when full, and a look-up that meets a write misses.
pub struct Cache {
    /// Allocated at the first use.
    sets: OnceLock<Box<[Set]>>,
    set_bits: u32,
}

#[derive(Default)]
#[repr(align(128))]
struct Set([Slot; WAYS]);

#[derive(Default)]
struct Slot {
    key: AtomicU64,
    /// Odd while the slot is being written.
    version: AtomicU32,
    entry: [AtomicU32; 5],
}

impl Cache {
    /// Takes at most `budget_bytes`, or 256 if that is more.
    pub fn new(budget_bytes: usize) -> Self {
        Self { sets: OnceLock::new(), set_bits: (budget_bytes / size_of::<Set>()).max(2).ilog2() }
    }

    pub fn memory_bytes(&self) -> usize {
        self.sets.get().map_or(0, |sets| size_of_val(&**sets))
    }

    #[inline(always)]
    pub fn get(&self, key: u64) -> Option<Entry> {
        let slot = self.sets.get()?[self.set_index(key)].0.iter().find(|slot| slot.key.load(Relaxed) == key)?;
        let version = slot.version.load(Acquire);
        let (found_key, entry) = (slot.key.load(Relaxed), slot.entry.each_ref().map(|word| word.load(Relaxed)));
        fence(Acquire);
        (found_key == key && slot.version.load(Relaxed) == version & !1).then_some(entry)
    }

    pub fn put(&self, key: u64, entry: Entry) {
        let sets = self.sets.get_or_init(|| (0..1_usize << self.set_bits).map(|_| Set::default()).collect());
        let Set(slots) = &sets[self.set_index(key)];
        let holding = |wanted| slots.iter().find(|slot| slot.key.load(Relaxed) == wanted);
        let slot = holding(key).or_else(|| holding(0)).unwrap_or_else(|| {
            // Each write changes the choice, so that no two keys go on evicting one another while stale ones stay.
            let writes = slots.iter().fold(0, |sum: u32, slot| sum.wrapping_add(slot.version.load(Relaxed)));
            &slots[(writes / 2) as usize % WAYS]
        });
        let version = slot.version.load(Relaxed) & !1;
        if slot.version.compare_exchange(version, version + 1, Acquire, Relaxed).is_ok() {
            fence(Release);
            slot.key.store(key, Relaxed);
            slot.entry.iter().zip(entry).for_each(|(word, value)| word.store(value, Relaxed));
            slot.version.store(version.wrapping_add(2), Release);
        }
    }

    #[inline(always)]
    fn set_index(&self, key: u64) -> usize {
        (key.wrapping_mul(GOLDEN_RATIO) >> (u64::BITS - self.set_bits)) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_within_its_budget_and_keeps_the_newest_key() {
        let cache = Cache::new(5000);
        for key in 1..10_000 {
            cache.put(key, [key as u32; 5]);
            assert_eq!(cache.get(key), Some([key as u32; 5]));
        }
        assert_eq!(cache.memory_bytes(), 4096);
        assert_eq!((1..10_000).filter_map(|key| cache.get(key)).count(), 4096 / size_of::<Slot>());
    }

    #[test]
    fn a_key_has_one_entry() {
        let cache = Cache::new(0);
        cache.put(7, [1; 5]);
        cache.put(7, [2; 5]);
        assert_eq!((cache.get(7), cache.get(8)), (Some([2; 5]), None));
    }

    #[test]
    fn racing_threads_never_see_a_mixed_entry() {
        let cache = Cache::new(0);
        std::thread::scope(|scope| {
            for thread in 0..4 {
                let cache = &cache;
                scope.spawn(move || {
                    for round in 0..50_000_u32 {
                        let key = 1 + (round * 7 + thread) % 24;
                        if let Some(entry) = cache.get(key.into()) {
                            assert_eq!(entry, [key, entry[1], entry[1], entry[1], key]);
                        }
                        cache.put(key.into(), [key, round, round, round, key]);
                    }
                });
            }
        });
    }
}
