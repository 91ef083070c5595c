//! The weak-oop cleanup: after a collection, move the dead out of the live store and age the rest.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use heapmon_model::profile::{HistoryPoint, TimelinePoint, View};
use parking_lot::Mutex;

use super::garbage::Garbage;
use super::live::{Shard, Tracked};
use super::timeline::Timeline;
use super::{Progress, SiteRecord, Stores, Trace};

/// All that changes only in a sweep.
pub struct Ledger {
    pub garbage: Garbage,
    /// As of the last sweep.
    pub progress: Progress,
    pub sweeps: u32,
    /// The sweep that found the most bytes in use, or 0.
    pub peak_sweep: u32,
    peak_bytes: f64,
    pub peak_millis: u64,
    pub timeline: Timeline,
    /// The sites that held memory at the timeline's newest point.
    holders: Vec<Arc<SiteRecord>>,
}

impl Ledger {
    pub fn new(garbage: Garbage) -> Self {
        Self {
            garbage,
            progress: Progress::default(),
            sweeps: 0,
            peak_sweep: 0,
            peak_bytes: 0.0,
            peak_millis: 0,
            timeline: Timeline::default(),
            holders: Vec::new(),
        }
    }

    pub fn was_at_peak<H>(&self, entry: &Tracked<H>) -> bool {
        (1..=self.peak_sweep).contains(&entry.cached_since_sweep)
    }
}

#[derive(Debug, Default)]
pub struct Swept {
    /// Oldest first.
    pub dead: Vec<Trace>,
    pub survivors: usize,
}

impl<H: Copy> Stores<H> {
    /// Sweeps after the collections up to `progress`, which must have been read before this call.
    ///
    /// `is_alive` and `release` may call into the JVM and so may block. They run with no lock held that recording or a
    /// snapshot needs.
    pub fn sweep(&self, progress: Progress, mut is_alive: impl FnMut(H) -> bool, mut release: impl FnMut(H)) -> Swept {
        let _sweeping = self.sweeping.lock();
        for shard in &self.live.shards {
            mark_dead(shard, &mut is_alive);
        }
        let swept = self.settle(progress, |entry| !entry.dead);
        for shard in &self.live.shards {
            let retired = std::mem::take(&mut shard.lock().retired);
            retired.into_iter().for_each(&mut release);
        }
        swept
    }

    /// Sweeps without waiting for any other sweep, which may be held up in the JVM. `is_alive` must never block.
    pub fn sweep_at_once(&self, progress: Progress, mut is_alive: impl FnMut(H) -> bool) -> Swept {
        self.settle(progress, |entry| entry.handle.is_none_or(&mut is_alive))
    }

    fn settle(&self, progress: Progress, mut is_alive: impl FnMut(&Tracked<H>) -> bool) -> Swept {
        let ledger = &mut *self.ledger.lock();
        // Another thread may have swept with a later reading.
        let progress =
            if progress.horizon_pauses < ledger.progress.horizon_pauses { ledger.progress } else { progress };
        let new_cycles = progress.cycles.saturating_sub(ledger.progress.cycles) as u32;
        ledger.progress = progress;
        ledger.sweeps = ledger.sweeps.saturating_add(1);

        let mut swept = Swept::default();
        let (mut in_use_bytes, mut pinned_bytes) = (0.0, 0);
        let mut dead = Vec::new();
        for shard in &self.live.shards {
            let shard = &mut *shard.lock();
            dead.extend(shard.tracked.extract_if(.., |entry| {
                if !is_alive(entry) {
                    return true;
                }
                if age(entry, &progress, new_cycles, ledger.sweeps) {
                    in_use_bytes += entry.trace.bytes();
                } else {
                    pinned_bytes += entry.trace.size_bytes;
                }
                false
            }));
            shard.version += 1;
            shard.retired.extend(dead.iter().filter_map(|entry| entry.handle));
            swept.survivors += shard.tracked.len();
            swept.dead.extend(dead.drain(..).map(|entry| self.note_death(entry, ledger)));
        }
        swept.dead.sort_by_key(|trace| trace.born_millis);
        ledger.garbage.bury(&swept.dead);
        if let Some(pins) = &self.pins {
            pins.reset(pinned_bytes);
        }
        if new_cycles > 0 {
            self.live.relax(swept.survivors + swept.dead.len());
        }
        if progress.cycles > 0 {
            if in_use_bytes > ledger.peak_bytes {
                (ledger.peak_bytes, ledger.peak_sweep, ledger.peak_millis) =
                    (in_use_bytes, ledger.sweeps, progress.millis);
            }
            if ledger.timeline.wants(progress.millis, progress.is_whole_heap()) {
                self.extend_histories(ledger);
            }
        }
        swept
    }

    fn note_death(&self, entry: Tracked<H>, ledger: &Ledger) -> Trace {
        let was_at_peak = ledger.was_at_peak(&entry);
        let trace = Trace { died_millis: ledger.progress.millis.max(entry.trace.born_millis), ..entry.trace };
        self.sites.update(&trace.site, |totals, may_grow| {
            let (survived, age_millis) = (trace.collections_survived, trace.died_millis - trace.born_millis);
            totals.lifetimes.get_or_insert_default().record(trace.bytes(), survived.into(), age_millis);
            if survived > 0 {
                totals.add(View::MediumLived, &trace.thread_name, trace.estimate(), may_grow);
            }
            if was_at_peak {
                totals.follow_peak(ledger.peak_sweep);
                totals.add(View::Peak, &trace.thread_name, trace.estimate(), may_grow);
            }
        });
        trace
    }

    fn extend_histories(&self, ledger: &mut Ledger) {
        let mut held: HashMap<*const SiteRecord, (Arc<SiteRecord>, f64)> = HashMap::with_capacity(ledger.holders.len());
        held.extend(ledger.holders.drain(..).map(|site| (Arc::as_ptr(&site), (site, 0.0))));
        self.for_each_tracked(|Tracked { trace, cached_since_sweep, .. }| {
            if *cached_since_sweep != 0 {
                held.entry(Arc::as_ptr(&trace.site)).or_insert_with(|| (trace.site.clone(), 0.0)).1 += trace.bytes();
            }
        });
        let point = self.timeline_point(&ledger.progress, held.values().map(|(_, bytes)| bytes).sum());
        ledger.timeline.push(point);
        for (site, bytes) in held.into_values() {
            let step = HistoryPoint { millis: point.millis, bytes: bytes.round() as u64 };
            self.sites.update(&site, |totals, may_grow| totals.note_in_use(step, &ledger.timeline, may_grow));
            ledger.holders.extend((bytes > 0.0).then_some(site));
        }
    }

    pub(super) fn timeline_point(&self, progress: &Progress, in_use_bytes: f64) -> TimelinePoint {
        TimelinePoint {
            millis: progress.millis,
            in_use_bytes: in_use_bytes as u64,
            allocated_bytes: self.live.counts().0.allocated_bytes as u64,
            whole_heap: progress.is_whole_heap(),
        }
    }
}

/// Asks about copies of the handles, with the shard unlocked. If it was thinned meanwhile, it asks again.
fn mark_dead<H: Copy>(shard: &Mutex<Shard<H>>, is_alive: &mut impl FnMut(H) -> bool) {
    loop {
        let (version, handles): (u64, Vec<_>) = {
            let shard = shard.lock();
            (shard.version, shard.tracked.iter().map(|entry| entry.handle).collect())
        };
        let dead: Vec<usize> = (0..handles.len()).filter(|&index| !handles[index].is_none_or(&mut *is_alive)).collect();
        let mut shard = shard.lock();
        if shard.version == version {
            dead.into_iter().for_each(|index| shard.tracked[index].dead = true);
            return;
        }
    }
}

/// Credits a living object with the collections that it has come through, and says whether there have been any.
fn age<H>(entry: &mut Tracked<H>, progress: &Progress, new_cycles: u32, sweep: u32) -> bool {
    let survived = &mut entry.trace.collections_survived;
    if entry.cached_since_sweep != 0 {
        *survived = survived.saturating_add(new_cycles);
    } else if (progress.horizon_pauses as u32).wrapping_sub(entry.born_pauses).cast_signed() > 0 {
        entry.cached_since_sweep = sweep;
        *survived = (progress.cycles as u32).wrapping_sub(entry.born_cycles).min(new_cycles).max(1);
    }
    entry.cached_since_sweep != 0
}
