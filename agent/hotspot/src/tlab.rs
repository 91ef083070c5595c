//! A thread's count of allocated bytes, its TLAB, and the alarm of the JVM's sampler.
//!
//! These are the only words of the JVM's that heapmon writes, and each thread writes only its own:
//!
//! - `bytes_until_sample`. Any value is valid, and it decides nothing but when an event is sent. Its place is not
//!   exported, so it is proved by its contents first.
//! - The TLAB's `_end`, which is only ever lowered towards `_top`. That is how the JVM itself marks a sample point; it
//!   keeps the true end in the next word, which is checked each time.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicUsize, fence};

use heapmon_sampling::sampler::{Alarm, Tlab};

use crate::exports::{Exports, Unsupported};
use crate::memory::{WORD, read};
use crate::quirks::Quirks;
use crate::thread::JavaThread;
use crate::thread_list::ThreadList;

/// While ZGC changes the colour of a TLAB's pointers, one by one, their differences are larger than this.
const MAX_TLAB_BYTES: usize = 1 << 38;

static PROVED: OnceLock<TlabAccess> = OnceLock::new();

/// Offsets from the start of a `JavaThread`.
pub struct TlabAccess {
    start: usize,
    top: usize,
    end: usize,
    desired_words: usize,
    slow_allocations: usize,
    /// What was allocated outside TLABs, and in those that have been retired.
    retired_bytes: usize,
    bytes_until_sample: usize,
}

impl TlabAccess {
    #[inline]
    pub fn get() -> Option<&'static Self> {
        PROVED.get()
    }

    /// Looks for a thread that was made under one of these intervals, and has not been sampled since.
    ///
    /// Its first `bytes_until_sample` follows from the address of the word that holds it, so a match proves the place.
    /// On a release that is not known, `allocate` is asked for byte arrays of some lengths, which must show in the count.
    pub fn prove(
        own: Option<JavaThread<'_>>,
        intervals_bytes: [u32; 2],
        allocate: impl Fn(i32),
    ) -> Result<&'static Self, Unsupported> {
        if let Some(proved) = Self::get() {
            return Ok(proved);
        }
        let access = Self::new(Exports::get()?)?;
        let thread = own.ok_or(Unsupported::Unproved("the current thread"))?;
        let own = thread.address() + access.bytes_until_sample;
        let is_first = |address, word| intervals_bytes.iter().any(|&interval| is_first_draw(address, word, interval));
        let in_others = |list: ThreadList| {
            let has_first = |thread: usize| {
                let word = list.copy(thread).and_then(|copy| copy.word(access.bytes_until_sample));
                word.is_some_and(|word| is_first(thread + access.bytes_until_sample, word))
            };
            list.addresses().into_iter().flatten().any(has_first)
        };
        // SAFETY: the word follows an exported field of this thread's `Thread`, and `JavaThread`'s own fields follow it.
        if !(is_first(own, unsafe { read(own) }) || ThreadList::open().is_some_and(in_others)) {
            Err(Unsupported::Unproved("the JVM's count of bytes until a sample"))
        } else if !(Quirks::get().is_known || access.counts(thread, allocate)) {
            Err(Unsupported::Unproved("a thread's count of allocated bytes"))
        } else {
            Ok(PROVED.get_or_init(|| access))
        }
    }

    /// Small arrays go inside a TLAB, and the large one outside it or into a new one. A collection can spoil an attempt.
    fn counts(&self, thread: JavaThread<'_>, allocate: impl Fn(i32)) -> bool {
        const MAX_HEADER_BYTES: u64 = 32;
        let is_counted = |length: i32| {
            let before = self.read(thread).allocated_bytes;
            allocate(length);
            self.read(thread).allocated_bytes.wrapping_sub(before + length as u64) <= MAX_HEADER_BYTES
        };
        (0..3).any(|_| [64, 128, 1 << 20].into_iter().all(is_counted))
    }

    fn new(exports: Exports) -> Result<Self, Unsupported> {
        let (tlab, retired_bytes) =
            (exports.offset(&["Thread::_tlab"])?, exports.offset(&["Thread::_allocated_bytes"])?);
        let field = |name| Ok(tlab + exports.offset(&[&format!("ThreadLocalAllocBuffer::{name}")])?);
        if field("_desired_size")? != field("_end")? + 2 * WORD {
            return Err(Unsupported::Unproved("the true end of a TLAB"));
        }
        Ok(Self {
            start: field("_start")?,
            top: field("_top")?,
            end: field("_end")?,
            desired_words: field("_desired_size")?,
            slow_allocations: field("_slow_allocations")
                .or_else(|missing| field("_num_slow_allocations").or(Err(missing)))?,
            retired_bytes,
            bytes_until_sample: retired_bytes + WORD,
        })
    }

    /// A collection may retire the TLAB meanwhile, which moves its bytes to the other count. For a moment
    /// they are then in both, or on arm64 in neither, so only a reading after the pause is sure.
    #[inline(always)]
    pub fn read(&self, thread: JavaThread<'_>) -> Tlab {
        // SAFETY: these are words of the calling thread's `JavaThread`, and `_slow_allocations` is an `unsigned`.
        let (word, slow_allocations) = unsafe {
            (|offset| read::<usize>(thread.address() + offset), read::<u32>(thread.address() + self.slow_allocations))
        };
        loop {
            let [retired, start, top, end] = [self.retired_bytes, self.start, self.top, self.end].map(word);
            fence(Acquire);
            if [retired, start] == [self.retired_bytes, self.start].map(word) {
                return Tlab {
                    allocated_bytes: retired as u64 + span(start, top),
                    free_bytes: span(top, end),
                    size_bytes: span(start, end).max((word(self.desired_words) * WORD) as u64),
                    has_slow_allocations: slow_allocations != 0,
                };
            }
        }
    }

    /// Another thread's count. If that thread has ended, this is `None`, its last count, or a later thread's.
    pub fn allocated_bytes_of(&self, threads: &ThreadList, thread: usize) -> Option<u64> {
        let copy = threads.copy(thread)?;
        Some((copy.word(self.retired_bytes)? as u64).saturating_add(span(copy.word(self.start)?, copy.word(self.top)?)))
    }

    /// Whether the newest object in the TLAB ends at this address.
    pub fn is_top(&self, thread: JavaThread<'_>, address: usize) -> bool {
        // SAFETY: it is a word of the calling thread's `JavaThread`.
        address == unsafe { read::<usize>(thread.address() + self.top) }
    }

    #[inline(always)]
    pub fn set_alarm(&self, thread: JavaThread<'_>, alarm: Alarm) {
        let offsets = [self.bytes_until_sample, self.end, self.end + WORD, self.top];
        // SAFETY: these are aligned words of the calling thread's `JavaThread`, which the JVM reads and writes whole.
        let [bytes_until_sample, end, true_end, top] = offsets.map(|offset| unsafe {
            AtomicUsize::from_ptr(std::ptr::with_exposed_provenance_mut(thread.address() + offset))
        });
        bytes_until_sample.store(alarm.bytes_until_sample as usize, Relaxed);
        if let Some(limit_bytes) = alarm.tlab_limit_bytes {
            // Only this thread raises `_top`. If a collection retires the TLAB first, the exchange fails; if it does so
            // afterwards, it overwrites the result.
            let old_end = end.load(Relaxed);
            let excess = span(top.load(Relaxed), old_end).saturating_sub(limit_bytes) as usize;
            if true_end.load(Relaxed).wrapping_sub(old_end) < MAX_TLAB_BYTES {
                let _ = end.compare_exchange(old_end, old_end - excess / WORD * WORD, Relaxed, Relaxed);
            }
        }
    }
}

/// The bytes between two of a TLAB's pointers, or none if it is being retired or remapped.
#[inline(always)]
fn span(from: usize, to: usize) -> u64 {
    let bytes = to.wrapping_sub(from);
    if from != 0 && bytes < MAX_TLAB_BYTES { bytes as u64 } else { 0 }
}

/// HotSpot seeds a 48-bit linear congruential generator with the low half of the address, and uses 26 bits of it.
fn is_first_draw(address: usize, bytes: usize, interval_bytes: u32) -> bool {
    /// Covers the steps of the JVM's log table.
    const TOLERANCE: f64 = 0.001;
    let state = u64::from(address as u32).wrapping_mul(0x5_DEEC_E66D).wrapping_add(11) % (1 << 48);
    let log = (((state >> 22) + 1) as f64 / f64::from(1 << 26)).log2();
    let drawn = (bytes as f64 - 0.5) / f64::from(interval_bytes) / -std::f64::consts::LN_2;
    // JDK 11's table is all zeros until sampling is first turned on. A draw near zero would prove nothing.
    log < -8.0 * TOLERANCE && [log, log.floor()].iter().any(|expected| (drawn - expected).abs() < TOLERANCE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_words_are_not_taken_for_a_first_draw() {
        for address in (0x7f00_0000_0000..0x7f00_0010_0000_usize).step_by(8) {
            for word in [0, 1, address, usize::MAX] {
                assert!([512 << 10, 4096, 0].iter().all(|&interval| !is_first_draw(address, word, interval)));
            }
        }
    }

    #[test]
    fn a_half_retired_tlab_spans_nothing() {
        assert_eq!([(4096, 4160), (0, 4160), (4096, 0), (1 << 42, 1 << 43)].map(|(a, b)| span(a, b)), [64, 0, 0, 0]);
    }
}
