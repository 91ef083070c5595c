//! The samples of the Java heap: recording them, and sweeping them after collections.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use heapmon_hotspot::Collector;
use heapmon_hotspot::flags::size_flag;
use heapmon_model::options::Options;
use heapmon_model::profile::Stats;
use heapmon_sampling::stores::{Budget, Deliveries, GcEpoch, Limits, Sample, Stores, Swept, Trace};
use heapmon_sampling::symbols::Symbols;
use parking_lot::Mutex;

use crate::gc::{GcTracker, Handle};
use crate::jvm::{Allocation, Jvm, ThreadFields};
use crate::labels;
use crate::sites::SiteResolver;
use crate::support::clock::Clock;
use crate::support::{failure, os};

/// Under generational ZGC, samples may hold about this part of the heap until an old collection.
const RETAINED_HEAP_DIVISOR: u64 = 32;
/// How long an OutOfMemoryError waits for a sweep on another thread.
const SWEEP_WAIT: Duration = Duration::from_secs(2);

pub struct HeapSamples {
    pub symbols: Arc<Symbols>,
    pub stores: Stores<Handle>,
    pub gc: Arc<GcTracker>,
    pub resolver: SiteResolver,
    /// What the last sweep had seen, or `None` once closed. The lock is held for a sweep and the posting of its deaths.
    swept: Mutex<Option<GcEpoch>>,
    sweeping_nanos: AtomicU64,
    listeners: Listeners,
}

struct Listeners {
    deliveries: Arc<Deliveries>,
    cap_bytes: usize,
    started_unix_millis: u64,
    missed_samples: AtomicU64,
}

impl HeapSamples {
    pub fn new(options: &Options, budget: Budget, clock: Clock, deliveries: Arc<Deliveries>) -> Self {
        let (gc, symbols) = (Arc::new(GcTracker::new(clock)), Arc::new(Symbols::new(budget.symbols)));
        let max_heap_bytes = size_flag("MaxHeapSize").filter(|_| gc.collector == Collector::GenerationalZ);
        let retention_budget_bytes = max_heap_bytes.map(|bytes| bytes / RETAINED_HEAP_DIVISOR);
        let limits = Limits { budget, garbage_capacity: options.garbage_capacity, retention_budget_bytes };
        let (cap_bytes, started_unix_millis) = (budget.deliveries, clock.started_unix_millis);
        Self {
            stores: Stores::new(symbols.clone(), limits, os::random_seed()),
            resolver: SiteResolver::new(symbols.clone(), options, budget.caches),
            swept: Mutex::new(Some(GcEpoch::default())),
            sweeping_nanos: AtomicU64::new(0),
            listeners: Listeners { deliveries, cap_bytes, started_unix_millis, missed_samples: AtomicU64::new(0) },
            symbols,
            gc,
        }
    }

    #[inline]
    pub fn record(&self, allocation: &Allocation<'_>, weight: f64, thread_fields: ThreadFields) {
        let (&Allocation { jvm, object, size_bytes, .. }, began) = (allocation, Instant::now());
        self.resolver.resolve(allocation, |class, scratch| {
            allocation.identify_thread(thread_fields, &mut scratch.thread);
            let (thread_id, thread_name) = (scratch.thread.id, &scratch.thread.name);
            let (stack, birth) = (&mut scratch.stack, self.gc.birth(jvm, began));
            labels::read(jvm.jvmti, &self.stores.labels, size_bytes as f64 * weight, &mut scratch.labels);
            let labels = &scratch.labels;
            let sample = Sample { stack, class, labels, size_bytes, weight, thread_id, thread_name, birth };
            let follow = || self.gc.follow(jvm, object, size_bytes);
            if let Some(refused) = self.stores.record(sample, &mut scratch.recorder, follow) {
                refused.release(jvm);
            }
            scratch.add_time(began.elapsed());
        });
    }

    /// Sweeps if there may have been a collection since the last sweep.
    pub fn sweep(&self, jvm: Jvm<'_>) {
        if let Some(swept) = &mut *self.swept.lock() {
            if self.gc.may_have_missed_one() {
                *swept = GcEpoch::default();
            }
            self.sweep_after(swept, jvm);
        }
    }

    /// Sweeps if a collection is known. Returns the CPU time that went on survivors, which the next sweep will spend again.
    pub fn sweep_if_due(&self, jvm: Jvm<'_>) -> Option<Duration> {
        self.sweep_after(self.swept.lock().as_mut()?, jvm)
    }

    /// For a caller that must not be kept waiting by a thread that is stuck in a sweep.
    pub fn sweep_unless_stuck(&self, jvm: Jvm<'_>) {
        if let Some(Some(swept)) = self.swept.try_lock_for(SWEEP_WAIT).as_deref_mut() {
            self.sweep_after(swept, jvm);
        }
    }

    /// Waits for no other sweep either.
    pub fn sweep_without_jvm(&self) {
        self.post(&self.stores.sweep_at_once(self.gc.epoch(), Handle::peek_is_alive).dead);
    }

    pub fn swept_cycles(&self) -> u64 {
        self.swept.lock().map_or(0, |epoch| epoch.cycles)
    }

    /// Freezes the stores after a last sweep, and gives back all that they hold in the JVM.
    pub fn close(&self, jvm: Jvm<'_>) {
        let mut swept = self.swept.lock();
        if let Some(mut epoch) = swept.take().filter(|_| failure::reason().is_none()) {
            self.sweep_after(&mut epoch, jvm);
        }
        self.stores.close(|handle| handle.release(jvm));
        self.gc.close(jvm);
        self.resolver.close(jvm);
    }

    /// Adds what the stores do not know to their figures.
    pub fn complete(&self, stores: Stats) -> Stats {
        Stats {
            undelivered_samples: self.listeners.missed_samples.load(Relaxed),
            collections: self.gc.epoch().cycles,
            memory_bytes: stores.memory_bytes + self.resolver.memory_bytes() as u64,
            sampling_nanos: self.resolver.nanos(),
            sweeping_nanos: self.sweeping_nanos.load(Relaxed),
            stacks: self.resolver.stacks.stats(),
            ..stores
        }
    }

    fn post(&self, dead: &[Trace]) {
        let Listeners { deliveries, cap_bytes, started_unix_millis, missed_samples } = &self.listeners;
        missed_samples.fetch_add(deliveries.post(dead, &self.symbols, *started_unix_millis, *cap_bytes), Relaxed);
    }

    fn sweep_after(&self, swept: &mut GcEpoch, jvm: Jvm<'_>) -> Option<Duration> {
        let epoch = Some(self.gc.poll(jvm)).filter(|epoch| epoch != swept)?;
        let began = os::thread_cpu_time();
        let Swept { dead, survivors } =
            self.stores.sweep(epoch, |handle| self.gc.is_alive(jvm, handle), |handle| handle.release(jvm));
        self.post(&dead);
        let surviving_share = survivors as f64 / (survivors + dead.len()).max(1) as f64;
        drop(dead);
        let spent = os::thread_cpu_time().saturating_sub(began);
        *swept = epoch;
        self.sweeping_nanos.fetch_add(spent.as_nanos() as u64, Relaxed);
        Some(spent.mul_f64(surviving_share))
    }
}
