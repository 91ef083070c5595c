//! Adds up the threads' exact counts of allocated bytes, and the part that the sampler could not see.
//!
//! ```text
//!   a thread's count ──┬───────────────┬──────────────────•───────┬──>
//!                   began_at      first event           point    now
//!                      └─── unseen ────┴──── sampled ─────┴unseen─┘
//! ```

use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, fence};

use foldhash::HashMap;
use heapmon_hotspot::{ThreadList, TlabAccess};
use heapmon_model::profile::Coverage;
use parking_lot::Mutex;

const RUNNING: u64 = u64::MAX;

/// Only its own thread writes it.
pub struct ThreadCount {
    began_at: u64,
    /// What the thread allocates beyond this without an event is unseen.
    pub covered_until: AtomicU64,
    /// Before the first event, and after it.
    unjoined_bytes: AtomicU64,
    pub missed_bytes: AtomicU64,
    pub events: AtomicU64,
    pub is_carrier: AtomicBool,
    ended_at: AtomicU64,
}

impl ThreadCount {
    fn new(began_at: u64) -> Arc<Self> {
        let (unjoined_bytes, missed_bytes, events, is_carrier) = Default::default();
        let (covered_until, ended_at) = (began_at.into(), RUNNING.into());
        Arc::new(Self { began_at, covered_until, unjoined_bytes, missed_bytes, events, is_carrier, ended_at })
    }

    fn up_to(&self, clock: u64) -> Coverage {
        let missed = self.missed_bytes.load(Relaxed) + clock.saturating_sub(self.covered_until.load(Relaxed));
        let virtual_stack_bytes = if self.is_carrier.load(Relaxed) { missed } else { 0 };
        let unseen_bytes = self.unjoined_bytes.load(Relaxed) + missed - virtual_stack_bytes;
        let (allocated_bytes, events) = (Some(clock.saturating_sub(self.began_at)), self.events.load(Relaxed));
        Coverage { allocated_bytes, unseen_bytes, virtual_stack_bytes, events, bias_bytes: 0 }
    }
}

/// The counts of one session.
#[derive(Default)]
pub struct ThreadCounts(Mutex<State>);

#[derive(Default)]
struct State {
    /// By the address of the `JavaThread`.
    running: HashMap<usize, Arc<ThreadCount>>,
    /// It has no total unless the threads could be read at the start.
    ended: Coverage,
    is_final: bool,
}

impl ThreadCounts {
    /// Notes where each thread's count stands. It must come before the first event.
    pub(super) fn begin(&self, access: &TlabAccess) {
        let Some((addresses, threads)) = ThreadList::open().and_then(|list| Some((list.addresses()?, list))) else {
            return;
        };
        let count = |thread: usize| Some((thread, ThreadCount::new(access.allocated_bytes_of(&threads, thread)?)));
        let running = addresses.into_iter().filter_map(count).collect();
        let ended = Coverage { allocated_bytes: Some(0), ..Coverage::default() };
        *self.0.lock() = State { running, ended, is_final: false };
    }

    /// The count of the calling thread, which the sampler sees from `clock` on.
    pub(super) fn join(&self, thread: usize, clock: u64) -> Arc<ThreadCount> {
        let mut state = self.0.lock();
        let began_at = if state.ended.allocated_bytes.is_some() { 0 } else { clock };
        // The JVM's hidden threads end without a word, and their addresses are used again.
        let known = state.running.get(&thread).filter(|count| count.began_at <= clock).cloned();
        let count = known.unwrap_or_else(|| ThreadCount::new(began_at));
        state.running.insert(thread, count.clone());
        count.unjoined_bytes.fetch_add(clock.saturating_sub(count.covered_until.swap(clock, Relaxed)), Relaxed);
        count
    }

    pub(super) fn on_thread_end(&self, thread: usize, clock: u64) {
        let mut state = self.0.lock();
        if let Some(count) = state.running.remove(&thread).filter(|_| !state.is_final) {
            count.ended_at.store(clock, Release);
            state.ended = state.ended.combine(count.up_to(clock), u64::saturating_add);
        }
    }

    /// With plain JVMTI there are no counts, only bytes that may have gone to the wrong site or to none.
    pub(super) fn add_bias(&self, bytes: u64) {
        let mut state = self.0.lock();
        state.ended.bias_bytes += if state.is_final { 0 } else { bytes };
    }

    /// It makes no call into the JVM, so any thread may ask.
    pub fn total(&self) -> Coverage {
        let state = self.0.lock();
        if state.is_final || state.running.is_empty() {
            return state.ended;
        }
        let (ended, running) = (state.ended, state.running.clone());
        drop(state);
        let threads = TlabAccess::get().zip(ThreadList::open());
        let count_now = |(thread, count): (usize, Arc<ThreadCount>)| {
            let clock = threads.as_ref().and_then(|(access, list)| access.allocated_bytes_of(list, thread));
            // Checked afterwards: if the thread has not ended by now, what was read was its own.
            fence(Acquire);
            let ended_at = Some(count.ended_at.load(Acquire)).filter(|&clock| clock != RUNNING);
            count.up_to(ended_at.or(clock).unwrap_or(0))
        };
        let total = running.into_iter().map(count_now).fold(ended, |sum, it| sum.combine(it, u64::saturating_add));
        Coverage { allocated_bytes: total.allocated_bytes.filter(|_| threads.is_some()), ..total }
    }

    /// Makes the present total the last.
    pub(super) fn finish(&self) {
        let ended = self.total();
        *self.0.lock() = State { running: HashMap::default(), ended, is_final: true };
    }
}
