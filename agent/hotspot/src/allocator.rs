//! The calling thread's allocation buffer, and its gap: the bytes until the JVM next reports an allocation.
//!
//! The gap is the one word of the JVM's that heapmon writes. Only its own thread reads it, any value is valid, and it
//! decides nothing but when a report is made. Its place is not exported, so it is written only once it has been
//! recognised by its contents. docs/sampling.md says why it is written at all.

use std::ops::Range;
use std::ptr;
use std::sync::OnceLock;

use crate::VmStructs;
use crate::memory::read;
use crate::walker::{OwnEnv, current_java_thread, java_thread_of};

/// From the start of a `JavaThread`. It is set once the word has been recognised.
static GAP_OFFSET: OnceLock<usize> = OnceLock::new();

/// Looks for the gap on a thread that has allocated nothing, and was made under one of these intervals.
///
/// A thread's first gap follows from the address of the word that holds it, so a match proves where that word is.
pub fn recognise_gap(intervals_bytes: [u32; 2]) {
    if GAP_OFFSET.get().is_none()
        && let Some(thread) = current_java_thread()
        && let Some(before) = VmStructs::get().and_then(|vm| vm.offset("Thread", "_allocated_bytes"))
    {
        let offset = before + size_of::<u64>();
        // SAFETY: the word follows an exported field of `Thread`, and `JavaThread`'s own fields follow it.
        let word = unsafe { read::<usize>(thread + offset) };
        if intervals_bytes.iter().any(|&interval| is_first_gap(thread + offset, word, interval)) {
            GAP_OFFSET.get_or_init(|| offset);
        }
    }
}

pub fn is_gap_recognised() -> bool {
    GAP_OFFSET.get().is_some()
}

/// Replaces this thread's gap, once the word has been recognised. It takes effect if the thread has no allocation
/// buffer yet, or is inside a report.
#[inline]
pub fn set_gap(env: OwnEnv<'_>, bytes: usize) {
    if let Some(offset) = GAP_OFFSET.get()
        && let Some(thread) = java_thread_of(env)
    {
        // SAFETY: the word has been recognised as the gap, and belongs to this thread.
        unsafe { ptr::with_exposed_provenance_mut::<usize>(thread + offset).write_volatile(bytes) }
    }
}

/// HotSpot seeds a 48-bit linear congruential generator with the low half of the address, and uses 26 bits of it.
fn is_first_gap(address: usize, gap_bytes: usize, interval_bytes: u32) -> bool {
    /// Covers the steps of the JVM's log table.
    const TOLERANCE: f64 = 0.001;
    let state = u64::from(address as u32).wrapping_mul(0x5_DEEC_E66D).wrapping_add(11) % (1 << 48);
    let log = (((state >> 22) + 1) as f64 / f64::from(1 << 26)).log2();
    let drawn = (gap_bytes as f64 - 1.0) / f64::from(interval_bytes) / -std::f64::consts::LN_2;
    // JDK 11's table is all zeros until sampling is first turned on. A gap near zero would prove nothing.
    log < -8.0 * TOLERANCE && [log, log.floor()].iter().any(|expected| (drawn - expected).abs() < TOLERANCE)
}

/// The addresses in this thread's allocation buffer. A collection may retire it at any moment.
pub struct Buffer {
    pub used: Range<usize>,
    pub free_bytes: usize,
}

/// `None` also where the thread has none.
pub fn buffer() -> Option<Buffer> {
    let vm = VmStructs::get()?;
    let buffer = current_java_thread()? + vm.offset("Thread", "_tlab")?;
    // SAFETY: the buffer's description is part of this thread's `JavaThread`, and these fields are words.
    let field = |name| Some(unsafe { read::<usize>(buffer + vm.offset("ThreadLocalAllocBuffer", name)?) });
    let (start, top, end) = (field("_start")?, field("_top")?, field("_end")?);
    (start != 0 && start <= top).then_some(Buffer { used: start..top, free_bytes: end.checked_sub(top)? })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_words_are_not_taken_for_a_gap() {
        for address in (0x7f00_0000_0000..0x7f00_0010_0000_usize).step_by(8) {
            for word in [0, 1, address, usize::MAX] {
                assert!(!is_first_gap(address, word, 512 << 10) && !is_first_gap(address, word, 0));
            }
        }
    }

    #[test]
    fn without_a_jvm_nothing_is_read() {
        recognise_gap([512 << 10; 2]);
        assert!(!is_gap_recognised() && buffer().is_none());
    }
}
