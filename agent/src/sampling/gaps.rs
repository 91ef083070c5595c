//! Draws the JVM's gaps for it.
//!
//! HotSpot has one generator for all threads, and seeds it again from each new thread's address. Addresses are reused,
//! so a program that starts many threads gets the same few gaps over and over. JDK 11 also shortens the gap that follows
//! a large object. Where the gap cannot be replaced, the JVM's own stays.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use heapmon_hotspot::{allocator, walker};
use heapmon_sampling::sampler::Countdown;

use super::tuning::{JVM_DEFAULT_INTERVAL_BYTES, Tuning};
use crate::jvm::Jvm;

/// Threads that may start with the JVM's own gaps before reports warn of it.
const HARMLESS_THREADS: u32 = 200;

static ALLOWED: AtomicBool = AtomicBool::new(true);
static THREADS_LEFT_ALONE: AtomicU32 = AtomicU32::new(0);

/// For the start of a session.
pub fn allow(allowed: bool) {
    ALLOWED.store(allowed, Relaxed);
    THREADS_LEFT_ALONE.store(0, Relaxed);
}

/// For a thread that has allocated nothing yet.
pub fn recognise() {
    allocator::recognise_gap([Tuning::current().jvm_interval_bytes, JVM_DEFAULT_INTERVAL_BYTES]);
}

/// For a thread that is inside a report.
#[inline]
pub fn redraw(jvm: Jvm<'_>, countdown: &mut Countdown) {
    if ALLOWED.load(Relaxed) {
        allocator::set_gap(jvm.own_env(), countdown.draw_jvm_gap_bytes());
    }
}

/// For a thread that has just started.
pub fn redraw_first(jvm: Jvm<'_>, countdown: &mut Countdown) {
    recognise();
    if !(ALLOWED.load(Relaxed) && allocator::is_gap_recognised() && walker::why_off().is_none()) {
        THREADS_LEFT_ALONE.fetch_add((countdown.rate().jvm_interval_bytes() != 0).into(), Relaxed);
    } else if allocator::buffer().is_none() {
        // A thread that native code attaches has a buffer already, with the end of its gap marked in it.
        redraw(jvm, countdown);
    }
}

/// What a reader of the numbers should know, if anything.
pub fn note() -> Option<String> {
    let threads = THREADS_LEFT_ALONE.load(Relaxed);
    (threads > HARMLESS_THREADS).then(|| {
        format!(
            "{threads} threads started while the JVM chose its own sampling points, which repeat from thread to thread. \
             Totals may be off by more than their error bars."
        )
    })
}
