//! A session as a whole. Only what takes a `Jvm` calls into it, so any thread may ask for figures and profiles.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, OnceLock};

use heapmon_hotspot::Collector;
use heapmon_model::native::NativeReport;
use heapmon_model::options::Options;
use heapmon_model::placeholders::{fill, host_name};
use heapmon_model::profile::{Extent, Labels, Meta, Profile, State, Stats};
use heapmon_model::program::program_name;
use heapmon_sampling::sampler::Load;
use heapmon_sampling::stores::{Budget, Deliveries};
use parking_lot::Mutex;

use super::heap::HeapSamples;
use super::interval::Interval;
use crate::classes::Classes;
use crate::jvm::{Jvm, Jvmti, Natives};
use crate::native::{JvmHost, NativeTracking};
use crate::resources::{Recorder, Resources};
use crate::sampler::{self, Demand, SamplerLog};
use crate::support::clock::Clock;
use crate::support::failure;

pub struct Session {
    pub clock: Clock,
    pub heap: HeapSamples,
    pub native: NativeTracking,
    pub resources: Resources,
    pub interval: Interval,
    sampler_log: Arc<SamplerLog>,
    options: Mutex<Options>,
    pub classes: Arc<Classes>,
    /// Which program and JVM this is, and the notes so far.
    identity: Mutex<Meta>,
    end: OnceLock<End>,
}

struct End {
    reason: String,
    millis: u64,
}

impl Session {
    pub fn new(jvmti: Jvmti, options: Options, late_start: bool, deliveries: Arc<Deliveries>) -> Self {
        let (clock, budget) = (Clock::start(), Budget::of(options.memory_bytes));
        let heap = HeapSamples::new(&options, budget, clock, deliveries);
        let (symbols, stacks) = (heap.symbols.clone(), heap.resolver.stacks.clone());
        let property = |name| jvmti.property(name).unwrap_or_default();
        let arguments: Vec<_> = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect();
        let program = program_name(&property(c"sun.java.command"), &property(c"java.class.path"), &arguments);
        let classes = Arc::new(Classes::new(symbols.clone(), program.clone()));
        let recorder = Recorder {
            symbols: symbols.clone(),
            labels: heap.stores.labels.clone(),
            stacks: stacks.clone(),
            gc: heap.gc.clone(),
            clock,
        };
        let labels = heap.stores.labels.clone();
        let host = JvmHost { jvmti, symbols, labels, stacks, classes: classes.clone(), clock, rss: Arc::default() };
        let identity = Meta {
            pid: std::process::id(),
            program,
            labels: fixed_labels(&options),
            jvm: format!("{} {}", property(c"java.vm.name"), property(c"java.vm.version")),
            collector: heap.gc.collector.name().to_owned(),
            started_unix_millis: clock.started_unix_millis,
            run_id: RandomState::new().hash_one(clock.started_unix_millis),
            late_start,
            limit_bytes: options.limit.bytes(),
            notes: heap.gc.collector.note().map(str::to_owned).into_iter().collect(),
            ..Meta::default()
        };
        Self {
            // There each sample keeps garbage alive, so more of them are not free.
            interval: Interval::new(&options, heap.gc.collector != Collector::GenerationalZ),
            native: NativeTracking::start(&options, host, budget.native, late_start),
            resources: Resources::new(recorder, budget.resources),
            classes,
            sampler_log: Arc::default(),
            options: Mutex::new(options),
            identity: Mutex::new(identity),
            end: OnceLock::new(),
            clock,
            heap,
        }
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        self.end.get().is_none()
    }

    /// Whether the JVM had allocated objects before the session began.
    pub fn is_late(&self) -> bool {
        self.identity.lock().late_start
    }

    pub fn fixed_labels(&self) -> Labels {
        self.identity.lock().labels.clone()
    }

    pub fn options(&self) -> Options {
        self.options.lock().clone()
    }

    pub fn demand(&self) -> Demand {
        let Options { interval_bytes, plain_sampler, .. } = *self.options.lock();
        Demand { interval_bytes, plain_jvmti: plain_sampler, log: self.sampler_log.clone() }
    }

    /// How long it has run, or ran.
    pub fn millis(&self) -> u64 {
        self.end.get().map_or_else(|| self.clock.millis(), |end| end.millis)
    }

    pub fn add_note(&self, note: String) {
        self.identity.lock().notes.push(note);
    }

    pub fn retune(&self, options: Options) {
        self.native.retune(&options, self.memory_bytes());
        if options.interval_is_given {
            self.heap.stores.note_traffic(self.millis(), self.interval.bytes());
            self.interval.fix(options.interval_bytes);
        }
        *self.options.lock() = options;
    }

    /// Notes the traffic, and returns the interval that suits it if that is another.
    pub fn review_interval(&self) -> Option<u32> {
        let Stats { samples, live_samples, memory_bytes, .. } = self.heap.stores.stats();
        let (millis, memory_cap_bytes) = (self.millis(), self.options.lock().memory_bytes as u64);
        self.heap.stores.note_traffic(millis, self.interval.bytes());
        self.interval.review(Load { millis, samples, live_samples, memory_bytes, memory_cap_bytes })
    }

    /// Collects the whole heap, and sweeps. The error is a note for the profile.
    pub fn collect(&self, jvm: Jvm<'_>) -> Result<(), String> {
        let forced = if self.is_running() { self.heap.gc.force(jvm) } else { Err("sampling has stopped") };
        self.refresh(jvm);
        self.resources.direct.await_cleaner();
        self.native.await_cleaners();
        forced.map_err(|why| {
            format!("The collection that was asked for did not run, so garbage may count as in use: {why}.")
        })
    }

    pub fn sweep(&self, jvm: Jvm<'_>) {
        self.heap.sweep(jvm);
        self.resources.sweep(jvm, &self.heap.gc);
    }

    /// Sweeps, and asks the JVM what a profile needs to know of the program's classes.
    pub fn refresh(&self, jvm: Jvm<'_>) {
        self.sweep(jvm);
        if self.is_running() {
            sampler::muted(|| {
                self.classes.look_up(jvm);
                self.classes.read_leak_detectors(jvm);
            });
        }
    }

    pub fn close_classes(&self, jvm: Jvm<'_>) {
        if failure::reason().is_none() {
            sampler::muted(|| self.classes.look_up(jvm));
        }
        self.classes.close(jvm);
    }

    pub fn close_resources(&self, jvm: Jvm<'_>, natives: &Natives) {
        if failure::reason().is_none() {
            self.resources.sweep(jvm, &self.heap.gc);
        }
        sampler::muted(|| self.resources.close(jvm, natives));
    }

    pub fn finish(&self, reason: &str) {
        if self.end.set(End { reason: reason.to_owned(), millis: self.clock.millis() }).is_ok() {
            self.native.stop(reason, || self.memory_bytes());
        }
    }

    pub fn stats(&self) -> Stats {
        self.complete(self.heap.stores.stats())
    }

    pub fn profile(&self) -> Profile {
        self.profile_of(Extent::Whole)
    }

    /// The extent is that of the heap's sites, and again of the native ones.
    pub fn profile_of(&self, extent: Extent) -> Profile {
        let (mut profile, identity) = (self.heap.stores.snapshot_of(extent), self.identity.lock().clone());
        let Meta { last_collection_millis, whole_heap_millis, whole_heap_twice_millis, peak_millis, .. } = profile.meta;
        let Meta { timeline, traffic, stats, mut notes, .. } = profile.meta;
        notes.extend(identity.notes.iter().cloned().chain(self.sampler_log.note()));
        notes.extend(failure::reason().map(|reason| format!("{}, after {reason}.", Meta::STOPPED_EARLY)));
        let (duration_millis, stats) = (self.millis(), self.complete(stats));
        profile.meta = Meta {
            duration_millis,
            last_collection_millis,
            whole_heap_millis,
            whole_heap_twice_millis,
            peak_millis,
            timeline,
            traffic,
            stats,
            notes,
            ..identity
        };
        self.native.add_to(&mut profile, extent);
        self.resources.add_to(&mut profile);
        self.classes.add_to(&mut profile);
        profile.apply_fixed_labels();
        profile
    }

    /// `None` if native memory has not been tracked.
    pub fn native_report(&self) -> Option<NativeReport> {
        let mut profile = Profile { meta: Meta { stats: self.stats(), ..Meta::default() }, ..Profile::default() };
        self.native.add_to(&mut profile, Extent::Whole);
        profile.meta.native
    }

    pub fn set_native_baseline(&self) -> Result<(), String> {
        self.native.set_baseline(self.memory_bytes())
    }

    fn memory_bytes(&self) -> u64 {
        self.heap.complete(self.heap.stores.stats()).memory_bytes
            + (self.native.memory_bytes() + self.resources.memory_bytes()) as u64
    }

    fn complete(&self, stores: Stats) -> Stats {
        let (heap, options) = (self.heap.complete(stores), self.options());
        let stop_reason = self.end.get().map(|end| end.reason.as_str()).or(failure::reason());
        let sampler = self.sampler_log.why_two_stage().map(|why| ("sampler", why.clone()));
        let slow_paths = sampler.into_iter().chain(self.heap.gc.slow_paths());
        Stats {
            state: if stop_reason.is_some() { State::Stopped } else { State::Sampling },
            stop_reason: stop_reason.unwrap_or_default().to_owned(),
            interval_bytes: options.interval_bytes,
            refined_interval_bytes: Some(self.interval.bytes()).filter(|&bytes| bytes < options.interval_bytes),
            jvm_interval_bytes: self.sampler_log.jvm_interval_bytes(),
            coverage: self.sampler_log.coverage(heap.mean_interval_bytes * heap.samples as f64),
            plain_jvmti: slow_paths.map(|(what, why)| (what.to_owned(), why)).collect(),
            memory_bytes: heap.memory_bytes
                + (self.native.memory_bytes() + self.classes.memory_bytes() + self.resources.memory_bytes()) as u64,
            memory_cap_bytes: options.memory_bytes as u64,
            native_losses: self.native.losses(),
            ..heap
        }
    }
}

fn fixed_labels(options: &Options) -> Labels {
    let fill = |value| fill(value, &std::process::id().to_string(), "%t", &host_name());
    options.labels.iter().map(|(key, value)| (key.to_owned(), fill(value))).collect()
}
