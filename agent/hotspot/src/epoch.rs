//! Tells a cache when what it knows about a method may have gone stale.

use std::sync::OnceLock;

use crate::perf::PerfCounter;

/// A number that changes in every safepoint, once all threads have stopped and before its work begins.
///
/// HotSpot redefines a class only in a safepoint, and frees a method only after a safepoint has found it on no stack.
/// So what was learnt about a running method holds for as long as this number stays the same.
/// `None` where the JVM has no performance counters. Not to be called before the JVM runs Java code.
#[inline]
pub fn safepoint_epoch() -> Option<u32> {
    // The count of safepoints would not do: it changes before the threads stop, so a method can still return after it.
    static SYNC_NANOS: OnceLock<Option<PerfCounter>> = OnceLock::new();
    SYNC_NANOS.get_or_init(|| PerfCounter::find("sun.rt.safepointSyncTime")).map(|counter| counter.value() as u32)
}
