//! Where samples are kept, from birth to death.
//!
//! ```text
//!            ┌─> sites: alloc, lifetimes, history, the part of peak that has died
//! record ────┤                       ^
//!            └─> live ──── sweep ────┼─> garbage ring, frequent reservoir
//!                 │                  └─> the caller, for listeners
//!                 └─ cached, and the rest of peak: marks on live traces
//! ```
//!
//! Locks are taken in the order sweeping, ledger, a live shard, the site table, a site. Recording takes the last
//! three, one at a time, and each is one of many.

mod budget;
mod deliveries;
mod garbage;
mod live;
mod pins;
mod sites;
mod snapshot;
mod sweep;
mod thread_names;
mod timeline;
mod totals;
mod trace;

use std::sync::Arc;

use parking_lot::Mutex;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

pub use budget::Budget;
pub use deliveries::{Deliveries, Delivery};
pub use live::Lane;
pub use sites::SiteRecord;
pub use sweep::Swept;
pub use trace::{Birth, Progress, Sample, Trace};

use crate::symbols::Symbols;
use garbage::Garbage;
use heapmon_model::profile::{Estimate, Stats, View};
use live::{Live, Tracked};
use pins::Pins;
use sites::Sites;
use sweep::Ledger;
use thread_names::ThreadNames;

/// The stores that hold single traces.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Store {
    Live,
    Cached,
    Garbage,
    Frequent,
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub budget: Budget,
    pub garbage_capacity: usize,
    /// Set under a collector whose young collections keep weakly held objects.
    pub pinned_heap_bytes: Option<u64>,
}

impl Limits {
    /// The capacity of each garbage store, once the budget has had its say.
    pub fn affordable_garbage(&self) -> usize {
        self.garbage_capacity.min(self.budget.garbage / 2 / size_of::<Trace>())
    }
}

/// `H` is a weak handle. The stores never look into one: they ask the caller's predicate, and hand it back at the end.
pub struct Stores<H> {
    symbols: Arc<Symbols>,
    limits: Limits,
    thread_names: ThreadNames,
    sites: Sites,
    live: Live<H>,
    pins: Option<Pins>,
    ledger: Mutex<Ledger>,
    /// Guards the validity of handles: only its holder releases any.
    sweeping: Mutex<()>,
}

impl<H: Copy> Stores<H> {
    pub fn new(symbols: Arc<Symbols>, limits: Limits, seed: u64) -> Self {
        Self {
            thread_names: ThreadNames::new(limits.budget.thread_names),
            sites: Sites::new(symbols.clone(), limits.budget.sites),
            live: Live::new(limits.budget.live),
            pins: limits.pinned_heap_bytes.map(Pins::new),
            ledger: Mutex::new(Ledger::new(Garbage::new(limits.affordable_garbage(), SmallRng::seed_from_u64(seed)))),
            sweeping: Mutex::new(()),
            symbols,
            limits,
        }
    }

    /// Takes in a sample. Returns its handle if the stores were closed meanwhile, for the caller to release.
    #[must_use]
    #[inline(always)]
    pub fn record(&self, sample: Sample<'_>, lane: &mut Lane, make_handle: impl FnOnce() -> Option<H>) -> Option<H> {
        let Sample { stack, class, size_bytes, weight, thread_id, thread_name, birth } = sample;
        let estimate = Estimate::of_sample(size_bytes, weight);
        let thread_name = self.thread_names.intern_after(&mut lane.last_thread_name, thread_name);
        let site = self.sites.intern(stack, class);
        self.sites.update(&site, |totals, may_grow| totals.add(View::Alloc, &thread_name, estimate, may_grow));

        let pin_probability = self.pins.as_ref().map_or(1.0, |pins| pins.keep_probability(size_bytes, weight));
        let probability = self.live.keep_probability(estimate.bytes).min(pin_probability);
        let handle = if lane.random.random_bool(probability) { make_handle() } else { None };

        let mut shard = self.live.lock_any(lane);
        shard.counts.samples += 1;
        shard.counts.frames += stack.len() as u64;
        shard.counts.allocated_bytes += estimate.bytes;
        if handle.is_none() || shard.closed {
            shard.counts.dropped += 1;
            return handle;
        }
        if let Some(pins) = &self.pins {
            pins.add(size_bytes);
        }
        let trace = Trace {
            site,
            size_bytes,
            weight: weight / probability,
            thread_id,
            thread_name,
            born_millis: birth.millis,
            died_millis: 0,
            collections_survived: 0,
        };
        let (born_pauses, born_cycles) = (birth.pauses as u32, birth.cycles as u32);
        let tracked = Tracked { trace, handle, born_pauses, born_cycles, cached_since_sweep: 0, dead: false };
        self.live.push(&mut shard, tracked, &mut lane.random);
        None
    }

    pub fn traces(&self, store: Store) -> Vec<Trace> {
        let ledger = self.ledger.lock();
        match store {
            Store::Garbage => ledger.garbage.ring.iter().cloned().collect(),
            Store::Frequent => ledger.garbage.reservoir.clone(),
            Store::Live | Store::Cached => {
                let mut traces = Vec::new();
                self.for_each_tracked(|entry| {
                    if store == Store::Live || entry.cached_since_sweep != 0 {
                        traces.push(entry.trace.clone());
                    }
                });
                traces.sort_by_key(|trace| trace.born_millis);
                traces
            }
        }
    }

    /// Lends out the handles of the traces that `pick` gives a value for. None is released until `borrower` returns.
    pub fn with_handles<P, R>(
        &self,
        mut pick: impl FnMut(&Trace) -> Option<P>,
        borrower: impl FnOnce(Vec<(H, P)>) -> R,
    ) -> R {
        let _sweeping = self.sweeping.lock();
        let mut picked = Vec::new();
        self.for_each_tracked(|entry| picked.extend(entry.handle.zip(pick(&entry.trace))));
        borrower(picked)
    }

    /// Frees what can be spared, if room is short. It is too slow for a sampling thread.
    pub fn make_room(&self) {
        if self.sites.is_crowded() {
            self.sites.fold_idle_sites(self.ledger.lock().peak_sweep);
        }
        self.thread_names.make_room();
    }

    /// Releases every handle and takes no more. The traces stay readable.
    pub fn close(&self, mut release: impl FnMut(H)) {
        let _sweeping = self.sweeping.lock();
        for shard in &self.live.shards {
            let mut shard = shard.lock();
            shard.closed = true;
            let mut handles = std::mem::take(&mut shard.retired);
            handles.extend(shard.tracked.iter_mut().filter_map(|entry| entry.handle.take()));
            drop(shard);
            handles.into_iter().for_each(&mut release);
        }
    }

    /// The figures that the stores know. The rest are left at their defaults.
    pub fn stats(&self) -> Stats {
        self.stats_by(&self.ledger.lock())
    }

    fn stats_by(&self, ledger: &Ledger) -> Stats {
        let (counts, live_samples) = self.live.counts();
        let per_sample = |total: f64| total / counts.samples.max(1) as f64;
        let memory_bytes = self.symbols.memory_bytes()
            + self.thread_names.memory_bytes()
            + self.sites.memory_bytes()
            + self.live.memory_bytes()
            + ledger.garbage.memory_bytes();
        Stats {
            samples: counts.samples,
            live_samples: live_samples as u64,
            collected_samples: ledger.garbage.deaths,
            dropped_samples: counts.dropped,
            coarsened_samples: self.sites.coarsened_samples(),
            mean_interval_bytes: per_sample(counts.allocated_bytes),
            mean_stack_depth: per_sample(counts.frames as f64),
            sites: self.sites.count() as u64,
            collections: ledger.progress.cycles,
            sweeps: u64::from(ledger.sweeps),
            memory_bytes: memory_bytes as u64,
            ..Stats::default()
        }
    }

    fn for_each_tracked(&self, mut visit: impl FnMut(&Tracked<H>)) {
        for shard in &self.live.shards {
            shard.lock().tracked.iter().for_each(&mut visit);
        }
    }
}
