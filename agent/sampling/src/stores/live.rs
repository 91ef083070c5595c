//! The traces whose objects are not known to be dead, in shards, thinned at the cap.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::{Mutex, MutexGuard};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::handles::Handles;
use super::trace::Trace;

const MIN_SHARDS: usize = 4;
const MAX_SHARDS: usize = 32;
const MIN_TRACES_PER_SHARD: usize = 256;
/// So many traces in a row go to one shard, which meanwhile stays in the processor's cache.
const TRACES_PER_TURN: usize = 8;

/// A trace whose object is being followed.
pub struct Tracked {
    pub trace: Trace,
    /// Where the shard keeps the object's handle, until the store is closed.
    pub slot: u32,
    /// The low halves of the counts at birth. They wrap, so compare them by difference.
    pub born_pauses: u32,
    pub born_cycles: u32,
    /// The first sweep that found it a survivor, or 0.
    pub cached_since_sweep: u32,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Counts {
    pub samples: u64,
    pub dropped: u64,
    pub unfollowed: u64,
    pub frames: u64,
    pub allocated_bytes: f64,
}

pub struct Shard<H> {
    /// In the order of their slots.
    pub tracked: Vec<Tracked>,
    /// It also has those of traces that have left since the last sweep. Only a sweep can release them.
    pub handles: Handles<H>,
    pub counts: Counts,
    pub closed: bool,
}

/// What one sampling thread at a time needs in order to record without sharing anything.
#[derive(Debug)]
pub struct RecorderState {
    shard: usize,
    traces: usize,
    pub(super) last_thread_name: Option<Arc<str>>,
    pub(super) random: SmallRng,
    /// Addresses that the next sample will probably write to, for a caller that can prefetch.
    pub next_writes: [usize; 4],
}

impl RecorderState {
    pub fn new(seed: u64) -> Self {
        let mut random = SmallRng::seed_from_u64(seed);
        Self {
            shard: random.random_range(0..MAX_SHARDS),
            traces: 0,
            last_thread_name: None,
            random,
            next_writes: [0; 4],
        }
    }
}

pub struct Live<H> {
    /// No call into the JVM is made under these locks, so a safepoint never keeps one held.
    pub shards: Box<[Mutex<Shard<H>>]>,
    shard_capacity: usize,
    /// A trace that stands for fewer bytes than this is kept with that share as its probability, and re-weighted.
    floor_bytes: AtomicU64,
}

impl<H> Live<H> {
    /// Beside each entry: the JVM's own slot for the handle, and the handle, which has two places in [`Handles`].
    const TRACE_BYTES: usize = size_of::<Tracked>() + 8 + 2 * size_of::<H>();

    pub fn new(cap_bytes: usize) -> Self {
        let capacity = cap_bytes / Self::TRACE_BYTES;
        let count = (capacity / MIN_TRACES_PER_SHARD).clamp(MIN_SHARDS, MAX_SHARDS);
        let shard =
            || Shard { tracked: Vec::new(), handles: Handles::default(), counts: Counts::default(), closed: false };
        let shards = (0..count).map(|_| Mutex::new(shard())).collect();
        Self { shards, shard_capacity: capacity / count, floor_bytes: AtomicU64::new(0) }
    }

    #[inline]
    pub fn keep_probability(&self, trace_bytes: f64) -> f64 {
        (trace_bytes / self.floor_bytes.load(Relaxed).max(1) as f64).min(1.0)
    }

    /// Takes turns among the shards so that they fill evenly, and steps round one that is busy.
    #[inline]
    pub fn lock_any(&self, recorder: &mut RecorderState) -> MutexGuard<'_, Shard<H>> {
        recorder.traces += 1;
        recorder.shard += usize::from(recorder.traces.is_multiple_of(TRACES_PER_TURN));
        for _ in 0..self.shards.len() {
            if let Some(shard) = self.shards[recorder.shard % self.shards.len()].try_lock() {
                return shard;
            }
            recorder.shard += 1;
        }
        self.shards[recorder.shard % self.shards.len()].lock()
    }

    #[inline]
    pub fn push(&self, shard: &mut Shard<H>, tracked: Tracked, recorder: &mut RecorderState) {
        if shard.tracked.len() >= self.shard_capacity {
            self.thin(shard, &mut recorder.random);
        }
        let length = shard.tracked.len();
        if length == shard.tracked.capacity() {
            shard.tracked.reserve_exact((length / 2).max(16).min(self.shard_capacity - length));
        }
        shard.tracked.push(tracked);
        let next = shard.tracked.as_ptr_range().end.addr();
        recorder.next_writes =
            [std::ptr::from_ref(shard).addr(), next, next + size_of::<Tracked>() - 1, shard.handles.next_address()];
    }

    /// Lets more traces in again when a sweep found the store far from full.
    pub fn relax(&self, traces_before_sweep: usize) {
        if traces_before_sweep < self.shard_capacity * self.shards.len() / 3 {
            self.floor_bytes.store(self.floor_bytes.load(Relaxed) / 2, Relaxed);
        }
    }

    pub fn counts(&self) -> (Counts, usize) {
        self.shards.iter().fold((Counts::default(), 0), |(sum, traces), shard| {
            let shard = shard.lock();
            let counts = Counts {
                samples: sum.samples + shard.counts.samples,
                dropped: sum.dropped + shard.counts.dropped,
                unfollowed: sum.unfollowed + shard.counts.unfollowed,
                frames: sum.frames + shard.counts.frames,
                allocated_bytes: sum.allocated_bytes + shard.counts.allocated_bytes,
            };
            (counts, traces + shard.tracked.len())
        })
    }

    pub fn memory_bytes(&self) -> usize {
        self.shards.iter().map(|shard| shard.lock().tracked.capacity() * Self::TRACE_BYTES).sum()
    }

    /// A trace at or above the floor is left alone, so long-lived ones are not thinned again each time garbage fills up.
    #[cold]
    fn thin(&self, shard: &mut Shard<H>, random: &mut SmallRng) {
        let Shard { tracked, counts, .. } = shard;
        loop {
            tracked.retain_mut(|entry| {
                let probability = self.keep_probability(entry.trace.bytes());
                let kept = random.random_bool(probability);
                if kept {
                    entry.trace.weight /= probability;
                } else {
                    counts.dropped += 1;
                }
                kept
            });
            if tracked.len() <= self.shard_capacity / 8 * 7 {
                return;
            }
            let lightest = tracked.iter().map(|entry| entry.trace.bytes()).fold(f64::INFINITY, f64::min);
            self.floor_bytes.fetch_max((lightest * 1.5) as u64 + 1, Relaxed);
        }
    }
}
