//! Turns the JVM's pauses into collection cycles, so that ages mean the same under each collector.
//!
//! Where a collection is one pause, HotSpot's counters say what each pause was. Elsewhere sentinels show when a cycle has
//! really cleared weak references.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use heapmon_hotspot::flags::bool_flag;
use heapmon_hotspot::g1::{MarkingFlag, Regions};
use heapmon_hotspot::thread::JavaThread;
use heapmon_hotspot::{Collector, Quirks, Unsupported};
use heapmon_sampling::stores::{Birth, GcEpoch};
use parking_lot::Mutex;

use super::counters::{Counters, Counts, Pause};
use super::horizon::Horizon;
use super::humongous::{HumongousObject, HumongousObjects};
use super::marking::{Glance, Markings};
use super::pause_log::PauseLog;
use super::sentinels::Sentinels;
use crate::jvm::{InPause, JWeak, Jvm, Local};
use crate::support::clock::Clock;

const PAUSES_REMEMBERED: usize = 64;
/// For so long a forced collection is tried again, while threads in JNI critical sections hold it off.
const CRITICAL_SECTION_WAIT: Duration = Duration::from_secs(3);

/// What a sampled object is followed by.
#[derive(Debug)]
#[must_use]
pub enum Handle {
    Weak(JWeak),
    Region(Arc<HumongousObject>),
}

impl Handle {
    /// Makes no call into the JVM. An object counts as alive where that cannot be told without one.
    pub fn peek_is_alive(&self) -> bool {
        match self {
            Self::Weak(weak) => weak.peek_is_alive().unwrap_or(true),
            Self::Region(object) => object.address().is_some(),
        }
    }

    pub fn release(self, jvm: Jvm<'_>) {
        if let Self::Weak(weak) = self {
            jvm.release(weak);
        }
    }
}

/// What can be had only once the JVM is running.
struct Sources {
    counters: Option<Counters>,
    humongous: Option<HumongousObjects>,
    marking_flag: Option<MarkingFlag>,
    slow_paths: Vec<(&'static str, Unsupported)>,
}

pub struct GcTracker {
    pub collector: Collector,
    clock: Clock,
    sources: OnceLock<Sources>,
    sentinels: Sentinels,
    /// With the number of pauses and the time at the last glance.
    markings: Mutex<(Markings, u64, u64)>,
    pause_log: PauseLog<PAUSES_REMEMBERED>,
    /// When the counters were last read outside a pause.
    polled_millis: AtomicU64,
    horizon: Horizon,
}

impl GcTracker {
    pub fn new(clock: Clock) -> Self {
        Self {
            collector: Collector::detect(),
            clock,
            sources: OnceLock::new(),
            sentinels: Sentinels::default(),
            markings: Mutex::new((Markings::new(Quirks::get().is_known), 0, 0)),
            pause_log: PauseLog::new(),
            polled_millis: AtomicU64::new(0),
            horizon: Horizon::default(),
        }
    }

    /// Call it once the JVM is running, before pauses are reported.
    pub fn connect(&self, jvm: Jvm<'_>) {
        let (handles, regions) = (jvm.prove_handles(), Regions::get());
        let causes = [
            ("handles", handles.err()),
            ("humongous objects", regions.as_ref().and_then(|it| it.as_ref().err().cloned())),
        ];
        self.sources.get_or_init(|| Sources {
            counters: Counters::find(self.collector),
            humongous: regions.and_then(Result::ok).map(HumongousObjects::new),
            marking_flag: MarkingFlag::get(),
            slow_paths: causes.into_iter().filter_map(|(what, why)| Some((what, why?))).collect(),
        });
    }

    /// What is asked of the JVM here although heapmon has a quicker way, and why.
    pub fn slow_paths(&self) -> impl Iterator<Item = (&'static str, String)> {
        self.sources
            .get()
            .into_iter()
            .flat_map(|sources| &sources.slow_paths)
            .map(|(what, why)| (*what, why.to_string()))
    }

    pub fn on_pause_end(&self, pause: InPause<'_>) {
        let millis = self.clock.millis();
        self.pause_log.add(millis);
        let counts = self.counters().map(|counters| (counters, counters.read()));
        let ended = counts.map(|(counters, counts)| (counters.classify(counts), counts));
        // Before a sweep can hear of the collection.
        if let Some(humongous) = self.humongous() {
            humongous.on_pause_end(pause, ended.is_none_or(|(kind, _)| kind == Pause::Full));
        }
        ended.inspect(|&(kind, counts)| self.count(kind, counts, millis));
    }

    /// Dates an allocation, and sees to it that the collection that deals with it will be noticed.
    #[inline(always)]
    pub fn birth(&self, jvm: Jvm<'_>, now: Instant) -> Birth {
        let (pauses, cycles, millis) = (self.pauses(), self.horizon.cycles(), self.clock.millis_at(now));
        if self.needs_sentinels() {
            self.sentinels.plant(jvm, pauses, millis);
        }
        Birth { millis, pauses, cycles }
    }

    /// `None` if the JVM has no room for a handle.
    #[inline]
    pub fn follow(&self, jvm: Jvm<'_>, object: Local<'_>, size_bytes: u64) -> Option<Handle> {
        let by_region = self.humongous().and_then(|humongous| humongous.follow(jvm, object, size_bytes));
        by_region.map(Handle::Region).or_else(|| jvm.new_weak(object).map(Handle::Weak))
    }

    /// For a sweep. Where references are cleared only in pauses there is no need to ask the JVM.
    #[inline]
    pub fn is_alive(&self, jvm: Jvm<'_>, handle: &Handle) -> bool {
        match handle {
            Handle::Weak(weak) => {
                let peeked = self.collector.collects_in_pauses().then(|| weak.peek_is_alive());
                peeked.flatten().unwrap_or_else(|| jvm.is_alive(weak))
            }
            Handle::Region(_) => handle.peek_is_alive(),
        }
    }

    /// Looks for cycles that have ended with no event to say so.
    pub fn poll(&self, jvm: Jvm<'_>) -> GcEpoch {
        if let Some(counters) = self.counters() {
            // Serial and Parallel send none when they collect for a class histogram or a heap dump. Such a collection is
            // dated to the poll before, since only what was born by then is sure to have been through it.
            let (before_millis, counts) = (self.polled_millis.swap(self.clock.millis(), Relaxed), counters.read());
            jvm.await_end_of_pause();
            self.count(counters.classify(counts), counts, before_millis);
            self.follow_marking(jvm, counters, counts);
        } else if self.needs_sentinels() {
            self.sentinels.poll(jvm, |sentinel| {
                let millis = self.pause_log.end_of(sentinel.pauses).unwrap_or(sentinel.millis);
                self.horizon.advance(sentinel.pauses + 1, millis, self.collector.clears_only_in_whole_heap_cycles());
            });
        }
        self.epoch()
    }

    /// Whether objects may have died in a cycle that no sentinel was planted in time for.
    pub fn may_have_missed_one(&self) -> bool {
        self.needs_sentinels() && self.pauses() > self.epoch().horizon_pauses
    }

    /// Sees to it that a collection which follows at once is counted. Returns false if the heap is too full for that.
    pub fn expect_one(&self, jvm: Jvm<'_>) -> bool {
        !self.needs_sentinels() || self.sentinels.plant_now(jvm, self.pauses(), self.clock.millis())
    }

    /// Collects the whole heap and returns when that is done, or says why it was not. The JVM reports success either way.
    pub fn force(&self, jvm: Jvm<'_>) -> Result<(), &'static str> {
        let deadline = Instant::now() + CRITICAL_SECTION_WAIT;
        while !self.try_to_force(jvm) {
            match self.collector {
                Collector::Epsilon => return Err("Epsilon never collects"),
                collector if collector.collects_in_pauses() && Instant::now() < deadline => {
                    jvm.await_critical_sections()
                }
                collector if collector.collects_in_pauses() => return Err("threads stayed in JNI critical sections"),
                _ if bool_flag("DisableExplicitGC") == Some(true) => return Err("-XX:+DisableExplicitGC forbids it"),
                _ => return Err("the JVM showed no sign of one"),
            }
        }
        Ok(())
    }

    fn try_to_force(&self, jvm: Jvm<'_>) -> bool {
        if let Some(counters) = self.counters() {
            let before = counters.read().full;
            return jvm.jvmti.force_collection().is_ok() && counters.read().full > before;
        }
        self.poll(jvm);
        let (pauses_before, is_expected) = (self.pauses(), self.expect_one(jvm));
        let is_forced = jvm.jvmti.force_collection().is_ok();
        if is_forced && !is_expected && self.pauses() > pauses_before {
            self.horizon.advance(pauses_before + 1, self.clock.millis(), true);
        }
        let has_collected = is_forced && self.poll(jvm).horizon_pauses > pauses_before;
        if has_collected {
            self.horizon.mark_whole_heap();
        }
        has_collected
    }

    /// The JVM has collected all that it can, and has found no room. This makes no call into it.
    pub fn on_heap_exhausted(&self) {
        self.sentinels.rest(self.clock.millis());
        if self.may_have_missed_one() {
            self.horizon.advance(self.pauses(), self.clock.millis(), true);
        }
    }

    pub fn epoch(&self) -> GcEpoch {
        self.horizon.epoch()
    }

    pub fn close(&self, jvm: Jvm<'_>) {
        self.sentinels.close(jvm);
    }

    #[inline]
    fn counters(&self) -> Option<&Counters> {
        self.sources.get()?.counters.as_ref()
    }

    #[inline]
    fn humongous(&self) -> Option<&HumongousObjects> {
        self.sources.get()?.humongous.as_ref()
    }

    #[inline]
    fn needs_sentinels(&self) -> bool {
        self.sources.get().is_some_and(|sources| sources.counters.is_none()) && self.collector != Collector::Epsilon
    }

    /// The clock by which births and horizons are compared. The counters also count pauses that have no event.
    #[inline]
    fn pauses(&self) -> u64 {
        self.counters().map_or_else(|| self.pause_log.count(), |counters| counters.read().collections())
    }

    fn count(&self, kind: Pause, counts: Counts, millis: u64) {
        if kind != Pause::Other {
            self.horizon.advance(counts.collections(), millis, kind == Pause::Full);
        }
    }

    /// The pauses in `counts` must have ended.
    fn follow_marking(&self, jvm: Jvm<'_>, counters: &Counters, counts: Counts) -> Option<()> {
        let (flag, own) = (self.sources.get()?.marking_flag.as_ref()?, JavaThread::of(jvm.own_env())?);
        let (markings, last_pauses, last_millis) = &mut *self.markings.try_lock()?;
        let (pauses, millis, is_marking) = (self.pause_log.count(), self.clock.millis(), flag.is_set(own));
        (counters.read() == counts).then_some(())?;
        let first_pause_millis = self.pause_log.end_of(*last_pauses).unwrap_or(*last_millis);
        (*last_pauses, *last_millis) = (pauses, millis);
        let start_millis = markings.observe(Glance { counts, is_marking, first_pause_millis })?;
        self.horizon.mark_whole_heap_at(start_millis);
        Some(())
    }
}
