//! One run of tracking, from its start to its last figures.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use heapmon_model::native::{NativeReport, Totals};
use heapmon_model::profile::Profile;
use heapmon_model::units::{human_count, size_option};

use crate::tracking::hooks::{Binding, gate, thread};
use crate::tracking::imports;
use crate::tracking::ledger::Accountant;
use crate::tracking::report::{Census, Symbolizer};
use crate::tracking::tables::{HEADROOM_BYTES, MAX_HISTORY_POINTS, PATCHING_HEADROOM_BYTES, Tables};
use crate::{Host, Settings};

const MAX_RECHECK_MILLIS: u64 = 30_000;
const MIN_HISTORY_STEP_MILLIS: u64 = 100;

/// A process has one set of imports, so only one tracker runs at a time. Dropping it stops it.
pub struct Tracker {
    tables: Arc<Tables>,
    settings: Settings,
    started_millis: u64,
    next_history_millis: u64,
    hooked_millis: u64,
    next_recheck_millis: u64,
    baseline: Option<Totals>,
    accountant: Accountant,
    symbolizer: Symbolizer,
    state: State,
}

enum State {
    Running,
    /// The tables no longer change. What is read from the process as well was read at that moment.
    Stopped {
        reason: String,
        interval_bytes: u32,
        totals: Totals,
    },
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
                accountant: Accountant::new(),
                symbolizer: Symbolizer::default(),
                state: State::Running,
            };
            tracker.tables.is_detailed.store(settings.detail, Relaxed);
            if !gate::open(&tracker.tables) {
                let reason = "it could not start: another tracker is running".into();
                tracker.state = State::Stopped { reason, interval_bytes: 0, totals: Totals::default() };
            } else if let Err(error) = imports::patch_all() {
                tracker.stop(&format!("it could not start: {error}"), 0);
            } else {
                // Only now, when every library's `free` is seen.
                thread::seed_threads(rand::random());
                tracker.retune(settings);
            }
            tracker
        })
    }

    pub fn is_running(&self) -> bool {
        matches!(self.state, State::Running)
    }

    pub fn retune(&mut self, settings: Settings) {
        if self.is_running() {
            self.settings = settings;
            self.tables.is_detailed.store(settings.detail, Relaxed);
            thread::set_interval(Some(settings.interval_bytes));
        }
    }

    /// Patches new libraries and extends the sites' histories. Call it a few times a second.
    pub fn tick(&mut self) {
        if !self.is_running() {
            return;
        }
        if let Some(reason) = self.tables.failure() {
            // The hooks already pass straight through, so the last census can wait for the memory that it needs.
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

    /// Here and below, `agent_bytes` is what all of heapmon holds, for the ledger.
    pub fn set_baseline(&mut self, agent_bytes: u64) {
        gate::untracked(|| {
            let census = Census::take(&self.tables);
            self.baseline = Some(self.totals(&census, agent_bytes));
            census.mark_baseline(&self.tables);
        });
    }

    /// Adds the native sites to a profile, and sets its native report.
    pub fn add_to(&mut self, profile: &mut Profile) {
        gate::untracked(|| {
            let census = Census::take(&self.tables);
            let now = self.totals(&census, profile.meta.stats.memory_bytes);
            let sites = census.name_sites(&mut self.symbolizer, &*self.tables.host);
            sites.add_to(profile, &*self.tables.host, now.millis);
            let (stop_reason, interval_bytes) = match &self.state {
                State::Running => (self.tables.failure().unwrap_or_default().into(), self.interval_bytes()),
                State::Stopped { reason, interval_bytes, .. } => (reason.clone(), *interval_bytes),
            };
            profile.meta.native = Some(NativeReport {
                detail: self.settings.detail,
                interval_bytes,
                started_millis: self.started_millis,
                stop_reason,
                notes: self.notes(interval_bytes),
                now,
                baseline: self.baseline.clone(),
                sites: sites.largest(self.baseline.is_some()),
                ..NativeReport::default()
            });
        });
    }

    /// Takes the hooks out, and keeps the figures. An earlier failure stands as the reason.
    pub fn stop(&mut self, reason: &str, agent_bytes: u64) {
        if self.is_running() {
            gate::untracked(|| {
                let interval_bytes = self.interval_bytes();
                thread::set_interval(None);
                gate::close();
                imports::restore_all();
                let totals = self.totals(&Census::take(&self.tables), agent_bytes);
                let reason = self.tables.failure().unwrap_or(reason).into();
                self.state = State::Stopped { reason, interval_bytes, totals };
            });
        }
    }

    /// Estimated for blocks, and committed for mappings.
    pub fn live_bytes(&self) -> i64 {
        gate::untracked(|| self.tables.sites.all().iter().map(|site| site.live_bytes.load(Relaxed)).sum())
    }

    /// The ids from [`Host::java_stack`] that it still holds, with repeats.
    pub fn java_frames(&self) -> Vec<heapmon_model::profile::FrameId> {
        gate::untracked(|| self.tables.sites.all().iter().flat_map(|site| &site.key.java).copied().collect())
    }

    pub fn memory_bytes(&self) -> usize {
        gate::untracked(|| self.tables.memory_bytes()) + self.symbolizer.memory_bytes()
    }

    /// A thread that was already in the loader, binding an import, writes over its new hook. So imports are checked
    /// again at the next tick, and then at doubling intervals.
    fn keep_hooks_in(&mut self, now_millis: u64) {
        let is_due = now_millis >= self.next_recheck_millis || Binding::may_have_lost_a_thunk() || imports::is_stale();
        if is_due && self.tables.check_headroom(PATCHING_HEADROOM_BYTES) {
            // If it fails, the libraries are still stale at the next tick.
            let _ = imports::patch_all();
            self.next_recheck_millis =
                now_millis + now_millis.saturating_sub(self.hooked_millis).min(MAX_RECHECK_MILLIS);
        }
        if imports::has_new_hooks() {
            (self.hooked_millis, self.next_recheck_millis) = (now_millis, now_millis);
        }
    }

    fn interval_bytes(&self) -> u32 {
        thread::interval_bytes().unwrap_or(self.settings.interval_bytes)
    }

    fn totals(&mut self, census: &Census, agent_bytes: u64) -> Totals {
        if let State::Stopped { totals, .. } = &self.state {
            return totals.clone();
        }
        let agent_bytes = agent_bytes.max(self.memory_bytes() as u64);
        let host = &*self.tables.host;
        let ledger = self.accountant.draw_up(census, host, agent_bytes);
        Totals { ledger, ..census.totals(&self.tables) }
    }

    fn notes(&self, interval_bytes: u32) -> Vec<String> {
        let (thinned, coarsened) = (self.tables.blocks.thinned(), self.tables.sites.coarsened());
        let mut notes = Vec::new();
        if thinned > 0 || interval_bytes > self.settings.interval_bytes {
            notes.push(format!(
                "To stay under the memory cap, {} native samples were thinned out and native-interval is now {}. \
                 Totals stay unbiased, with wider error bars. Raise 'memory' to avoid it.",
                human_count(thinned as f64),
                size_option(interval_bytes.into()),
            ));
        }
        if coarsened > 0 {
            let count = human_count(coarsened as f64);
            notes.push(format!("To stay under the memory cap, {count} native samples have shortened stacks."));
        }
        let unpatched = imports::unpatched_libraries();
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
            thread::set_interval(None);
            gate::close();
            imports::restore_all();
        }
    }
}
