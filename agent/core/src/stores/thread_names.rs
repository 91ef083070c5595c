//! Interned thread names, under a cap.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use dashmap::DashSet;
use foldhash::fast::RandomState;

/// Stands for names that there was no room for.
pub static OTHER_THREADS: LazyLock<Arc<str>> = LazyLock::new(|| "[other threads]".into());

/// The table's slot and its slack, the counts of the `Arc`, and the allocator's header.
const ENTRY_BYTES: usize = 72;

pub struct ThreadNames {
    names: DashSet<Arc<str>, RandomState>,
    bytes: AtomicUsize,
    cap_bytes: usize,
}

impl ThreadNames {
    pub fn new(cap_bytes: usize) -> Self {
        Self { names: DashSet::default(), bytes: AtomicUsize::new(0), cap_bytes }
    }

    pub fn intern(&self, name: &str) -> Arc<str> {
        if let Some(known) = self.names.get(name) {
            return known.clone();
        }
        if self.memory_bytes() + ENTRY_BYTES + name.len() > self.cap_bytes {
            return OTHER_THREADS.clone();
        }
        let name: Arc<str> = name.into();
        if self.names.insert(name.clone()) {
            self.bytes.fetch_add(ENTRY_BYTES + name.len(), Relaxed);
        }
        name
    }

    /// Forgets the names that nothing refers to, if room is short.
    pub fn make_room(&self) {
        if self.memory_bytes() > self.cap_bytes / 2 {
            self.names.retain(|name| {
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
