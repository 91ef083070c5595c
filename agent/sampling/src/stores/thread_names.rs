//! Interned thread names, under a cap.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use foldhash::fast::RandomState;

/// Stands for names that there was no room for.
pub static OTHER_THREADS: LazyLock<Arc<str>> = LazyLock::new(|| "[other threads]".into());

/// The table's slot and its slack, the counts of the `Arc`, and the allocator's header.
const ENTRY_BYTES: usize = 72;

/// Equal names are one allocation, so they can be compared by address.
pub struct ThreadNames {
    names: DashMap<Arc<str>, (), RandomState>,
    bytes: AtomicUsize,
    cap_bytes: usize,
}

impl ThreadNames {
    pub fn new(cap_bytes: usize) -> Self {
        Self { names: DashMap::default(), bytes: AtomicUsize::new(0), cap_bytes }
    }

    /// `last` is the caller's memory of the previous answer, which saves a look-up while one thread keeps allocating.
    #[inline(always)]
    pub fn intern_after(&self, last: &mut Option<Arc<str>>, name: &str) -> Arc<str> {
        match last {
            Some(last) if **last == *name => last.clone(),
            _ => last.insert(self.intern(name)).clone(),
        }
    }

    fn intern(&self, name: &str) -> Arc<str> {
        if let Some(known) = self.names.get(name) {
            return known.key().clone();
        }
        if self.memory_bytes() + ENTRY_BYTES + name.len() > self.cap_bytes {
            return OTHER_THREADS.clone();
        }
        let entry = self.names.entry(name.into()).or_insert_with(|| {
            self.bytes.fetch_add(ENTRY_BYTES + name.len(), Relaxed);
        });
        entry.key().clone()
    }

    /// Forgets the names that nothing refers to, if room is short.
    pub fn make_room(&self) {
        if self.memory_bytes() > self.cap_bytes / 2 {
            self.names.retain(|name, ()| {
                let in_use = Arc::strong_count(name) > 1;
                if !in_use {
                    self.bytes.fetch_sub(ENTRY_BYTES + name.len(), Relaxed);
                }
                in_use
            });
        }
    }

    pub fn memory_bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }
}
