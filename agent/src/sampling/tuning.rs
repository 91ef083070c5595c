//! The two intervals in force, where every thread can read them.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};

pub const JVM_DEFAULT_INTERVAL_BYTES: u32 = 512 << 10;
/// Before JDK 25 the JVM miscounts at the end of an allocation buffer, by up to one interval each time. This is the
/// coarsest at which the bias stays near 3% on a small heap; docs/sampling.md has the figures.
const COARSEST_BEFORE_25_BYTES: u32 = 64 << 10;
/// Below this the JVM might as well report everything, which it does without bias.
const MIN_JVM_INTERVAL_BYTES: u32 = 128;

static CURRENT: AtomicU64 = AtomicU64::new(0);
static REPORTING: AtomicBool = AtomicBool::new(false);
static HALTED: AtomicBool = AtomicBool::new(false);
/// The interval under which a thread that the agent has not seen start drew its gap.
static UNSEEN_THREAD_INTERVAL_BYTES: AtomicU32 = AtomicU32::new(JVM_DEFAULT_INTERVAL_BYTES);

/// A thread notices a change only after its current gap, so that gap is never made long.
pub fn jvm_interval_for(interval_bytes: u32, feature_version: u32) -> u32 {
    let coarsest = if feature_version >= 25 { JVM_DEFAULT_INTERVAL_BYTES } else { COARSEST_BEFORE_25_BYTES };
    Some(interval_bytes.min(coarsest)).filter(|&bytes| bytes >= MIN_JVM_INTERVAL_BYTES).unwrap_or(0)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tuning {
    pub interval_bytes: u32,
    pub jvm_interval_bytes: u32,
}

impl Tuning {
    pub fn new(session_interval_bytes: Option<u32>, measuring: bool, feature_version: u32) -> Self {
        let interval_bytes = session_interval_bytes.unwrap_or(u32::MAX);
        Self {
            interval_bytes,
            jvm_interval_bytes: if measuring { 0 } else { jvm_interval_for(interval_bytes, feature_version) },
        }
    }

    #[inline]
    pub fn current() -> Self {
        let packed = CURRENT.load(Relaxed);
        Self { interval_bytes: packed as u32, jvm_interval_bytes: (packed >> 32) as u32 }
    }

    pub fn publish(self) {
        CURRENT.store(u64::from(self.interval_bytes) | u64::from(self.jvm_interval_bytes) << 32, Relaxed);
    }
}

/// For a start before the JVM's: its first threads will draw their gaps under the current interval.
pub fn adopt_unseen_threads() {
    UNSEEN_THREAD_INTERVAL_BYTES.store(Tuning::current().jvm_interval_bytes, Relaxed);
}

/// For a stop: threads that start from now on draw their gaps under the JVM's default.
pub fn forget_unseen_threads() {
    UNSEEN_THREAD_INTERVAL_BYTES.store(JVM_DEFAULT_INTERVAL_BYTES, Relaxed);
}

pub fn unseen_thread_interval_bytes() -> u32 {
    UNSEEN_THREAD_INTERVAL_BYTES.load(Relaxed)
}

pub fn set_reporting(reporting: bool) {
    REPORTING.store(reporting, Relaxed);
}

/// Whether the JVM reports allocations to this agent.
pub fn is_reporting() -> bool {
    REPORTING.load(Relaxed)
}

/// Ends all recording in this process for good, without a call into the JVM.
pub fn halt() {
    HALTED.store(true, Relaxed);
}

#[inline]
pub fn is_halted() -> bool {
    HALTED.load(Relaxed)
}
