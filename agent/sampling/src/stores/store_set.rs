//! The stores as one value: recording into them, and reading their traces, handles and figures.

use std::sync::Arc;
use std::time::Instant;

use heapmon_model::profile::{Estimate, Stats, TrafficPoint, View};
use parking_lot::Mutex;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::budget::Budget;
use super::garbage::Garbage;
use super::labels::LabelTable;
use super::live::{Live, RecorderState, Tracked};
use super::retention::{Candidate, RetentionLimit};
use super::room::Room;
use super::sites::Sites;
use super::sweep_state::SweepState;
use super::thread_names::ThreadNames;
use super::trace::{Sample, Trace};
use crate::symbols::Symbols;

/// Labels may take this part of the sites' memory.
const LABELS_DIVISOR: usize = 8;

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
    pub retention_budget_bytes: Option<u64>,
}

impl Limits {
    /// The capacity of each garbage store, once the budget has had its say.
    pub fn affordable_garbage(&self) -> usize {
        self.garbage_capacity.min(self.budget.garbage / 2 / size_of::<Trace>())
    }
}

/// How far the dropping of frames' and classes' names has got.
#[derive(Default)]
pub struct NameRound {
    pub not_before: Option<Instant>,
    /// Set between a round's two steps.
    pub refusals_at_start: Option<u64>,
}

/// `H` is a weak handle. The stores never look into one: they ask the caller's predicate, and hand it back at the end.
pub struct Stores<H> {
    pub labels: Arc<LabelTable>,
    pub(super) symbols: Arc<Symbols>,
    pub(super) limits: Limits,
    pub(super) room: Arc<Room>,
    pub(super) name_round: Mutex<NameRound>,
    pub(super) thread_names: ThreadNames,
    pub(super) sites: Sites,
    pub(super) live: Live<H>,
    pub(super) retention: Option<RetentionLimit>,
    pub(super) state: Mutex<SweepState>,
    /// Only its holder borrows handles with their shard unlocked, or releases any.
    pub(super) sweeping: Mutex<()>,
}

impl<H> Stores<H> {
    pub fn new(symbols: Arc<Symbols>, limits: Limits, seed: u64) -> Self {
        let room = Arc::new(Room::new(limits.budget.sites, limits.budget.threads));
        let labels = Arc::new(LabelTable::new(room.clone(), limits.budget.sites / LABELS_DIVISOR));
        Self {
            name_round: Mutex::default(),
            thread_names: ThreadNames::new(room.clone()),
            sites: Sites::new(symbols.clone(), room.clone(), labels.unknown().clone()),
            live: Live::new(limits.budget.live),
            retention: limits.retention_budget_bytes.map(RetentionLimit::new),
            state: Mutex::new(SweepState::new(Garbage::new(
                limits.affordable_garbage(),
                SmallRng::seed_from_u64(seed),
            ))),
            sweeping: Mutex::new(()),
            labels,
            room,
            symbols,
            limits,
        }
    }

    /// Takes in a sample. Returns its handle if the stores were closed meanwhile, for the caller to release.
    #[must_use]
    #[inline(always)]
    pub fn record(
        &self,
        sample: Sample<'_>,
        recorder: &mut RecorderState,
        make_handle: impl FnOnce() -> Option<H>,
    ) -> Option<H> {
        let Sample { stack, class, labels, size_bytes, weight, thread_id, thread_name, birth } = sample;
        let estimate = Estimate::of_sample(size_bytes, weight);
        let thread_name = self.thread_names.intern_after(&mut recorder.last_thread_name, thread_name);
        let site = self.sites.intern(stack, class, labels);
        let follow_probability = self.sites.update(&site, |totals| {
            totals.add(View::Alloc, &thread_name, estimate, &self.room);
            totals.note_size(birth.millis, size_bytes, &self.room);
            let candidate =
                Candidate { size_bytes, weight, millis: birth.millis, holds_references: class.holds_references() };
            self.retention.as_ref().map_or(1.0, |limit| limit.follow_probability(&candidate, &mut totals.survival))
        });

        let probability = self.live.keep_probability(estimate.bytes).min(follow_probability);
        let draw: f64 = recorder.random.random();
        let handle = if draw < probability { make_handle() } else { None };

        let mut shard = self.live.lock_any(recorder);
        shard.counts.samples += 1;
        shard.counts.frames += stack.len() as u64;
        shard.counts.allocated_bytes += estimate.bytes;
        let slot = match handle {
            Some(handle) if !shard.closed => shard.handles.push(handle),
            refused => {
                shard.counts.dropped += 1;
                shard.counts.unfollowed += u64::from(draw >= follow_probability);
                return refused;
            }
        };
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
        let tracked = Tracked { trace, slot, born_pauses, born_cycles, cached_since_sweep: 0 };
        self.live.push(&mut shard, tracked, recorder);
        None
    }

    /// Notes what has been allocated by now. `interval_bytes` is what has been in force since the last call.
    pub fn note_traffic(&self, millis: u64, interval_bytes: u32) {
        let traffic = &mut self.state.lock().traffic;
        traffic.push(TrafficPoint {
            millis,
            allocated_bytes: self.live.counts().0.allocated_bytes as u64,
            interval_bytes,
        });
    }

    pub fn traces(&self, store: Store) -> Vec<Trace> {
        let state = self.state.lock();
        match store {
            Store::Garbage => state.garbage.ring.iter().cloned().collect(),
            Store::Frequent => state.garbage.reservoir.clone(),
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
        borrower: impl FnOnce(Vec<(&H, P)>) -> R,
    ) -> R {
        let _sweeping = self.sweeping.lock();
        let lent: Vec<_> = self.live.shards.iter().map(|shard| shard.lock().handles.lend()).collect();
        let mut picked = Vec::new();
        for (shard, handles) in self.live.shards.iter().zip(&lent) {
            let with_value = |entry: &Tracked| Some((handles.get(entry.slot as usize)?, pick(&entry.trace)?));
            picked.extend(shard.lock().tracked.iter().filter_map(with_value));
        }
        borrower(picked)
    }

    /// Releases every handle and takes no more. The traces stay readable.
    pub fn close(&self, mut release: impl FnMut(H)) {
        let _sweeping = self.sweeping.lock();
        for shard in &self.live.shards {
            let mut shard = shard.lock();
            shard.closed = true;
            let handles = std::mem::take(shard.handles.all_mut());
            drop(shard);
            handles.into_iter().for_each(&mut release);
        }
    }

    /// The figures that the stores know. The rest are left at their defaults.
    pub fn stats(&self) -> Stats {
        self.stats_by(&self.state.lock())
    }

    pub fn live_samples(&self) -> u64 {
        self.live.counts().1 as u64
    }

    pub(super) fn stats_by(&self, state: &SweepState) -> Stats {
        let (counts, live_samples) = self.live.counts();
        let per_sample = |total: f64| total / counts.samples.max(1) as f64;
        let memory_bytes = self.symbols.memory_bytes()
            + self.room.memory_bytes()
            + self.live.memory_bytes()
            + state.garbage.memory_bytes();
        Stats {
            samples: counts.samples,
            live_samples: live_samples as u64,
            collected_samples: state.garbage.deaths,
            dropped_samples: counts.dropped,
            unfollowed_samples: counts.unfollowed,
            coarsened_samples: self.sites.coarsened_samples(),
            unattributed_samples: self.sites.unattributed_samples(),
            folded_labels: self.labels.folded() + self.sites.unlabelled_sites(),
            refused_names: self.symbols.refusals(),
            lost_history_points: state.lost_history_points,
            mean_interval_bytes: per_sample(counts.allocated_bytes),
            mean_stack_depth: per_sample(counts.frames as f64),
            sites: self.sites.count() as u64,
            collections: state.epoch.cycles,
            sweeps: u64::from(state.sweeps),
            memory_bytes: memory_bytes as u64,
            ..Stats::default()
        }
    }

    pub(super) fn for_each_tracked(&self, mut visit: impl FnMut(&Tracked)) {
        for shard in &self.live.shards {
            shard.lock().tracked.iter().for_each(&mut visit);
        }
    }
}
