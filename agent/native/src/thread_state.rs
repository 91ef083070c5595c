//! Each thread's countdown to its next sample.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use heapmon_sampling::sampler::draw_gap_bytes;
use rand::SeedableRng;
use rand::rngs::SmallRng;

use crate::arch;

const NOT_SAMPLING: u64 = u64::MAX;
/// `operator new` may round a size up to its alignment before it calls on.
const MAX_ROUNDING_BYTES: usize = 4096;

/// The interval plus one, so that it differs from the zero that a new thread starts with.
static RATE: AtomicU64 = AtomicU64::new(NOT_SAMPLING);
static NEXT_SEED: AtomicU64 = AtomicU64::new(0);

/// Starts as zeroes, and has no destructor: threads allocate before and after Rust's thread-locals exist.
pub struct ThreadState {
    /// The `RATE` that `bytes_until_sample` was drawn under.
    rate: Cell<u64>,
    bytes_until_sample: Cell<usize>,
    /// One more than the size that a hooked function such as `strdup` is now getting from `malloc`, or zero.
    wrapped: Cell<usize>,
    seed: Cell<u64>,
    /// Inside the tracker, whose own calls are not the program's.
    pub is_busy: Cell<bool>,
}

/// Every thread starts a new countdown at its next allocation. `None` stops sampling.
pub fn set_interval(interval_bytes: Option<u32>) {
    RATE.store(interval_bytes.map_or(NOT_SAMPLING, |bytes| u64::from(bytes) + 1), Relaxed);
}

pub fn interval_bytes() -> Option<u32> {
    u32::try_from(RATE.load(Relaxed) - 1).ok()
}

/// Raises the interval to at least this, unless sampling has stopped.
pub fn raise_interval(interval_bytes: u32) {
    RATE.fetch_max(u64::from(interval_bytes) + 1, Relaxed);
}

pub fn seed_threads(seed: u64) {
    NEXT_SEED.store(seed, Relaxed);
}

impl ThreadState {
    #[inline(always)]
    pub fn current() -> &'static Self {
        const { assert!(size_of::<Self>() <= size_of::<arch::ThreadBlock>()) };
        // SAFETY: the block is large enough, zeroes are a valid state, and nothing else uses it. It lasts as long as its
        // thread, which the reference cannot leave, as the state is not `Sync`.
        unsafe { &*arch::thread_block().cast() }
    }

    /// Counts an allocation, and says whether it is passed over. If not, [`Self::pick`] must follow.
    #[inline(always)]
    pub fn skips(&self, size_bytes: usize) -> bool {
        let skips = self.rate.get() == RATE.load(Relaxed) && size_bytes < self.bytes_until_sample.get();
        if skips {
            self.bytes_until_sample.set(self.bytes_until_sample.get() - size_bytes);
        }
        skips
    }

    /// If the allocation is a sample, gives the interval that it was picked under.
    pub fn pick(&self, size_bytes: usize) -> Option<u32> {
        let rate = RATE.load(Relaxed);
        let interval_bytes = u32::try_from(rate - 1).ok();
        // The distribution has no memory, so starting a new one adds no bias.
        if self.rate.replace(rate) != rate {
            self.restart_countdown(interval_bytes);
            if self.skips(size_bytes) {
                return None;
            }
        }
        self.restart_countdown(interval_bytes);
        interval_bytes.filter(|_| !self.is_wrapped(size_bytes))
    }

    /// Whether this allocation serves an outer one, which is counted in its place.
    #[inline]
    pub fn is_wrapped(&self, size_bytes: usize) -> bool {
        let wrapped = self.wrapped.get();
        wrapped != 0 && size_bytes.wrapping_add(1).wrapping_sub(wrapped) <= MAX_ROUNDING_BYTES
    }

    /// A C++ exception skips the clearing, as a landing pad here would have to suit every library's unwinder.
    /// That is why the mark is a size: left behind, it hides only requests as large as the one that failed.
    #[inline]
    pub fn wrapping(&self, size_bytes: usize, call: impl FnOnce() -> usize) -> usize {
        self.wrapped.set(size_bytes.wrapping_add(1));
        let result = call();
        self.wrapped.set(0);
        result
    }

    /// A generator that nothing else has used.
    pub fn random(&self) -> SmallRng {
        let seed = if self.seed.get() == 0 { NEXT_SEED.fetch_add(1 << 40, Relaxed) } else { self.seed.get() };
        self.seed.set(seed.wrapping_add(1));
        SmallRng::seed_from_u64(seed)
    }

    fn restart_countdown(&self, interval_bytes: Option<u32>) {
        self.bytes_until_sample.set(match interval_bytes {
            None => usize::MAX,
            Some(0) => 0,
            Some(bytes) => draw_gap_bytes(&mut self.random(), bytes) as usize,
        });
    }
}
