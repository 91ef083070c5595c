//! Finds an allocation's stack and class, in pooled scratch space.
//!
//! Scratch space belongs to processors, not threads: ten thousand threads need no more than a few, and it is warm in
//! the cache of the processor that uses it.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use heapmon_model::options::Options;
use heapmon_model::profile::FrameId;
use heapmon_prefetch::prefetch;
use heapmon_sampling::stores::{Label, MAX_THREAD_NAME_UNITS, RecorderState};
use heapmon_sampling::symbols::{ClassId, Symbols};
use parking_lot::Mutex;

use super::classes::ClassCache;
use super::closing::Closing;
use crate::jvm::stacks::{StackCapture, StackScratch};
use crate::jvm::{Allocation, Jvm, ThreadIdentity};
use crate::support::os;

const MAX_SLOTS: usize = 64;
const MAX_CLASS_CACHE_BYTES: usize = 16 << 10;
/// A frame in JVMTI's buffer, and its id from each of the two paths.
const BYTES_PER_FRAME: usize = 24;

pub struct Scratch {
    pub stack: Vec<FrameId>,
    pub labels: Vec<Label>,
    pub thread: ThreadIdentity,
    pub recorder: RecorderState,
    stacks: StackScratch,
    classes: ClassCache,
    unreported_nanos: u64,
}

impl Scratch {
    /// Counts time towards [`SiteResolver::nanos`].
    pub fn add_time(&mut self, spent: Duration) {
        self.unreported_nanos += spent.as_nanos() as u64;
    }

    #[inline]
    fn memory_bytes(&self) -> usize {
        size_of::<Self>()
            + self.stack.capacity() * size_of::<FrameId>()
            + self.thread.memory_bytes()
            + self.stacks.memory_bytes()
            + self.classes.memory_bytes()
    }
}

/// On a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Slot {
    /// Held across calls into the JVM, so it is only ever tried.
    scratch: Mutex<Option<Box<Scratch>>>,
    nanos: AtomicU64,
    bytes: AtomicUsize,
}

pub struct SiteResolver {
    pub stacks: Arc<StackCapture>,
    symbols: Arc<Symbols>,
    slots: Box<[Slot]>,
    class_cache_bytes: usize,
    /// Spent by threads that found every slot taken.
    unpooled_nanos: AtomicU64,
    closing: Closing,
}

impl SiteResolver {
    pub fn new(symbols: Arc<Symbols>, options: &Options, cap_bytes: usize) -> Self {
        let pool_bytes = cap_bytes / 5 * 2;
        let class_cache_bytes = MAX_CLASS_CACHE_BYTES.min(pool_bytes / 16);
        let slots = (pool_bytes / (size_of::<Scratch>() + class_cache_bytes + options.max_depth * BYTES_PER_FRAME))
            .clamp(2, MAX_SLOTS);
        Self {
            stacks: Arc::new(StackCapture::new(
                symbols.clone(),
                options.stacks,
                options.max_depth,
                cap_bytes - pool_bytes,
            )),
            symbols,
            slots: (0..slots).map(|_| Slot::default()).collect(),
            class_cache_bytes,
            unpooled_nanos: AtomicU64::new(0),
            closing: Closing::default(),
        }
    }

    /// Calls `then` with the class, and with scratch space that holds the stack.
    #[inline(always)]
    pub fn resolve(&self, allocation: &Allocation<'_>, then: impl FnOnce(ClassId, &mut Scratch)) {
        let jvm = allocation.jvm;
        let (before, after) = self.slots.split_at(os::current_processor() % self.slots.len());
        let mut pooled = after.iter().chain(before).find_map(|slot| Some((slot, slot.scratch.try_lock()?)));
        let mut spare = None;
        let scratch = match &mut pooled {
            Some((_, held)) => held.get_or_insert_with(|| self.new_scratch(self.class_cache_bytes)),
            None => spare.insert(self.new_scratch(0)),
        };
        // The program has emptied the caches since the last sample. These misses can overlap with the walk's.
        scratch.recorder.next_writes.into_iter().for_each(prefetch);
        self.stacks.capture(jvm, &mut scratch.stacks, &mut scratch.stack);
        then(scratch.classes.id(jvm, allocation.class, &scratch.stack, &self.symbols), scratch);

        let (nanos, bytes) = (std::mem::take(&mut scratch.unreported_nanos), scratch.memory_bytes());
        let Some((slot, held)) = pooled else {
            self.unpooled_nanos.fetch_add(nanos, Relaxed);
            return spare.into_iter().for_each(|mut scratch| scratch.classes.clear(jvm));
        };
        slot.nanos.store(slot.nanos.load(Relaxed) + nanos, Relaxed);
        slot.bytes.store(bytes, Relaxed);
        drop(held);
        if self.closing.has_begun() {
            empty(slot, jvm);
        }
    }

    /// Gives back the scratch space, and its references to classes.
    pub fn close(&self, jvm: Jvm<'_>) {
        self.closing.begin();
        self.slots.iter().for_each(|slot| empty(slot, jvm));
    }

    pub fn nanos(&self) -> u64 {
        self.slots.iter().map(|slot| slot.nanos.load(Relaxed)).sum::<u64>() + self.unpooled_nanos.load(Relaxed)
    }

    pub fn memory_bytes(&self) -> usize {
        self.slots.iter().map(|slot| slot.bytes.load(Relaxed)).sum::<usize>() + self.stacks.memory_bytes()
    }

    #[cold]
    fn new_scratch(&self, class_cache_bytes: usize) -> Box<Scratch> {
        Box::new(Scratch {
            stack: Vec::new(),
            labels: Vec::new(),
            // One more than the stores keep, so that they can tell a name that is too long.
            thread: ThreadIdentity::new(MAX_THREAD_NAME_UNITS + 1),
            recorder: RecorderState::new(os::random_seed()),
            stacks: StackScratch::default(),
            classes: ClassCache::new(class_cache_bytes),
            unreported_nanos: 0,
        })
    }
}

fn empty(slot: &Slot, jvm: Jvm<'_>) {
    if let Some(mut scratch) = slot.scratch.try_lock().and_then(|mut held| held.take()) {
        slot.bytes.store(0, Relaxed);
        scratch.classes.clear(jvm);
    }
}
