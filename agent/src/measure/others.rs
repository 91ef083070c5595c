//! What other threads do during a measurement.
//!
//! The jar asks the JVM for the exact counts of those that are alive. This adds what it cannot get there: the last
//! counts of those that end, samples that name lines, and the ids by which the kernel knows the threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use heapmon_hotspot::thread::JavaThread;
use heapmon_hotspot::{ThreadList, TlabAccess};
use heapmon_model::options::StackMode;
use heapmon_model::profile::{Estimate, FrameId};
use heapmon_sampling::symbols::{ClassId, Symbols};
use parking_lot::Mutex;

use super::tallies::{Tallies, Tally, Tools, shared_tools};
use crate::jvm::{Allocation, Jvm, Local, ThreadFacts, ThreadFields};
use crate::sampler;

const MAX_NAME_UNITS: usize = 1024;

/// No call into the JVM is made under this lock, or under a watch's.
static WATCHES: Mutex<Vec<Arc<Open>>> = Mutex::new(Vec::new());
/// Their number, for a sample to read without the lock.
static COUNT: AtomicUsize = AtomicUsize::new(0);

struct Open {
    tools: Arc<Tools>,
    seen: Mutex<Seen>,
}

struct Seen {
    ended: Vec<EndedThread>,
    /// By thread name and class.
    samples: Tallies<(Arc<str>, ClassId)>,
}

pub struct EndedThread {
    pub id: i64,
    pub name: String,
    /// In all its life, if the JVM's count can be read.
    pub allocated_bytes: Option<u64>,
}

/// What was seen between [`Watch::begin`] and [`Watch::end`]. Events come only while a measurement is under way.
pub struct Watch {
    tools: Arc<Tools>,
    seen: Seen,
}

impl Seen {
    fn new() -> Self {
        Self { ended: Vec::new(), samples: Tallies::new() }
    }
}

impl Watch {
    /// Returns its id.
    pub fn begin(jvm: Jvm<'_>, stacks: StackMode) -> usize {
        let open = Arc::new(Open { tools: shared_tools(stacks, jvm), seen: Mutex::new(Seen::new()) });
        let id = Arc::as_ptr(&open).addr();
        WATCHES.lock().push(open);
        COUNT.fetch_add(1, Relaxed);
        id
    }

    pub fn end(id: usize) -> Option<Self> {
        let open = WATCHES.lock().extract_if(.., |open| Arc::as_ptr(open).addr() == id).next()?;
        COUNT.fetch_sub(1, Relaxed);
        let seen = std::mem::replace(&mut *open.seen.lock(), Seen::new());
        Some(Self { tools: open.tools.clone(), seen })
    }

    pub fn symbols(&self) -> &Symbols {
        &self.tools.symbols
    }

    pub fn ended_threads(&self) -> &[EndedThread] {
        &self.seen.ended
    }

    /// Estimates, each with its thread's name and its class.
    pub fn sites(&self) -> impl Iterator<Item = (&(Arc<str>, ClassId), &[FrameId], Tally)> {
        self.seen.samples.iter()
    }
}

/// Each platform thread's id, followed by the kernel's for it. Empty where that cannot be read.
pub fn kernel_thread_ids(jvm: Jvm<'_>, facts: ThreadFacts) -> Vec<i64> {
    let mut ids = Vec::new();
    if let Some(list) = ThreadList::open() {
        let _ = jvm.visit_threads(|thread| {
            if let Some(kernel_id) = list.kernel_id(facts.java_thread(jvm, thread)) {
                ids.extend([facts.fields.id(jvm, thread), kernel_id.into()]);
            }
        });
    }
    ids
}

#[inline(always)]
pub fn is_watching() -> bool {
    COUNT.load(Relaxed) != 0
}

/// Adds a sample from a thread that is not measuring.
#[cold]
pub fn count_elsewhere(allocation: &Allocation<'_>, weight: f64, fields: ThreadFields) {
    let Estimate { bytes, objects, .. } = Estimate::of_sample(allocation.size_bytes, weight);
    let tally = Tally { bytes: bytes.round() as u64, objects: objects.round() as u64 };
    let watches = WATCHES.lock().clone();
    for watch in watches {
        watch.tools.resolver.resolve(allocation, |class, scratch| {
            allocation.identify_thread(fields, &mut scratch.thread);
            watch.seen.lock().samples.add((scratch.thread.name.as_str().into(), class), &scratch.stack, tally);
        });
    }
}

#[cold]
pub fn note_thread_end(jvm: Jvm<'_>, thread: Local<'_>, fields: ThreadFields) {
    if !sampler::has_own_count(jvm, thread) {
        return;
    }
    jvm.await_end_of_pause();
    let allocated_bytes =
        TlabAccess::get().zip(JavaThread::of(jvm.own_env())).map(|(access, own)| access.read(own).allocated_bytes);
    let (id, name) = (fields.id(jvm, thread), fields.name(jvm, thread, MAX_NAME_UNITS));
    for watch in WATCHES.lock().iter() {
        watch.seen.lock().ended.push(EndedThread { id, name: name.clone(), allocated_bytes });
    }
}
