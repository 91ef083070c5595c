use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use heapmon_model::profile::{Estimate, Frame, FrameId, Profile, View};
use heapmon_sampling::stores::{Birth, Budget, GcEpoch, Limits, RecorderState, Sample, Store, Stores, Swept};
use heapmon_sampling::symbols::Symbols;

pub const SIZE: u64 = 1000;

/// An object is its number, which is also its handle and its trace's thread id. Each collection takes a second.
pub struct Heap {
    pub stores: Arc<Stores<u64>>,
    pub symbols: Arc<Symbols>,
    pub handles: HashSet<u64>,
    /// Ids that are kept outside the stores.
    pub other_frames: Vec<FrameId>,
    /// The open scopes, outermost first.
    pub scopes: Vec<(String, String)>,
    now: Instant,
    reachable: HashSet<u64>,
    objects: u64,
    recorder: RecorderState,
    epoch: GcEpoch,
}

pub fn limits(memory_bytes: usize, garbage_capacity: usize) -> Limits {
    Limits { budget: Budget::of(memory_bytes), garbage_capacity, retention_budget_bytes: None }
}

impl Heap {
    pub fn new(limits: Limits, seed: u64) -> Self {
        let symbols = Arc::new(Symbols::new(limits.budget.symbols));
        let (handles, reachable, objects, epoch) = Default::default();
        let stores = Arc::new(Stores::new(symbols.clone(), limits, seed));
        let (other_frames, now) = (Vec::new(), Instant::now());
        Self {
            stores,
            other_frames,
            scopes: Vec::new(),
            now,
            symbols,
            handles,
            reachable,
            objects,
            recorder: RecorderState::new(seed),
            epoch,
        }
    }

    pub fn roomy() -> Self {
        Self::new(limits(64 << 20, 100), 1)
    }

    pub fn allocate(&mut self, class: &str, count: u64) -> Range<u64> {
        let first = self.objects;
        for _ in 0..count {
            self.allocate_one(class, &[1], SIZE, "main");
        }
        first..self.objects
    }

    pub fn allocate_one(&mut self, class: &str, lines: &[u32], size_bytes: u64, thread_name: &str) -> u64 {
        self.sample(class, lines, size_bytes, 1.0, thread_name)
    }

    /// Only a class whose name ends in `Node` holds references.
    pub fn sample(&mut self, class: &str, lines: &[u32], size_bytes: u64, weight: f64, thread_name: &str) -> u64 {
        let object = self.objects;
        self.objects += 1;
        self.reachable.insert(object);
        let frame = |&line: &u32| self.symbols.intern_frame(Frame::java("app.Main.run", "Main.java", line));
        let GcEpoch { millis, cycles, horizon_pauses, .. } = self.epoch;
        let (scopes, mut labels) = (self.scopes.iter().map(|(key, value)| (&**key, &**value)), Vec::new());
        self.stores.labels.intern(scopes, (size_bytes as f64 * weight) as u64, &mut labels);
        let sample = Sample {
            labels: &labels,
            stack: &mut lines.iter().map(frame).collect(),
            class: self.symbols.intern_class(class, || class.ends_with("Node")),
            size_bytes,
            weight,
            thread_id: object as i64,
            thread_name,
            birth: Birth { millis: millis + 500, pauses: horizon_pauses, cycles },
        };
        let refused = self.stores.record(sample, &mut self.recorder, || self.handles.insert(object).then_some(object));
        assert!(refused.is_none_or(|handle| self.handles.remove(&handle)));
        object
    }

    pub fn drop(&mut self, objects: Range<u64>) {
        self.reachable.retain(|object| !objects.contains(object));
    }

    pub fn drop_one(&mut self, object: u64) {
        self.reachable.remove(&object);
    }

    pub fn collect_unswept(&mut self) {
        let cycles = self.epoch.cycles + 1;
        self.epoch = GcEpoch { cycles, horizon_pauses: cycles, millis: cycles * 1000, whole_heap_millis: None };
    }

    /// It fails if a handle is released twice.
    pub fn sweep(&mut self) -> Swept {
        let release = |handle| assert!(self.handles.remove(&handle));
        self.stores.sweep(self.epoch, |handle| self.reachable.contains(handle), release)
    }

    pub fn collect(&mut self) -> Swept {
        self.collect_unswept();
        self.sweep()
    }

    /// Long enough after the last time for any round of dropping names to go on.
    pub fn make_room(&mut self) {
        self.now += Duration::from_secs(60);
        self.stores.make_room(self.now, || Some(self.other_frames.clone()));
    }

    pub fn objects_in(&self, store: Store) -> Vec<u64> {
        let mut objects: Vec<_> = self.stores.traces(store).iter().map(|trace| trace.thread_id as u64).collect();
        objects.sort_unstable();
        objects
    }
}

pub fn total(profile: &Profile, view: View, class: &str) -> Estimate {
    profile.sites.iter().filter(|site| &*site.class == class).map(|site| site.total(view)).sum()
}

pub fn assert_unbiased(estimate: Estimate, truth_bytes: u64) {
    let deviation = estimate.variance.sqrt();
    assert!((estimate.bytes - truth_bytes as f64).abs() <= 4.0 * deviation, "{estimate:?} for {truth_bytes}");
    assert!(deviation < 0.2 * truth_bytes as f64, "{estimate:?} is too vague");
}
