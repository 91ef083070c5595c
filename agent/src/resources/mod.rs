//! Classes, threads and direct buffers: who made each, and whether it is still there.

mod classes;
mod direct;
mod recorder;
mod threads;

use std::sync::Arc;

use foldhash::HashMap;
use heapmon_model::profile::{FrameId, Kind, Profile, Tracking};

use crate::gc::{GcTracker, Handle};
use crate::jvm::{Event, Jvm, Natives, ThreadFacts};
use classes::LoadedClasses;
use direct::DirectBuffers;
pub use recorder::Recorder;
use recorder::Tracker;
use threads::LiveThreads;

pub struct Resources {
    pub classes: LoadedClasses,
    pub threads: LiveThreads,
    pub direct: DirectBuffers,
    pub recorder: Recorder,
}

impl Resources {
    pub fn new(recorder: Recorder, cap_bytes: usize) -> Self {
        Self {
            classes: LoadedClasses::new(recorder.clone(), cap_bytes / 8 * 3),
            threads: LiveThreads::new(recorder.clone(), cap_bytes / 8 * 3),
            direct: DirectBuffers::new(recorder.clone(), cap_bytes / 4),
            recorder,
        }
    }

    /// Takes in what is there already, and hears of all that comes. The ends of threads must be heard of by now.
    pub fn connect(
        &self,
        jvm: Jvm<'_>,
        thread_facts: Result<ThreadFacts, String>,
        bind_natives: impl FnOnce() -> Result<(), String>,
        is_late: bool,
    ) {
        let gap = |tracker: &Tracker, what: &str, outcome: Result<(), String>| {
            outcome.unwrap_or_else(|why| tracker.note_gap(format!("{what} {} {why}.", Tracking::NOT_SEEN)));
        };
        // Each kind is listed once its births are heard of, so that none falls between.
        let (facts, bound) = (thread_facts.map(|facts| self.threads.connect(facts)), bind_natives());
        gap(&self.threads.tracker, "Threads", facts.and_then(|()| self.threads.adopt(jvm)));
        if is_late {
            self.direct.note_earlier(jvm);
        }
        gap(&self.threads.tracker, "New threads", bound.clone());
        gap(&self.direct.tracker, "Direct buffers", bound);
        gap(&self.classes.tracker, "Classes", self.classes.connect(jvm, is_late));
    }

    /// To be called a few times a second.
    pub fn tick(&self, jvm: Jvm<'_>) {
        for tracker in self.trackers() {
            tracker.relax(self.recorder.now().millis);
            // A sweep on another thread may have one for a moment.
            tracker.release_spent(|handle| Arc::try_unwrap(handle).map(|handle| handle.release(jvm)).err());
        }
    }

    /// Finds the classes that have been unloaded.
    pub fn sweep(&self, jvm: Jvm<'_>, gc: &GcTracker) {
        self.sweep_by(|handle| gc.is_alive(jvm, handle));
    }

    pub fn sweep_without_jvm(&self) {
        self.sweep_by(Handle::peek_is_alive);
    }

    /// Freezes the figures, and gives back all that is held in the JVM.
    pub fn close(&self, jvm: Jvm<'_>, natives: &Natives) {
        self.trackers().into_iter().for_each(Tracker::close);
        let _ = jvm.jvmti.set_event(Event::ClassLoad, false);
        natives.unbind(jvm);
        self.tick(jvm);
    }

    /// Zero for the other kinds.
    pub fn samples(&self, kind: Kind) -> u64 {
        match kind {
            Kind::Classes => self.classes.tracker.samples(),
            Kind::Threads => self.threads.tracker.samples(),
            Kind::Direct => self.direct.tracker.samples(),
            Kind::Heap | Kind::Native => 0,
        }
    }

    /// It makes no call into the JVM.
    pub fn add_to(&self, profile: &mut Profile) {
        let mut ids = HashMap::default();
        self.trackers().into_iter().for_each(|tracker| tracker.add_to(profile, &self.recorder.symbols, &mut ids));
    }

    pub fn frames(&self) -> impl Iterator<Item = FrameId> {
        self.trackers().into_iter().flat_map(Tracker::frames)
    }

    pub fn memory_bytes(&self) -> usize {
        self.trackers().into_iter().map(Tracker::memory_bytes).sum()
    }

    fn sweep_by(&self, is_alive: impl Fn(&Handle) -> bool) {
        for tracker in [&self.classes.tracker, &self.threads.tracker] {
            tracker.sweep(self.recorder.now(), |handle| is_alive(handle));
        }
    }

    fn trackers(&self) -> [&Tracker; 3] {
        [&self.classes.tracker, &self.threads.tracker, &self.direct.tracker]
    }
}
