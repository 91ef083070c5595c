//! One run of sampling, from a start to a stop.

mod report;
mod upkeep;

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use heapmon_hotspot::Collector;
use heapmon_hotspot::flags::size_flag;
use heapmon_model::options::Options;
use heapmon_model::profile::JVM_EXITED;
use heapmon_sampling::stores::{Budget, GcEpoch, Limits, Sample, Stores, Swept};
use heapmon_sampling::symbols::Symbols;
use parking_lot::Mutex;

use crate::agent::Agent;
use crate::clock::Clock;
use crate::gc::{GcTracker, Handle};
use crate::jvm::{Allocation, Jvm, Jvmti, ThreadFields};
use crate::native::NativeTracking;
use crate::oom::OomReporter;
use crate::output::Files;
use crate::sampler::{Demand, Sampler, ThreadCounts};
use crate::sampling::Describer;
use crate::{barrier, os};
use report::Identity;
pub use upkeep::Upkeep;

/// Under generational ZGC, samples may hold about this part of the heap until an old collection.
const RETAINED_HEAP_DIVISOR: u64 = 32;
const EXIT_SWEEP_WAIT: Duration = Duration::from_secs(5);
/// How long an OutOfMemoryError waits for a sweep on another thread.
const SWEEP_WAIT: Duration = Duration::from_secs(2);

pub struct Session {
    pub clock: Clock,
    pub symbols: Arc<Symbols>,
    pub stores: Stores<Handle>,
    pub gc: GcTracker,
    counts: Arc<ThreadCounts>,
    jvm_interval_bytes: AtomicU32,
    pub native: NativeTracking,
    pub files: Arc<Files>,
    pub oom: Option<Arc<OomReporter>>,
    /// Set once the half of the start that needs a running JVM has been taken on.
    pub activated: AtomicBool,
    options: Mutex<Options>,
    budget: Budget,
    identity: Identity,
    describer: Describer,
    /// What the last sweep had seen. The lock is held for a whole sweep and the posting of its deaths.
    swept: Mutex<GcEpoch>,
    sweeping_nanos: AtomicU64,
    undelivered_samples: AtomicU64,
    collected_for_exit: AtomicBool,
    notes: Mutex<Vec<String>>,
    end: OnceLock<End>,
}

struct End {
    reason: String,
    millis: u64,
}

impl Session {
    pub fn new(jvmti: Jvmti, options: Options, late_start: bool) -> Self {
        let (clock, budget) = (Clock::start(), Budget::of(options.memory_bytes));
        let collector = Collector::detect();
        let max_heap_bytes = size_flag("MaxHeapSize").filter(|_| collector == Collector::GenerationalZ);
        let retention_budget_bytes = max_heap_bytes.map(|bytes| bytes / RETAINED_HEAP_DIVISOR);
        let limits = Limits { budget, garbage_capacity: options.garbage_capacity, retention_budget_bytes };
        let symbols = Arc::new(Symbols::new(budget.symbols));
        let describer = Describer::new(symbols.clone(), &options, budget.caches);
        Self {
            stores: Stores::new(symbols.clone(), limits, os::random_seed()),
            gc: GcTracker::new(clock),
            counts: Arc::default(),
            jvm_interval_bytes: AtomicU32::new(0),
            native: NativeTracking::start(
                &options,
                symbols.clone(),
                describer.stacks.clone(),
                clock,
                budget.native,
                late_start,
            ),
            files: Files::new(&options),
            activated: AtomicBool::new(false),
            oom: options.oom_file.clone().map(OomReporter::new),
            options: Mutex::new(options),
            identity: Identity::of(jvmti, late_start),
            swept: Mutex::default(),
            sweeping_nanos: AtomicU64::new(0),
            undelivered_samples: AtomicU64::new(0),
            collected_for_exit: AtomicBool::new(false),
            notes: Mutex::new(collector.note().map(str::to_owned).into_iter().collect()),
            end: OnceLock::new(),
            clock,
            symbols,
            budget,
            describer,
        }
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        self.end.get().is_none()
    }

    pub fn options(&self) -> Options {
        self.options.lock().clone()
    }

    /// How long it has run, or ran.
    pub fn millis(&self) -> u64 {
        self.end.get().map_or_else(|| self.clock.millis(), |end| end.millis)
    }

    pub fn add_note(&self, note: String) {
        let mut notes = self.notes.lock();
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    pub fn demand(&self) -> Demand {
        let options = self.options.lock();
        Demand {
            interval_bytes: options.interval_bytes,
            plain_jvmti: options.plain_sampler,
            counts: self.counts.clone(),
        }
    }

    /// Records how the sampler has come to serve it.
    pub fn note_sampler(&self, sampler: &Sampler) {
        self.jvm_interval_bytes.store(sampler.jvm_interval_bytes(), Relaxed);
        if let Some(why) = sampler.why_two_stage() {
            self.add_note(format!(
                "The JVM chooses its own sample points, since {why}. They repeat from thread to thread, and before JDK 25 \
                 they are biased, so totals may be off by more than their error bars."
            ));
        }
    }

    pub fn retune(&self, options: Options) {
        self.native.retune(&options, self.stats().memory_bytes);
        *self.options.lock() = options;
    }

    #[inline]
    pub fn record(&self, allocation: &Allocation<'_>, weight: f64, thread_fields: ThreadFields) {
        let (jvm, began) = (allocation.jvm, Instant::now());
        self.describer.describe(allocation, |class, scratch| {
            let thread_id =
                allocation.identify_thread(thread_fields, &mut scratch.name_units, &mut scratch.thread_name);
            let sample = Sample {
                stack: &mut scratch.stack,
                class,
                size_bytes: allocation.size_bytes,
                weight,
                thread_id,
                thread_name: &scratch.thread_name,
                birth: self.gc.birth(jvm, began),
            };
            if let Some(refused) = self
                .stores
                .record(sample, &mut scratch.recorder, || self.gc.follow(jvm, allocation.object, allocation.size_bytes))
            {
                refused.release(jvm);
            }
            scratch.add_time(began.elapsed());
        });
    }

    /// Sweeps if there may have been a collection since the last sweep.
    pub fn catch_up(&self, agent: &Agent, jvm: Jvm<'_>) {
        let mut swept = self.swept.lock();
        if self.gc.may_have_missed_one() {
            *swept = GcEpoch::default();
        }
        self.sweep_if_due(&mut swept, agent, jvm);
    }

    /// As [`Self::catch_up`], for a caller that must not be kept waiting by a thread that is stuck.
    pub fn try_catch_up(&self, agent: &Agent, jvm: Jvm<'_>) {
        if let Some(mut swept) = self.swept.try_lock_for(SWEEP_WAIT) {
            self.sweep_if_due(&mut swept, agent, jvm);
        }
    }

    /// Collects the whole heap, and sweeps. The error is a note for the profile.
    pub fn collect(&self, agent: &Agent, jvm: Jvm<'_>) -> Result<(), String> {
        let forced = if self.is_running() { self.gc.force(jvm) } else { Err("sampling has stopped") };
        self.catch_up(agent, jvm);
        self.native.await_cleaners();
        forced.map_err(|why| {
            format!("The collection that was asked for did not run, so garbage may count as in use: {why}.")
        })
    }

    pub fn collect_for_exit(&self, agent: &Agent, jvm: Jvm<'_>) {
        self.collect(agent, jvm).unwrap_or_else(|note| self.add_note(note));
        self.collected_for_exit.store(true, Relaxed);
    }

    /// Freezes the stores, and gives back all that the session holds in the JVM.
    pub fn close(&self, agent: &Agent, jvm: Jvm<'_>, reason: &str) {
        let mut swept = self.swept.lock();
        if barrier::failure().is_none() {
            self.sweep_if_due(&mut swept, agent, jvm);
        }
        self.finish(reason);
        self.stores.close(|handle| handle.release(jvm));
        self.gc.close(jvm);
        self.describer.close(jvm);
    }

    /// Has the worker sweep, if there are files to write.
    pub fn sweep_for_exit(self: &Arc<Self>, agent: &'static Agent) {
        let (options, session) = (self.options(), self.clone());
        if !self.is_running()
            || options.files.is_empty() && !self.oom.as_ref().is_some_and(|oom| oom.may_have_missed_one())
        {
            return;
        }
        if options.collect_at_exit && !self.collected_for_exit.load(Relaxed) {
            self.add_note("There was no collection at exit: the JVM halted without running its shutdown hooks.".into());
        }
        if let Err(why) = agent.worker.run(EXIT_SWEEP_WAIT, move |jvm| session.catch_up(agent, jvm)) {
            self.add_note(format!("This is as of the last sweep before the exit: {why}."));
        }
    }

    pub fn end_with_jvm(&self) {
        if let Some(oom) = self.oom.as_ref().filter(|_| self.is_running()) {
            oom.on_exit(|| self.profile());
        }
        self.finish(barrier::failure().unwrap_or(JVM_EXITED));
        self.files.write_last(|| self.profile());
    }

    fn finish(&self, reason: &str) {
        if self.end.set(End { reason: reason.to_owned(), millis: self.clock.millis() }).is_ok() {
            self.native.stop(reason, || self.stats().memory_bytes);
            self.files.stop_period();
        }
    }

    /// Returns the part of the sweep's CPU time that went on survivors, which the next sweep will spend again.
    fn sweep_if_due(&self, swept: &mut GcEpoch, agent: &Agent, jvm: Jvm<'_>) -> Option<Duration> {
        let progress = self.is_running().then(|| self.gc.poll(jvm)).filter(|progress| progress != swept)?;
        let began = os::thread_cpu_time();
        let Swept { dead, survivors } =
            self.stores.sweep(progress, |handle| self.gc.is_alive(jvm, handle), |handle| handle.release(jvm));
        let missed =
            agent.deliveries.post(&dead, &self.symbols, self.clock.started_unix_millis, self.budget.deliveries);
        let surviving_share = survivors as f64 / (survivors + dead.len()).max(1) as f64;
        drop(dead);
        let spent = os::thread_cpu_time().saturating_sub(began);
        *swept = progress;
        self.undelivered_samples.fetch_add(missed, Relaxed);
        self.sweeping_nanos.fetch_add(spent.as_nanos() as u64, Relaxed);
        Some(spent.mul_f64(surviving_share))
    }
}
