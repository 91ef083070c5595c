//! Turns the JVM's pauses into collection cycles, so that ages mean the same under each collector.
//!
//! Where a collection is one pause, HotSpot's counters say what each pause was. Elsewhere sentinels show when a cycle has
//! really cleared weak references.

mod collector;
mod counters;
mod sentinels;

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Instant;

use heapmon_sampling::stores::{Birth, GcEpoch};

use crate::clock::Clock;
use crate::jvm::{JWeak, Jvm};
pub use collector::Collector;
use counters::{Counters, Pause};
use sentinels::Sentinels;

const NEVER: u64 = u64::MAX;
const PAUSES_REMEMBERED: usize = 64;

/// Its fields are read one by one while a pause may write them. A mixed reading is harmless: it is followed by a wake-up.
pub struct Collections {
    pub collector: Collector,
    clock: Clock,
    counters: OnceLock<Option<Counters>>,
    sentinels: Sentinels,
    pauses: AtomicU64,
    /// When each of the latest pauses ended, by its number.
    pause_millis: [AtomicU64; PAUSES_REMEMBERED],
    cycles: AtomicU64,
    horizon_pauses: AtomicU64,
    horizon_millis: AtomicU64,
    whole_heap_millis: AtomicU64,
}

impl Collections {
    pub fn new(collector: Collector, clock: Clock) -> Self {
        Self {
            collector,
            clock,
            counters: OnceLock::new(),
            sentinels: Sentinels::default(),
            pauses: AtomicU64::new(0),
            pause_millis: [const { AtomicU64::new(0) }; PAUSES_REMEMBERED],
            cycles: AtomicU64::new(0),
            horizon_pauses: AtomicU64::new(0),
            horizon_millis: AtomicU64::new(0),
            whole_heap_millis: AtomicU64::new(NEVER),
        }
    }

    /// Call it once the JVM is running, before pauses are reported.
    pub fn connect(&self) {
        self.counters.get_or_init(|| Counters::find(self.collector));
    }

    pub fn on_pause_end(&self) {
        let (number, millis) = (self.pauses.load(Relaxed), self.clock.millis());
        self.pause_millis[number as usize % PAUSES_REMEMBERED].store(millis, Relaxed);
        self.pauses.store(number + 1, Release);
        match self.counters.get().and_then(Option::as_ref).map(Counters::classify_pause) {
            Some(Pause::Young) => self.advance(number + 1, millis, false),
            Some(Pause::Full) => self.advance(number + 1, millis, true),
            Some(Pause::EndOfMarking) if self.cycles.load(Relaxed) > 0 => self.mark_whole_heap(),
            _ => {}
        }
    }

    /// Dates an allocation, and sees to it that the collection that deals with it will be noticed.
    #[inline(always)]
    pub fn birth(&self, jvm: Jvm<'_>, now: Instant) -> Birth {
        let (pauses, cycles) = (self.pauses.load(Acquire), self.cycles.load(Relaxed));
        let millis = self.clock.millis_at(now);
        if self.needs_sentinels() {
            self.sentinels.plant(jvm, pauses, millis);
        }
        Birth { millis, pauses, cycles }
    }

    pub fn poll(&self, jvm: Jvm<'_>) -> GcEpoch {
        if self.needs_sentinels() {
            self.sentinels.poll(jvm, |sentinel| {
                let ended_by = self.pause_millis[sentinel.pauses as usize % PAUSES_REMEMBERED].load(Relaxed);
                let is_remembered =
                    self.pauses.load(Acquire).wrapping_sub(sentinel.pauses + 1) < PAUSES_REMEMBERED as u64;
                let millis = if is_remembered { ended_by } else { sentinel.millis };
                self.advance(sentinel.pauses + 1, millis, self.collector.clears_only_in_whole_heap_cycles());
            });
        }
        self.progress()
    }

    /// For a sweep. Where references are cleared only in pauses there is no need to ask the JVM.
    #[inline]
    pub fn is_alive(&self, jvm: Jvm<'_>, weak: &JWeak) -> bool {
        if self.collector.collects_in_pauses() { weak.peek_is_alive() } else { jvm.is_alive(weak) }
    }

    /// Whether objects may have died in a cycle that no sentinel was planted in time for.
    pub fn may_have_missed_one(&self) -> bool {
        self.needs_sentinels() && self.pauses.load(Relaxed) > self.horizon_pauses.load(Relaxed)
    }

    /// Sees to it that a collection which follows at once is counted. Returns the pauses so far.
    pub fn expect_one(&self, jvm: Jvm<'_>) -> u64 {
        let pauses = self.pauses.load(Acquire);
        if self.needs_sentinels() {
            self.sentinels.plant_now(jvm, pauses, self.clock.millis());
        }
        pauses
    }

    /// Collects the whole heap, and returns when that is done.
    pub fn force(&self, jvm: Jvm<'_>) {
        self.poll(jvm);
        let pauses_before = self.expect_one(jvm);
        let forced = jvm.jvmti.force_collection().is_ok();
        if forced && self.needs_sentinels() && self.poll(jvm).horizon_pauses > pauses_before {
            self.mark_whole_heap();
        }
    }

    /// The JVM has collected all that it can, and has found no room. This makes no call into it.
    pub fn on_heap_exhausted(&self) -> GcEpoch {
        self.sentinels.rest(self.clock.millis());
        let pauses = self.pauses.load(Acquire);
        if self.needs_sentinels() && pauses > self.horizon_pauses.load(Relaxed) {
            self.advance(pauses, self.clock.millis(), true);
        }
        self.progress()
    }

    pub fn progress(&self) -> GcEpoch {
        GcEpoch {
            horizon_pauses: self.horizon_pauses.load(Acquire),
            cycles: self.cycles.load(Relaxed),
            millis: self.horizon_millis.load(Relaxed),
            whole_heap_millis: Some(self.whole_heap_millis.load(Relaxed)).filter(|&millis| millis != NEVER),
        }
    }

    pub fn close(&self, jvm: Jvm<'_>) {
        self.sentinels.close(jvm);
    }

    fn needs_sentinels(&self) -> bool {
        matches!(self.counters.get(), Some(None)) && self.collector != Collector::Epsilon
    }

    fn advance(&self, horizon_pauses: u64, millis: u64, whole_heap: bool) {
        self.cycles.fetch_add(1, Relaxed);
        self.horizon_millis.fetch_max(millis, Relaxed);
        if whole_heap {
            self.mark_whole_heap();
        }
        self.horizon_pauses.fetch_max(horizon_pauses, Release);
    }

    fn mark_whole_heap(&self) {
        self.whole_heap_millis.store(self.horizon_millis.load(Relaxed), Relaxed);
    }
}
