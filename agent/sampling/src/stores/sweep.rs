//! The weak-oop cleanup: after a collection, move the dead out of the live store and age the rest.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use heapmon_model::profile::{HistoryPoint, TimelinePoint, View};
use parking_lot::Mutex;

use super::handles::Handles;
use super::live::{Shard, Tracked};
use super::sites::SiteRecord;
use super::store_set::Stores;
use super::sweep_state::SweepState;
use super::trace::{GcEpoch, Trace};

#[derive(Debug, Default)]
pub struct Swept {
    /// Oldest first.
    pub dead: Vec<Trace>,
    pub survivors: usize,
}

impl<H> Stores<H> {
    /// Sweeps after the collections up to `epoch`, which must have been read before this call.
    ///
    /// `is_alive` and `release` may call into the JVM and so may block. They run with no lock held that recording or a
    /// snapshot needs.
    pub fn sweep(&self, epoch: GcEpoch, mut is_alive: impl FnMut(&H) -> bool, mut release: impl FnMut(H)) -> Swept {
        let _sweeping = self.sweeping.lock();
        // Traces may come and go meanwhile, but slots stay as they are.
        let ask = |shard: &Mutex<Shard<H>>| {
            let handles = shard.lock().handles.lend();
            handles.iter().map(&mut is_alive).collect()
        };
        let alive: Vec<Vec<bool>> = self.live.shards.iter().map(ask).collect();
        let swept = self.settle(epoch, |shard, slot, _| alive[shard].get(slot as usize) != Some(&false));
        for shard in &self.live.shards {
            let unused = {
                let Shard { tracked, handles, .. } = &mut *shard.lock();
                handles.take_unused(tracked.iter_mut().map(|entry| &mut entry.slot))
            };
            unused.into_iter().for_each(&mut release);
        }
        swept
    }

    /// Sweeps without waiting for any other sweep, which may be held up in the JVM. `is_alive` must never block.
    pub fn sweep_at_once(&self, epoch: GcEpoch, mut is_alive: impl FnMut(&H) -> bool) -> Swept {
        self.settle(epoch, |_, slot, handles| handles.get(slot).is_none_or(&mut is_alive))
    }

    /// `is_alive` is given a shard's number, a slot, and that shard's handles.
    fn settle(&self, epoch: GcEpoch, mut is_alive: impl FnMut(usize, u32, &Handles<H>) -> bool) -> Swept {
        let state = &mut *self.state.lock();
        // Another thread may have swept with a later reading.
        let epoch = if epoch.horizon_pauses < state.epoch.horizon_pauses { state.epoch } else { epoch };
        let new_cycles = epoch.cycles.saturating_sub(state.epoch.cycles) as u32;
        state.advance_to(epoch);
        state.sweeps = state.sweeps.saturating_add(1);

        let mut swept = Swept::default();
        let (mut in_use_bytes, mut retained_bytes) = (0.0, 0);
        let mut dead = Vec::new();
        for (number, shard) in self.live.shards.iter().enumerate() {
            let shard = &mut *shard.lock();
            dead.extend(shard.tracked.extract_if(.., |entry| {
                if !is_alive(number, entry.slot, &shard.handles) {
                    return true;
                }
                if age(entry, &epoch, new_cycles, state.sweeps) {
                    if self.retention.is_some() && entry.cached_since_sweep == state.sweeps {
                        entry.trace.site.totals.lock().survival.note(entry.trace.bytes(), true, state.sweeps);
                    }
                    in_use_bytes += entry.trace.bytes();
                } else {
                    retained_bytes += entry.trace.size_bytes;
                }
                false
            }));
            swept.survivors += shard.tracked.len();
            swept.dead.extend(dead.drain(..).map(|entry| self.note_death(entry, state)));
        }
        swept.dead.sort_by_key(|trace| trace.born_millis);
        state.garbage.bury(&swept.dead);
        if let Some(retention) = &self.retention {
            retention.reset(retained_bytes, new_cycles > 0);
        }
        if new_cycles > 0 {
            self.live.relax(swept.survivors + swept.dead.len());
        }
        if epoch.cycles > 0 {
            if in_use_bytes > state.peak_bytes {
                (state.peak_bytes, state.peak_sweep, state.peak_millis) = (in_use_bytes, state.sweeps, epoch.millis);
            }
            if state.timeline.wants(epoch.millis, epoch.is_whole_heap()) {
                self.extend_histories(state);
            }
        }
        swept
    }

    fn note_death(&self, entry: Tracked, state: &SweepState) -> Trace {
        let was_at_peak = state.was_at_peak(&entry);
        let trace = Trace { died_millis: state.epoch.millis.max(entry.trace.born_millis), ..entry.trace };
        self.sites.update(&trace.site, |totals| {
            let (survived, age_millis) = (trace.collections_survived, trace.died_millis - trace.born_millis);
            totals.lifetimes.get_or_insert_default().record(trace.bytes(), survived.into(), age_millis);
            if survived > 0 {
                totals.add(View::MediumLived, &trace.thread_name, trace.estimate(), &self.room);
            } else if self.retention.is_some() {
                totals.survival.note(trace.bytes(), false, state.sweeps);
            }
            if was_at_peak {
                totals.follow_peak(state.peak_sweep);
                totals.add(View::Peak, &trace.thread_name, trace.estimate(), &self.room);
            }
        });
        trace
    }

    fn extend_histories(&self, state: &mut SweepState) {
        let mut held: HashMap<*const SiteRecord, (Arc<SiteRecord>, f64)> = HashMap::with_capacity(state.holders.len());
        held.extend(state.holders.drain(..).map(|site| (Arc::as_ptr(&site), (site, 0.0))));
        self.for_each_tracked(|Tracked { trace, cached_since_sweep, .. }| {
            if *cached_since_sweep != 0 {
                held.entry(Arc::as_ptr(&trace.site)).or_insert_with(|| (trace.site.clone(), 0.0)).1 += trace.bytes();
            }
        });
        let point = self.timeline_point(&state.epoch, held.values().map(|(_, bytes)| bytes).sum());
        state.timeline.push(point);
        for (site, bytes) in held.into_values() {
            let step = HistoryPoint { millis: point.millis, bytes: bytes.round() as u64 };
            let is_whole = self.sites.update(&site, |totals| totals.note_in_use(step, &state.timeline, &self.room));
            state.lost_history_points += u64::from(!is_whole);
            state.holders.extend((bytes > 0.0).then_some(site));
        }
    }

    pub(super) fn timeline_point(&self, epoch: &GcEpoch, in_use_bytes: f64) -> TimelinePoint {
        TimelinePoint {
            millis: epoch.millis,
            in_use_bytes: in_use_bytes as u64,
            allocated_bytes: self.live.counts().0.allocated_bytes as u64,
            whole_heap: epoch.is_whole_heap(),
        }
    }
}

/// Credits a living object with the collections that it has come through, and says whether there have been any.
fn age(entry: &mut Tracked, epoch: &GcEpoch, new_cycles: u32, sweep: u32) -> bool {
    let survived = &mut entry.trace.collections_survived;
    if entry.cached_since_sweep != 0 {
        *survived = survived.saturating_add(new_cycles);
    } else if (epoch.horizon_pauses as u32).wrapping_sub(entry.born_pauses).cast_signed() > 0 {
        entry.cached_since_sweep = sweep;
        *survived = (epoch.cycles as u32).wrapping_sub(entry.born_cycles).min(new_cycles).max(1);
    }
    entry.cached_since_sweep != 0
}
