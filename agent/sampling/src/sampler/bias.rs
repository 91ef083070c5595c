//! How many bytes the JVM's own sampler may give to the wrong site, or to none. Each of its events stands for about one
//! of its intervals. docs/sampling.md names the causes.

use super::alarm::AlarmKind;

/// HotSpot's default `MinTLABSize`. JVMTI does not tell the size in use.
const LEAST_TLAB_BYTES: u64 = 2 << 10;
/// A thread hands its sum on once it has reached so many of the JVM's intervals.
const BATCH_INTERVALS: u64 = 4;

/// The part of all bytes that may lie in the rest of a TLAB that has no alarm. No event shows those, so this is a margin
/// above the worst that workloads with known answers have shown.
pub fn unarmed_share(kind: AlarmKind) -> f64 {
    if kind == AlarmKind::ForgetfulAndUnarmed { 0.1 } else { 0.0 }
}

/// The causes that can be counted on one thread.
#[derive(Debug, Clone)]
pub struct ThreadBias {
    kind: AlarmKind,
    pauses: u32,
    events: u64,
    bytes: u64,
}

impl ThreadBias {
    pub fn new(kind: AlarmKind, pauses: u32) -> Self {
        Self { kind, pauses, events: 0, bytes: 0 }
    }

    /// Now and then gives what it has added up.
    #[inline]
    pub fn on_event(&mut self, size_bytes: u64, pauses: u32, jvm_interval_bytes: u32) -> Option<u64> {
        self.events += 1;
        let (interval, follows_pause) =
            (u64::from(jvm_interval_bytes), std::mem::replace(&mut self.pauses, pauses) != pauses);
        (self.kind != AlarmKind::Exact).then_some(())?;
        // A forgetful JVM counts the unused end of a TLAB. After a collection that can be the whole cause of an event.
        // Otherwise it is half an object on average, for each object that meets the end.
        self.bytes +=
            if follows_pause { interval } else { interval * size_bytes.min(LEAST_TLAB_BYTES) / LEAST_TLAB_BYTES / 2 };
        (follows_pause || self.bytes > BATCH_INTERVALS * interval).then(|| std::mem::take(&mut self.bytes))
    }

    /// The next thread at this address gets the same points, so their errors add up and do not cancel. This is two
    /// standard deviations of one thread's, even if it has had no event.
    pub fn at_end(&self, jvm_interval_bytes: u32) -> u64 {
        self.bytes + (2.0 * (self.events as f64 + 2.0).sqrt() * f64::from(jvm_interval_bytes)) as u64
    }
}
