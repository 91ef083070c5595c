//! Tells `free`, in one load, that a block is not among the samples.

use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

const INDEX_BITS: u32 = 18;

/// How many sampled blocks have each index. A counter that fills up stays full.
static COUNTS: [AtomicU8; 1 << INDEX_BITS] = [const { AtomicU8::new(0) }; 1 << INDEX_BITS];

/// Neighbouring blocks get neighbouring counters, which keeps a thread's frees within a few cache lines.
#[inline(always)]
fn counter(address: usize) -> &'static AtomicU8 {
    &COUNTS[((address ^ (address >> INDEX_BITS)) >> 4) % COUNTS.len()]
}

/// Whatever handed the block to this thread has also made its count visible here.
#[inline(always)]
pub fn may_hold(address: usize) -> bool {
    counter(address).load(Relaxed) != 0
}

pub(super) fn add(address: usize) {
    let _ = counter(address).fetch_update(Relaxed, Relaxed, |count| count.checked_add(1));
}

pub(super) fn remove(address: usize) {
    let _ = counter(address).fetch_update(Relaxed, Relaxed, |count| (count != u8::MAX).then(|| count - 1));
}
