//! How to set the JVM's `bytes_until_sample` so that the object with the sample point in it causes an event.
//!
//! An early event costs a fraction of a microsecond, and a late one loses a sample. Before JDK 25 the JVM is late in one
//! case: an object too large for the rest of the TLAB, and smaller than the alarm, goes outside the TLAB with no event,
//! and the JVM then forgets what had been used inside.
//!
//! ```text
//!   top                end of the TLAB
//!    |------ free ------|
//!    |--- used ---|======= object ======|      no event if its size < alarm, and `used` is forgotten
//! ```
//!
//! So an alarm is safe if it is at most half the free bytes, since any such object is then larger, or if it leaves room
//! for all the free bytes to be forgotten.

/// How a JDK's sampler counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AlarmKind {
    Exact,
    Forgetful,
    /// After an allocation outside the TLAB it also leaves the rest of that TLAB without an alarm.
    ForgetfulAndUnarmed,
}

/// A thread's allocation state, just after an allocation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tlab {
    /// The clock: all that the thread has allocated, inside TLABs and outside them.
    pub allocated_bytes: u64,
    pub free_bytes: u64,
    /// Of this TLAB or the next, whichever is larger.
    pub size_bytes: u64,
    /// Whether an object has gone outside the TLAB since the last collection.
    pub has_slow_allocations: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Alarm {
    pub bytes_until_sample: u64,
    /// Where the JVM will not mark the alarm in the TLAB: the free bytes that the agent must leave in it.
    pub tlab_limit_bytes: Option<u64>,
}

impl Alarm {
    /// For use outside an event.
    pub const NEXT_ALLOCATION: Self = Self { bytes_until_sample: 0, tlab_limit_bytes: Some(0) };

    /// An event at the first object that ends more than `bytes` from now, or sooner. It is for use inside an event.
    #[inline]
    pub fn after(bytes: u64, kind: AlarmKind, is_outside_tlab: impl FnOnce() -> bool) -> Self {
        if kind == AlarmKind::ForgetfulAndUnarmed && is_outside_tlab() {
            Self { bytes_until_sample: 0, tlab_limit_bytes: Some(bytes) }
        } else {
            Self { bytes_until_sample: bytes, tlab_limit_bytes: None }
        }
    }
}

/// The longest step towards a point `distance` bytes ahead that a forgetful JVM cannot overshoot.
#[inline]
pub(super) fn safe_step(distance: u64, tlab: &Tlab) -> u64 {
    let free = tlab.free_bytes;
    let beyond = distance.saturating_sub(free);
    // A later TLAB can be forgotten too, but only one that is less than twice what is left of the step.
    let with_room_to_forget = beyond.min((free + beyond / 3).max(distance.saturating_sub(tlab.size_bytes)));
    distance.min(free / 2).max(with_room_to_forget)
}
