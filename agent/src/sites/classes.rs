//! A cache from classes to their ids. It holds classes weakly, so they can still be unloaded.

use heapmon_model::profile::FrameId;
use heapmon_sampling::symbols::{ClassId, OVERFLOW_CLASS, Symbols};

use crate::jvm::{JWeak, Jvm, Local};

const GUESSES: usize = 256;
const WAYS: usize = 2;

struct Entry {
    class: JWeak,
    identity_hash: u32,
    id: ClassId,
}

/// The more recently added first.
type Set = [Option<Entry>; WAYS];

pub struct ClassCache {
    sets: Box<[Set]>,
    /// By a hash of a stack's top, the place in `sets` of the class that was last allocated there. A line nearly always
    /// allocates one class, and checking a guess costs a fraction of asking JVMTI for an identity hash.
    guesses: [u16; GUESSES],
    /// Of the symbols. The ids in `sets` are void in any other.
    epoch: u32,
}

impl ClassCache {
    pub fn new(cap_bytes: usize) -> Self {
        Self {
            sets: (0..(cap_bytes / size_of::<Set>()).max(1)).map(|_| Set::default()).collect(),
            guesses: [0; GUESSES],
            epoch: 0,
        }
    }

    #[inline(always)]
    pub fn id(&mut self, jvm: Jvm<'_>, class: Local<'_>, stack: &[FrameId], symbols: &Symbols) -> ClassId {
        let epoch = symbols.epoch();
        if self.epoch != epoch {
            self.epoch = epoch;
            self.clear(jvm);
        }
        let frame = |depth: usize| stack.get(depth).map_or(0, |frame| frame.index());
        let top = (frame(0) * 31 + frame(1)) % GUESSES;
        if let Some(entry) = &self.sets.as_flattened()[usize::from(self.guesses[top])]
            && jvm.refers_to(&entry.class, class)
        {
            return entry.id;
        }
        let Some((place, id)) = self.look_up(jvm, class, symbols) else { return OVERFLOW_CLASS };
        self.guesses[top] = place as u16;
        id
    }

    /// Also gives the class's place in `sets`.
    #[inline(never)]
    fn look_up(&mut self, jvm: Jvm<'_>, class: Local<'_>, symbols: &Symbols) -> Option<(usize, ClassId)> {
        let identity_hash = jvm.jvmti.identity_hash(class).ok()?;
        let index = identity_hash as usize % self.sets.len();
        let set = &mut self.sets[index];
        for (way, entry) in set.iter().enumerate() {
            if let Some(entry) = entry
                && entry.identity_hash == identity_hash
                && jvm.refers_to(&entry.class, class)
            {
                return Some((index * WAYS + way, entry.id));
            }
        }
        let name = jvm.jvmti.class_name(class).ok()?;
        let id = symbols.intern_class(&name, || jvm.holds_references(class, &name));
        set.swap(0, 1);
        if let Some(evicted) =
            std::mem::replace(&mut set[0], jvm.new_weak(class).map(|class| Entry { class, identity_hash, id }))
        {
            jvm.release(evicted.class);
        }
        Some((index * WAYS, id))
    }

    #[cold]
    pub fn clear(&mut self, jvm: Jvm<'_>) {
        self.sets.iter_mut().flatten().filter_map(Option::take).for_each(|entry| jvm.release(entry.class));
    }

    #[inline]
    pub fn memory_bytes(&self) -> usize {
        size_of_val(&*self.sets)
    }
}
