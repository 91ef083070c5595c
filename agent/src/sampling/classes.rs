//! A cache from classes to their ids. It holds classes weakly, so they can still be unloaded.

use heapmon_core::symbols::{ClassId, OVERFLOW_CLASS, Symbols};

use crate::jvm::{Jvm, Local, Weak};

#[derive(Clone, Copy)]
struct Entry {
    class: Weak,
    identity_hash: u32,
    id: ClassId,
}

/// Two ways to a set, the more recently added first.
type Set = [Option<Entry>; 2];

pub struct ClassCache {
    sets: Box<[Set]>,
}

impl ClassCache {
    pub fn new(cap_bytes: usize) -> Self {
        Self { sets: vec![[None; 2]; (cap_bytes / size_of::<Set>()).max(1)].into() }
    }

    #[inline]
    pub fn id(&mut self, jvm: Jvm<'_>, class: Local<'_>, symbols: &Symbols) -> ClassId {
        let Ok(identity_hash) = jvm.jvmti.identity_hash(class) else { return OVERFLOW_CLASS };
        let set = &mut self.sets[identity_hash as usize % self.sets.len()];
        let is_it = |entry: &&Entry| entry.identity_hash == identity_hash && jvm.refers_to(entry.class, class);
        if let Some(entry) = set.iter().flatten().find(is_it) {
            return entry.id;
        }
        let Ok(name) = jvm.jvmti.class_name(class) else { return OVERFLOW_CLASS };
        let id = symbols.intern_class(&name);
        set.swap(0, 1);
        if let Some(evicted) =
            std::mem::replace(&mut set[0], jvm.new_weak(class).map(|class| Entry { class, identity_hash, id }))
        {
            jvm.release(evicted.class);
        }
        id
    }

    pub fn release(self, jvm: Jvm<'_>) {
        self.sets.iter().flatten().flatten().for_each(|entry| jvm.release(entry.class));
    }

    pub fn memory_bytes(&self) -> usize {
        size_of_val(&*self.sets)
    }
}
