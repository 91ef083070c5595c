//! A bounded table that threads read and write without a lock.

mod slot;

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use heapmon_prefetch::prefetch;

use crate::arch::CACHE_LINE_BYTES;
use slot::{Entry, Slot};

const WAYS: usize = 4;
const TABLES: usize = 4;
/// How many times larger each table is than the one before.
const GROWTH: usize = 4;
const NEIGHBOURS: u64 = 4;
const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

/// Maps keys other than 0 to entries. It may forget any of them, and a look-up that meets a write misses.
///
/// A look-up's time goes on misses in the processor's caches and TLB, so the table starts small. When it gets crowded
/// a larger copy takes over. The old one stays allocated, since a thread may still be reading it.
pub struct Cache {
    tables: [OnceLock<Box<[Set]>>; TABLES],
    current: AtomicUsize,
    evictions: AtomicUsize,
    sets_in_first_table: usize,
}

#[derive(Default)]
#[repr(align(128))]
struct Set([Slot; WAYS]);

impl Cache {
    /// Takes at most `budget_bytes`, or 11 KiB if that is more, and nothing before the first `put`.
    pub fn new(budget_bytes: usize) -> Self {
        let shares: usize = (0..TABLES).map(|table| GROWTH.pow(table as u32)).sum();
        Self {
            tables: Default::default(),
            current: AtomicUsize::new(0),
            evictions: AtomicUsize::new(0),
            sets_in_first_table: (budget_bytes / shares / size_of::<Set>()).max(1),
        }
    }

    pub fn memory_bytes(&self) -> usize {
        self.tables.iter().filter_map(OnceLock::get).map(|sets| size_of_val(&**sets)).sum()
    }

    #[inline(always)]
    pub fn reader(&self) -> Reader<'_> {
        Reader(self.tables[self.current.load(Acquire)].get().map_or(&[], |sets| sets))
    }

    pub fn put(&self, key: u64, entry: Entry) {
        let current = self.current.load(Acquire);
        let sets = self.tables[current].get_or_init(|| empty_sets(self.sets_in_first_table));
        let set = &sets[set_index(key, sets.len())];
        if let Some(slot) = set.slot_for(key) {
            return slot.write(key, entry);
        }
        let evictions = self.evictions.fetch_add(1, Relaxed);
        set.0[evictions % WAYS].write(key, entry);
        // One eviction for every four sets comes when the table is a little over half full.
        if current + 1 < TABLES && evictions > sets.len() / 4 {
            self.tables[current + 1].get_or_init(|| enlarged(sets));
            self.current.fetch_max(current + 1, Release);
        }
    }
}

/// For a short run of look-ups. It may miss what is put meanwhile.
#[derive(Clone, Copy)]
pub struct Reader<'a>(&'a [Set]);

impl Reader<'_> {
    #[inline(always)]
    pub fn get(self, key: u64) -> Option<Entry> {
        self.0.get(set_index(key, self.0.len()))?.holding(key)?.read(key)
    }

    /// Makes a coming `get` of this key quicker.
    #[inline(always)]
    pub(crate) fn prefetch(self, key: u64) {
        let set = self.0.as_ptr().wrapping_add(set_index(key, self.0.len())).addr();
        prefetch(set);
        prefetch(set + CACHE_LINE_BYTES);
    }
}

fn empty_sets(count: usize) -> Box<[Set]> {
    (0..count).map(|_| Set::default()).collect()
}

fn enlarged(old: &[Set]) -> Box<[Set]> {
    let sets = empty_sets(old.len() * GROWTH);
    for old_slot in old.iter().flat_map(|set| &set.0) {
        let key = old_slot.key();
        if let (Some(entry), Some(slot)) = (old_slot.read(key), sets[set_index(key, sets.len())].slot_for(key)) {
            slot.write(key, entry);
        }
    }
    sets
}

/// Keys that differ only in their lowest bits get neighbouring sets, and so share a page.
#[inline(always)]
fn set_index(key: u64, sets: usize) -> usize {
    let first = ((u128::from((key / NEIGHBOURS).wrapping_mul(GOLDEN_RATIO)) * sets as u128) >> u64::BITS) as usize;
    (first ^ (key % NEIGHBOURS) as usize).min(sets.saturating_sub(1))
}

impl Set {
    #[inline(always)]
    fn holding(&self, key: u64) -> Option<&Slot> {
        self.0.iter().find(|slot| slot.key() == key)
    }

    fn slot_for(&self, key: u64) -> Option<&Slot> {
        self.holding(key).or_else(|| self.holding(0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_grows_with_need_up_to_its_budget() {
        const BUDGET_BYTES: usize = 100_000;
        let cache = Cache::new(BUDGET_BYTES);
        let fill = |keys| (1..keys).for_each(|key| cache.put(key, [key as u32; 5]));
        fill(10);
        assert!(cache.memory_bytes() < BUDGET_BYTES / 50);

        fill(50_000);
        assert!((BUDGET_BYTES * 9 / 10..=BUDGET_BYTES).contains(&cache.memory_bytes()));
        let kept = (1..50_000).filter(|&key| cache.reader().get(key) == Some([key as u32; 5])).count();
        assert_eq!(kept, cache.reader().0.len() * WAYS);
    }

    #[test]
    fn a_key_has_one_entry() {
        let cache = Cache::new(0);
        cache.put(7, [1; 5]);
        cache.put(7, [2; 5]);
        assert_eq!((cache.reader().get(7), cache.reader().get(8)), (Some([2; 5]), None));
    }

    #[test]
    fn racing_threads_never_see_a_mixed_entry() {
        let cache = Cache::new(0);
        std::thread::scope(|scope| {
            for thread in 0..4 {
                let cache = &cache;
                scope.spawn(move || {
                    for round in 0..50_000_u32 {
                        let key = 1 + (round * 7 + thread) % 2000;
                        if let Some(entry) = cache.reader().get(key.into()) {
                            assert_eq!(entry, [key, entry[1], entry[1], entry[1], key]);
                        }
                        cache.put(key.into(), [key, round, round, round, key]);
                    }
                });
            }
        });
    }
}
