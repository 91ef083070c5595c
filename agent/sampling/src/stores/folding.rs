//! Making room at the memory cap: what nothing uses goes first, and then the detail that stands for the fewest bytes.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};
use heapmon_model::profile::{FrameId, View};

use super::label_folding::{LEAST_VALUES, VALUES_BEFORE_STACKS};
use super::rows::{PREPAID_ROWS, TYPICAL_ROW_BYTES};
use super::store_set::{NameRound, Stores};
use super::thread_names::{OTHER_THREADS, address, name_bytes};
use super::trace::Trace;
use crate::symbols::serial_number;

/// Names are dropped when their table is this full, until it is this full.
const DROP_NAMES_FROM_PERCENT: usize = 80;
const DROP_NAMES_TO_PERCENT: usize = 60;
/// A sample takes microseconds from its first id to its site. One that takes longer than this may lose a name.
const GRACE: Duration = Duration::from_millis(200);
/// Each round has the caches filled again, so one that frees little is not soon repeated.
const REST_AFTER_POOR_ROUND: Duration = Duration::from_secs(10);

/// Of a frame's or a class's name.
#[derive(Default)]
struct NameUse {
    allocated_bytes: f64,
    /// By a site that a trace refers to, or outside the stores.
    is_needed: bool,
}

struct ThreadUse {
    name: Arc<str>,
    allocated_bytes: f64,
    has_live_traces: bool,
    /// What folding it would free.
    memory_bytes: usize,
}

impl ThreadUse {
    fn of<'a>(name: &Arc<str>, by_address: &'a mut HashMap<usize, Self>) -> &'a mut Self {
        let new = || Self {
            name: name.clone(),
            allocated_bytes: 0.0,
            has_live_traces: false,
            memory_bytes: name_bytes(name),
        };
        by_address.entry(address(name)).or_insert_with(new)
    }

    /// Among equals it is the garbage that loses its name.
    fn worth(&self) -> f64 {
        self.allocated_bytes * if self.has_live_traces { 2.0 } else { 1.0 }
    }
}

impl<H> Stores<H> {
    /// Frees what can be spared, if room is short. It is too slow for a sampling thread.
    ///
    /// `other_frames` lists the ids that are kept outside the stores, caches aside, or gives `None` if it cannot just now.
    pub fn make_room(&self, now: Instant, other_frames: impl FnOnce() -> Option<Vec<FrameId>>) {
        if let Some(quota_bytes) = self.room.threads_quota() {
            self.fold_light_threads(quota_bytes);
        }
        self.fold_light_labels(VALUES_BEFORE_STACKS);
        if self.room.is_crowded() {
            self.sites.fold_idle_sites(self.state.lock().peak_sweep);
            self.fold_light_labels(LEAST_VALUES);
        }
        self.drop_names(now, other_frames);
    }

    /// The names that have allocated the most keep all their rows and traces, and the rest lose all.
    fn fold_light_threads(&self, quota_bytes: usize) {
        let state = &mut *self.state.lock();
        let mut threads: HashMap<usize, ThreadUse> = HashMap::default();
        for site in self.sites.all() {
            let totals = site.totals.lock();
            let row_bytes = if totals.rows.all().len() > PREPAID_ROWS { TYPICAL_ROW_BYTES } else { 0 };
            for row in totals.rows.all() {
                let thread = ThreadUse::of(&row.thread, &mut threads);
                thread.memory_bytes += row_bytes;
                thread.allocated_bytes += if row.view == View::Alloc { row.estimate.bytes } else { 0.0 };
            }
        }
        self.for_each_tracked(|entry| ThreadUse::of(&entry.trace.thread_name, &mut threads).has_live_traces = true);
        for trace in state.garbage.traces_mut() {
            ThreadUse::of(&trace.thread_name, &mut threads);
        }
        threads.remove(&address(&OTHER_THREADS));

        let mut threads: Vec<_> = threads.into_values().collect();
        threads.sort_unstable_by(|a, b| b.worth().total_cmp(&a.worth()).then_with(|| a.name.cmp(&b.name)));
        let mut kept_bytes = 0;
        let light = threads.iter().skip_while(|thread| {
            let has_room = kept_bytes < quota_bytes;
            kept_bytes += thread.memory_bytes;
            has_room
        });
        let light: HashSet<usize> = light.map(|thread| address(&thread.name)).collect();

        for site in self.sites.all() {
            self.sites.update(&site, |totals| {
                for row in totals.rows.take(|row| light.contains(&address(&row.thread))) {
                    totals.add(row.view, &OTHER_THREADS, row.estimate, &self.room);
                }
            });
        }
        let fold = |trace: &mut Trace| {
            if light.contains(&address(&trace.thread_name)) {
                trace.thread_name = OTHER_THREADS.clone();
            }
        };
        for shard in &self.live.shards {
            shard.lock().tracked.iter_mut().for_each(|entry| fold(&mut entry.trace));
        }
        state.garbage.traces_mut().for_each(fold);
        drop(threads);
        self.thread_names.drop_unused();
    }

    /// Takes one of the two steps that [`crate::symbols`] describes, if one is due.
    fn drop_names(&self, now: Instant, other_frames: impl FnOnce() -> Option<Vec<FrameId>>) {
        let (round, symbols) = (&mut *self.name_round.lock(), &self.symbols);
        let percent = |percent: usize| symbols.cap_bytes() / 100 * percent;
        let is_wanted = round.refusals_at_start.is_some() || symbols.memory_bytes() >= percent(DROP_NAMES_FROM_PERCENT);
        let is_due = is_wanted && round.not_before.is_none_or(|due| now >= due);
        let Some(other_frames) = is_due.then(other_frames).flatten() else { return };
        let (uses, bytes_before) = (self.name_uses(other_frames), symbols.memory_bytes());
        let next_round = |freed_bytes: usize| NameRound {
            not_before: (freed_bytes < percent(5)).then(|| now + REST_AFTER_POOR_ROUND),
            refusals_at_start: None,
        };

        if let Some(refusals) = round.refusals_at_start {
            symbols.drop_unused(|id| uses.contains_key(&id));
            // Caches remember refusals too.
            if symbols.refusals() > refusals {
                symbols.begin_epoch();
            }
            *round = next_round(bytes_before.saturating_sub(symbols.memory_bytes()));
        } else if self.fold_light_names(&uses, percent(DROP_NAMES_TO_PERCENT)) < bytes_before {
            *round = NameRound { not_before: Some(now + GRACE), refusals_at_start: Some(symbols.refusals()) };
            symbols.begin_epoch();
        } else {
            *round = next_round(0);
        }
    }

    fn name_uses(&self, other_frames: Vec<FrameId>) -> HashMap<u32, NameUse> {
        let needed = |id: FrameId| (id.0, NameUse { allocated_bytes: 0.0, is_needed: true });
        let mut uses: HashMap<u32, NameUse> = other_frames.into_iter().map(needed).collect();
        for site in self.sites.all() {
            // The table and this loop have one reference each.
            let (is_needed, bytes) = (Arc::strong_count(&site) > 2, site.totals.lock().allocated().bytes);
            for id in site.name_ids() {
                let name = uses.entry(id).or_default();
                name.allocated_bytes += bytes;
                name.is_needed |= is_needed;
            }
        }
        uses
    }

    /// Takes the lightest names out of the sites that hold nothing. Returns the memory of the names that stay in use.
    fn fold_light_names(&self, uses: &HashMap<u32, NameUse>, quota_bytes: usize) -> usize {
        let mut used_bytes: usize = uses.keys().map(|&id| self.symbols.bytes_of(id)).sum();
        let mut spare: Vec<_> = uses.iter().filter(|(_, name)| !name.is_needed).collect();
        // Among equals the oldest go, so that those of one site go together.
        spare.sort_unstable_by_key(|&(&id, name)| (name.allocated_bytes as u64, serial_number(id)));
        let mut light = HashSet::default();
        for (&id, _) in spare {
            if used_bytes > quota_bytes
                && let bytes @ 1.. = self.symbols.bytes_of(id)
            {
                used_bytes -= bytes;
                light.insert(id);
            }
        }
        self.sites.fold_names(&light, self.state.lock().peak_sweep);
        used_bytes
    }
}
