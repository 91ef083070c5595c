//! Interned thread names.

use std::sync::{Arc, LazyLock};

use dashmap::DashMap;
use foldhash::fast::RandomState;
use heapmon_model::profile::markers;

use super::room::Room;

/// In UTF-16 units, as Java counts them. A longer name is cut there, and marked.
pub const MAX_THREAD_NAME_UNITS: usize = 1024;

/// Stands for names that there was no room for.
pub static OTHER_THREADS: LazyLock<Arc<str>> = LazyLock::new(|| markers::OTHER_THREADS.into());

/// The table's slot and its slack, the counts of the `Arc`, and the allocator's header.
const ENTRY_BYTES: usize = 72;

/// Equal names are one allocation, so they can be compared by address.
pub struct ThreadNames {
    names: DashMap<Arc<str>, (), RandomState>,
    room: Arc<Room>,
}

impl ThreadNames {
    pub fn new(room: Arc<Room>) -> Self {
        // The default count of shards is read from the cgroup's files, at the JVM's start.
        let names = DashMap::with_hasher_and_shard_amount(RandomState::default(), 16);
        names.insert(OTHER_THREADS.clone(), ());
        Self { names, room }
    }

    /// `last` is the caller's memory of the previous answer, which saves a look-up while one thread keeps allocating.
    #[inline(always)]
    pub fn intern_after(&self, last: &mut Option<Arc<str>>, name: &str) -> Arc<str> {
        match last {
            Some(last) if **last == *name => last.clone(),
            _ => last.insert(cut(name).map_or_else(|| self.intern(name), |cut| self.intern(&cut))).clone(),
        }
    }

    fn intern(&self, name: &str) -> Arc<str> {
        if let Some(known) = self.names.get(name) {
            return known.key().clone();
        }
        if !self.room.threads_may_grow() {
            return OTHER_THREADS.clone();
        }
        self.names.entry(name.into()).or_insert_with(|| self.room.threads.change(0, name_bytes(name))).key().clone()
    }

    /// Forgets the names that nothing refers to.
    pub fn drop_unused(&self) {
        self.names.retain(|name, ()| {
            let is_used = Arc::strong_count(name) > 1;
            if !is_used {
                self.room.threads.change(name_bytes(name), 0);
            }
            is_used
        });
        self.names.shrink_to_fit();
    }
}

#[inline]
pub fn address(name: &Arc<str>) -> usize {
    name.as_ptr().addr()
}

pub fn name_bytes(name: &str) -> usize {
    ENTRY_BYTES + name.len()
}

/// `None` if the name is short enough.
fn cut(name: &str) -> Option<String> {
    if name.len() <= MAX_THREAD_NAME_UNITS {
        return None;
    }
    let mut units = 0;
    let (end, _) = name.char_indices().find(|(_, character)| {
        units += character.len_utf16();
        units > MAX_THREAD_NAME_UNITS
    })?;
    Some(format!("{}{}", &name[..end], markers::NAME_CUT))
}
