//! Sampling on a thread's exact count of allocated bytes. The JVM's own sampler serves only as an alarm.
//!
//! ```text
//!   clock ──────┬─────────────┬────────•────┬──────────────────•──>
//!               │  passed over│   picked    │                  next point
//! ```

use rand::SeedableRng;
use rand::rngs::SmallRng;

use super::alarm::{AlarmKind, Tlab, safe_step};
use super::geometric::{draw_gap_bytes, weight};

/// A thread takes safe steps for its first bytes, and for good once it has made an object that can go outside a TLAB.
/// One that never does so needs only one event for each sample.
const PROBATION_BYTES: u64 = 16 << 20;
/// The JVM gives a TLAB up, and so allocates inside the next, if no more than this part of it is free.
const TLAB_WASTE_FRACTION: u64 = 64;
/// A point is drawn afresh after this much, so that a thread follows a new interval even if the old one was huge.
const REDRAW_BYTES: u64 = 4 << 20;
/// Objects are whole words.
const WORD_BYTES: u64 = 8;

#[derive(Debug, Clone)]
pub struct ClockSampler {
    /// The first object that ends at or after this reading of the clock is picked.
    point: u64,
    /// Where the next point is drawn: at this one, or sooner.
    redraw_at: u64,
    /// The interval under which `point` was drawn.
    interval_bytes: u32,
    careful_until: u64,
    last_size_bytes: u64,
    random: SmallRng,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Outcome {
    /// Present if the object is picked.
    pub weight: Option<f64>,
    /// If the point passed without an event: an unbiased estimate of the bytes that no sample will stand for.
    pub unseen_bytes: u64,
}

impl ClockSampler {
    pub fn new(interval_bytes: u32, clock: u64, seed: u64) -> Self {
        let (careful_until, random) = (clock + PROBATION_BYTES, SmallRng::seed_from_u64(seed));
        let mut sampler = Self { point: 0, redraw_at: 0, interval_bytes, careful_until, last_size_bytes: 0, random };
        sampler.draw_point(clock);
        sampler
    }

    /// Changes the interval at once. It is for a moment that does not depend on the point, so not for an event.
    pub fn restart(&mut self, interval_bytes: u32, clock: u64) {
        self.interval_bytes = interval_bytes;
        self.draw_point(clock);
    }

    #[inline]
    pub fn point(&self) -> u64 {
        self.point
    }

    /// Judges the object that has just brought the clock to `clock`. [`Self::next_step`] must follow.
    #[inline]
    pub fn on_event(&mut self, clock: u64, size_bytes: u64) -> Outcome {
        let start = clock.saturating_sub(size_bytes);
        let mut unseen_bytes = 0;
        self.last_size_bytes = size_bytes;
        if self.point <= start {
            unseen_bytes = u64::from(self.interval_bytes) + start - self.point;
            self.careful_until = u64::MAX;
            self.draw_point(start);
        }
        Outcome { weight: (self.point <= clock).then(|| weight(size_bytes, self.interval_bytes)), unseen_bytes }
    }

    /// The bytes that may be allocated before the next event, given the interval that is now in force.
    ///
    /// A new interval waits for `redraw_at`. An early event means that the point is near, so a draw there would lose it.
    #[inline]
    pub fn next_step(&mut self, tlab: &Tlab, interval_bytes: u32, kind: AlarmKind) -> u64 {
        let clock = tlab.allocated_bytes;
        if self.redraw_at <= clock {
            self.restart(interval_bytes, clock);
        }
        if tlab.has_slow_allocations || self.last_size_bytes > tlab.size_bytes / TLAB_WASTE_FRACTION {
            self.careful_until = u64::MAX;
        }
        let distance = self.redraw_at - clock - 1;
        let is_careful = kind != AlarmKind::Exact && clock < self.careful_until;
        let step = if is_careful { safe_step(distance, tlab) } else { distance };
        step / WORD_BYTES * WORD_BYTES
    }

    #[inline]
    fn draw_point(&mut self, clock: u64) {
        self.point = clock + draw_gap_bytes(&mut self.random, self.interval_bytes) as u64;
        self.redraw_at = self.point.min(clock + REDRAW_BYTES);
    }
}
