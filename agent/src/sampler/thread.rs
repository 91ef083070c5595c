//! The calling thread's side of the sampler.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use heapmon_hotspot::thread::JavaThread;
use heapmon_hotspot::{Quirks, TlabAccess};
use heapmon_sampling::sampler::{Alarm, AlarmKind, ClockSampler, ThreadBias, Tlab, TwoStageSampler};

use super::coverage::{ThreadCount, ThreadCounts};
use super::tuning::{Method, Tuning};
use crate::jvm::{Allocation, Jvm, Local};
use crate::support::os::random_seed;

const VIRTUAL_THREAD: &str = "java.lang.VirtualThread";
const CARRIER_CLASSES: [&str; 2] = ["jdk.internal.misc.CarrierThread", VIRTUAL_THREAD];

static PAUSES: AtomicU32 = AtomicU32::new(0);

thread_local! {
    /// It has no destructor, since registering one waits for the dynamic loader's lock. `on_end` frees what it holds.
    static THREAD: ManuallyDrop<RefCell<ThreadState>> = const {
        let (tuning, mode) = (Tuning(0), Mode::Idle);
        ManuallyDrop::new(RefCell::new(ThreadState { tuning, mode, muted: false, measuring: false, muted_events: 0 }))
    };
}

struct ThreadState {
    /// Under which `mode` was set up.
    tuning: Tuning,
    mode: Mode,
    /// What the thread allocates just now is the agent's doing.
    muted: bool,
    measuring: bool,
    muted_events: u32,
}

enum Mode {
    Idle,
    Clock(OnClock),
    TwoStage(TwoStageSampler, ThreadBias, Arc<ThreadCounts>),
}

struct OnClock {
    sampler: ClockSampler,
    count: Arc<ThreadCount>,
    access: &'static TlabAccess,
    kind: AlarmKind,
}

/// Why an event is wanted.
#[derive(Debug, Clone, Copy)]
pub struct Pick {
    /// Present if the sampler picked it.
    pub weight: Option<f64>,
    pub measured: bool,
}

/// What a thread needs in order to join the sampling that is under way.
pub struct Run {
    pub tuning: Tuning,
    pub counts: Arc<ThreadCounts>,
}

#[inline(always)]
fn with_state<T>(work: impl FnOnce(&mut ThreadState) -> T) -> T {
    THREAD.with(|state| work(&mut state.borrow_mut()))
}

/// Decides on an allocation, has `take` record it if it is wanted, and sets the alarm for the next.
#[inline(always)]
pub fn on_event(allocation: &Allocation<'_>, tuning: Tuning, run: impl FnOnce() -> Run, take: impl FnOnce(Pick)) {
    let pick = with_state(|state| {
        if !state.tuning.is_same_run(tuning) {
            state.join(allocation.jvm, Some(allocation.thread()), &run(), allocation.size_bytes);
            if tuning.method() == Method::TwoStage {
                // Nothing says under which interval the JVM chose this one.
                return None;
            }
        }
        let weight = state.judge(allocation, tuning).filter(|_| !state.muted);
        let measured = state.measuring && !state.muted;
        state.muted_events = state.muted_events.wrapping_add(state.muted.into());
        let is_wanted = weight.is_some() || measured;
        if !is_wanted {
            state.set_alarm(allocation, tuning);
        }
        state.muted |= is_wanted;
        is_wanted.then_some(Pick { weight, measured })
    });
    if let Some(pick) = pick {
        take(pick);
        // Only now, since recording may allocate.
        with_state(|state| {
            state.muted = false;
            state.set_alarm(allocation, tuning);
        });
    }
}

impl ThreadState {
    /// `just_allocated_bytes` are still to be judged.
    #[cold]
    fn join(&mut self, jvm: Jvm<'_>, thread: Option<Local<'_>>, run: &Run, just_allocated_bytes: u64) {
        self.tuning = run.tuning;
        self.mode = match (run.tuning.method(), TlabAccess::get().zip(JavaThread::of(jvm.own_env()))) {
            (Method::Clock, Some((access, own))) => {
                let clock = access.read(own).allocated_bytes.saturating_sub(just_allocated_bytes);
                let count = run.counts.join(own.address(), clock);
                thread.inspect(|&thread| note_if_carrier(jvm, thread, &count));
                let sampler = ClockSampler::new(run.tuning.interval_bytes(), clock, random_seed());
                count.covered_until.store(sampler.point(), Relaxed);
                Mode::Clock(OnClock { sampler, count, access, kind: Quirks::get().alarm })
            }
            (Method::TwoStage, _) => {
                let sampler = TwoStageSampler::new(run.tuning.jvm_interval_bytes(), random_seed());
                Mode::TwoStage(sampler, ThreadBias::new(Quirks::get().alarm, PAUSES.load(Relaxed)), run.counts.clone())
            }
            _ => Mode::Idle,
        };
    }

    #[inline(always)]
    fn judge(&mut self, allocation: &Allocation<'_>, tuning: Tuning) -> Option<f64> {
        match &mut self.mode {
            Mode::Clock(OnClock { sampler, count, access, .. }) => {
                let own = JavaThread::of(allocation.jvm.own_env())?;
                let mut clock = access.read(own).allocated_bytes;
                if clock.saturating_sub(allocation.size_bytes) >= sampler.point() {
                    clock = recheck_miss(allocation, access, own, count);
                }
                let outcome = sampler.on_event(clock, allocation.size_bytes);
                count.events.store(count.events.load(Relaxed) + 1, Relaxed);
                if outcome.unseen_bytes != 0 && !self.muted {
                    count.missed_bytes.fetch_add(outcome.unseen_bytes, Relaxed);
                }
                outcome.weight
            }
            Mode::TwoStage(sampler, bias, counts) => {
                bias.on_event(allocation.size_bytes, PAUSES.load(Relaxed), tuning.jvm_interval_bytes())
                    .inspect(|&bytes| counts.add_bias(bytes));
                sampler.on_event(allocation.size_bytes, tuning.interval_bytes(), tuning.jvm_interval_bytes())
            }
            Mode::Idle => None,
        }
    }

    #[inline(always)]
    fn set_alarm(&mut self, allocation: &Allocation<'_>, tuning: Tuning) {
        let (Mode::Clock(on), Some(own)) = (&mut self.mode, JavaThread::of(allocation.jvm.own_env())) else { return };
        let step = on.sampler.next_step(&on.access.read(own), tuning.interval_bytes(), on.kind);
        on.count.covered_until.store(on.sampler.point(), Relaxed);
        let is_outside_tlab = || {
            let end = allocation.object.address().map(|start| start + allocation.size_bytes as usize);
            !end.is_some_and(|end| on.access.is_top(own, end))
        };
        on.access.set_alarm(own, Alarm::after(if self.measuring { 0 } else { step }, on.kind, is_outside_tlab));
    }
}

/// A point seems to have passed unseen. Returns the clock as it is once no collection is moving it.
#[cold]
fn recheck_miss(allocation: &Allocation<'_>, access: &TlabAccess, own: JavaThread<'_>, count: &ThreadCount) -> u64 {
    note_if_carrier(allocation.jvm, allocation.thread(), count);
    allocation.jvm.await_end_of_pause();
    access.read(own).allocated_bytes
}

fn note_if_carrier(jvm: Jvm<'_>, thread: Local<'_>, count: &ThreadCount) {
    if Quirks::get().has_virtual_threads && !count.is_carrier.load(Relaxed) {
        let class = jvm.class_name_of(thread);
        count.is_carrier.store(class.is_some_and(|class| CARRIER_CLASSES.contains(&&*class)), Relaxed);
    }
}

/// Makes the interval hold on this thread from its next allocation. Returns false where the alarm cannot be set.
pub fn restart(jvm: Jvm<'_>, new_thread: Option<Local<'_>>, run: &Run) -> bool {
    with_state(|state| {
        // A thread that native code attaches may have had events before its start.
        if !state.tuning.is_same_run(run.tuning) || matches!(state.mode, Mode::Idle) {
            state.join(jvm, new_thread, run, 0);
        }
        let (Mode::Clock(on), Some(own)) = (&mut state.mode, JavaThread::of(jvm.own_env())) else { return false };
        let Tlab { allocated_bytes, .. } = on.access.read(own);
        on.sampler.restart(run.tuning.interval_bytes(), allocated_bytes);
        on.count.covered_until.store(on.sampler.point(), Relaxed);
        on.access.set_alarm(own, Alarm::NEXT_ALLOCATION);
        true
    })
}

/// Whether an event for this thread's start or end is one of a `JavaThread`.
pub fn has_own_count(jvm: Jvm<'_>, thread: Local<'_>) -> bool {
    !Quirks::get().has_virtual_thread_events || jvm.class_name_of(thread).as_deref() != Some(VIRTUAL_THREAD)
}

pub fn on_end(jvm: Jvm<'_>, run: &Run) {
    if let Some((access, own)) = TlabAccess::get().zip(JavaThread::of(jvm.own_env())) {
        jvm.await_end_of_pause();
        run.counts.on_thread_end(own.address(), access.read(own).allocated_bytes);
    }
    let mode = with_state(|state| {
        state.tuning = run.tuning;
        std::mem::replace(&mut state.mode, Mode::Idle)
    });
    if let Mode::TwoStage(_, bias, counts) = mode {
        counts.add_bias(bias.at_end(run.tuning.jvm_interval_bytes()));
    }
}

pub fn on_pause_end() {
    PAUSES.fetch_add(1, Relaxed);
}

/// Returns what it was before.
pub fn set_muted(muted: bool) -> bool {
    with_state(|state| std::mem::replace(&mut state.muted, muted))
}

/// Returns what it was before.
pub fn set_measuring(measuring: bool) -> bool {
    with_state(|state| std::mem::replace(&mut state.measuring, measuring))
}

/// Leaves what `work` allocates on the Java heap out of all profiles.
pub fn muted<T>(work: impl FnOnce() -> T) -> T {
    let was_muted = set_muted(true);
    let result = work();
    set_muted(was_muted);
    result
}

/// Allocates a byte array that no profile shows, and says whether the JVM sent an event. `None` if the heap is full.
pub fn causes_event(jvm: Jvm<'_>, length: i32) -> Option<bool> {
    let events = || with_state(|state| state.muted_events);
    let before = events();
    muted(|| jvm.with_garbage(length, |_| events() != before))
}
