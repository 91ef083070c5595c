//! One run of tracking, from its start to its last figures.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use heapmon_model::native::{NativeReport, Totals};
use heapmon_model::profile::{Extent, FrameId, NativeLosses, Profile};
use heapmon_model::units::{human_count, size_option};

use crate::hooks::binding::Binding;
use crate::hooks::{gate, patcher};
use crate::host::{Host, Settings};
use crate::report::{NamedSites, Symbolizer, TableSnapshot};
use crate::tables::{HEADROOM_BYTES, MAX_HISTORY_POINTS, PATCHING_HEADROOM_BYTES, Tables};
use crate::thread_state;

const MAX_RECHECK_MILLIS: u64 = 30_000;
const MIN_HISTORY_STEP_MILLIS: u64 = 100;

/// A process has one set of GOT entries, so only one tracker runs at a time. Dropping it stops it.
pub struct Tracker {
    tables: Arc<Tables>,
    settings: Settings,
    started_millis: u64,
    next_history_millis: u64,
    hooked_millis: u64,
    next_recheck_millis: u64,
    baseline: Option<Totals>,
    symbolizer: Symbolizer,
    stopped: Option<Stopped>,
}

/// The tables no longer change. What is read from the process as well was read at that moment.
#[derive(Default)]
struct Stopped {
    reason: String,
    interval_bytes: u32,
    totals: Totals,
}

impl Tracker {
    /// A tracker that fails to start is a stopped one, whose report gives the reason.
    pub fn start(host: Box<dyn Host>, settings: Settings, cap_bytes: usize) -> Self {
        gate::untracked(|| {
            let started_millis = host.now_millis();
            let mut tracker = Self {
                tables: Arc::new(Tables::new(host, cap_bytes)),
                settings,
                started_millis,
                next_history_millis: started_millis,
                hooked_millis: started_millis,
                next_recheck_millis: started_millis,
                baseline: None,
                symbolizer: Symbolizer::default(),
                stopped: None,
            };
            tracker.tables.is_detailed.store(settings.detail, Relaxed);
            if !gate::open(&tracker.tables) {
                let reason = "it could not start: another tracker is running".into();
                tracker.stopped = Some(Stopped { reason, ..Stopped::default() });
            } else if let Err(error) = patcher::patch_all() {
                tracker.stop(&format!("it could not start: {error}"), 0);
            } else {
                // Only now, when every library's `free` is seen.
                thread_state::seed_threads(rand::random());
                tracker.retune(settings);
            }
            tracker
        })
    }

    pub fn is_running(&self) -> bool {
        self.stopped.is_none()
    }

    pub fn retune(&mut self, settings: Settings) {
        if self.is_running() {
            self.settings = settings;
            self.tables.is_detailed.store(settings.detail, Relaxed);
            thread_state::set_interval(Some(settings.interval_bytes));
        }
    }

    /// Patches new libraries and extends the sites' histories. Call it a few times a second.
    pub fn tick(&mut self) {
        if !self.is_running() {
            return;
        }
        if let Some(reason) = self.tables.failure() {
            // The hooks already pass straight through, so the last snapshot can wait for the memory that it needs.
            if gate::untracked(|| self.tables.check_headroom(PATCHING_HEADROOM_BYTES + self.tables.memory_bytes())) {
                self.stop(reason, 0);
            }
            return;
        }
        gate::untracked(|| {
            if !self.tables.check_headroom(HEADROOM_BYTES) {
                return;
            }
            let now_millis = self.tables.host.now_millis();
            self.keep_hooks_in(now_millis);
            self.tables.sites.retire_idle();
            if now_millis >= self.next_history_millis {
                self.tables.sites.record_history(now_millis);
                let step_millis = now_millis.saturating_sub(self.started_millis) / MAX_HISTORY_POINTS as u64;
                self.next_history_millis = now_millis + step_millis.max(MIN_HISTORY_STEP_MILLIS);
            }
        });
    }

    /// Here and below, `agent_bytes` is what all of heapmon holds, for the breakdown of the RSS.
    pub fn set_baseline(&mut self, agent_bytes: u64) {
        gate::untracked(|| {
            let snapshot = self.snapshot(Extent::Whole);
            self.baseline = Some(self.totals(&snapshot, agent_bytes));
            snapshot.mark_baseline(&self.tables);
        });
    }

    /// Adds the native sites to a profile, and sets its native report.
    pub fn add_to(&mut self, profile: &mut Profile, extent: Extent) {
        gate::untracked(|| {
            let snapshot = self.snapshot(extent);
            let now = self.totals(&snapshot, profile.meta.stats.memory_bytes);
            let sites = NamedSites::of(&snapshot, &self.symbolizer, &*self.tables.host);
            sites.add_to(profile, &*self.tables.host, now.millis);
            let (stop_reason, interval_bytes) = match &self.stopped {
                None => (self.tables.failure().unwrap_or_default().into(), self.interval_bytes()),
                Some(stopped) => (stopped.reason.clone(), stopped.interval_bytes),
            };
            let mut report = NativeReport {
                detail: self.settings.detail,
                interval_bytes,
                started_millis: self.started_millis,
                stop_reason,
                notes: self.notes(interval_bytes),
                now,
                baseline: self.baseline.clone(),
                ..NativeReport::default()
            };
            report.notes.extend(snapshot.note.clone());
            sites.list_in(&mut report);
            profile.meta.native = Some(report);
        });
    }

    /// Takes the hooks out, and keeps the figures. An earlier failure stands as the reason.
    pub fn stop(&mut self, reason: &str, agent_bytes: u64) {
        if self.is_running() {
            gate::untracked(|| {
                let interval_bytes = self.interval_bytes();
                unhook();
                let mut snapshot = TableSnapshot::take(&self.tables, Extent::Whole);
                // Reading symbols takes memory, which a failure may be for want of.
                if self.tables.failure().is_none() && self.tables.check_headroom(HEADROOM_BYTES) {
                    snapshot.name_parts(&self.tables, &mut self.symbolizer);
                }
                let totals = self.totals(&snapshot, agent_bytes);
                let reason = self.tables.failure().unwrap_or(reason).into();
                self.stopped = Some(Stopped { reason, interval_bytes, totals });
            });
        }
    }

    /// Estimated for blocks, and committed for mappings.
    pub fn live_bytes(&self) -> i64 {
        gate::untracked(|| self.tables.sites.all().iter().map(|site| site.live_bytes.load(Relaxed)).sum())
    }

    /// The ids from [`Host::java_stack`] that it still holds, with repeats.
    pub fn java_frames(&self) -> Vec<FrameId> {
        gate::untracked(|| self.tables.sites.all().iter().flat_map(|site| &site.key.java).copied().collect())
    }

    pub fn losses(&self) -> NativeLosses {
        self.tables.budget.losses()
    }

    pub fn memory_bytes(&self) -> usize {
        self.tables.memory_bytes() + self.symbolizer.memory_bytes()
    }

    /// A thread that was already in the loader, binding an entry, writes over its new hook. So entries are checked
    /// again at the next tick, and then at doubling intervals.
    fn keep_hooks_in(&mut self, now_millis: u64) {
        let is_due = now_millis >= self.next_recheck_millis || Binding::may_have_lost_a_thunk() || patcher::is_stale();
        if is_due && self.tables.check_headroom(PATCHING_HEADROOM_BYTES) {
            // If it fails, the libraries are still stale at the next tick.
            let _ = patcher::patch_all();
            self.next_recheck_millis =
                now_millis + now_millis.saturating_sub(self.hooked_millis).min(MAX_RECHECK_MILLIS);
        }
        if patcher::has_new_hooks() {
            (self.hooked_millis, self.next_recheck_millis) = (now_millis, now_millis);
        }
    }

    fn interval_bytes(&self) -> u32 {
        thread_state::interval_bytes().unwrap_or(self.settings.interval_bytes)
    }

    fn snapshot(&mut self, extent: Extent) -> TableSnapshot {
        let mut snapshot = TableSnapshot::take(&self.tables, extent);
        snapshot.name_parts(&self.tables, &mut self.symbolizer);
        snapshot
    }

    fn totals(&self, snapshot: &TableSnapshot, agent_bytes: u64) -> Totals {
        let read = || snapshot.totals(&self.tables, agent_bytes.max(self.memory_bytes() as u64));
        self.stopped.as_ref().map_or_else(read, |stopped| stopped.totals.clone())
    }

    fn notes(&self, interval_bytes: u32) -> Vec<String> {
        let NativeLosses { thinned_samples, shortened_stacks, retired_sites, merged_mappings } = self.losses();
        let thinned = format!(
            "native samples were thinned out and native-interval is now {}. Totals stay unbiased, with wider error bars",
            size_option(interval_bytes.into()),
        );
        let retired = "native sites that held nothing gave up their stacks. What they allocated is listed under \
                       [over the memory cap]";
        let merged = "mappings were joined to a neighbour from the same site. Their bytes are right, their count is \
                      low and their ages are high";
        let losses = [
            (thinned_samples, &*thinned, interval_bytes > self.settings.interval_bytes),
            (shortened_stacks, "native samples and mappings have a shortened stack, or none", false),
            (retired_sites, retired, false),
            (merged_mappings, merged, false),
        ];
        let mut notes = Vec::new();
        for (count, what, _) in losses.into_iter().filter(|&(count, _, applies)| count > 0 || applies) {
            let count = human_count(count as f64);
            notes.push(format!(
                "Native tracking has filled its share of the memory cap, so {count} {what}. Raise 'memory' to avoid it."
            ));
        }
        let unpatched = patcher::unpatched_libraries();
        if !unpatched.is_empty() {
            notes.push(format!(
                "Some native calls are not seen, and what they free may look live, in: {}. \
                 The usual cause is another profiler's hooks.",
                unpatched.join(", "),
            ));
        }
        notes
    }
}

impl Drop for Tracker {
    fn drop(&mut self) {
        if self.is_running() {
            unhook();
        }
    }
}

fn unhook() {
    thread_state::set_interval(None);
    gate::close();
    patcher::restore_all();
}
