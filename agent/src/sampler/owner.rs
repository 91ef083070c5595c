//! Keeps the JVM's sampler in line with those who need it: a session, and measurements.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use heapmon_hotspot::thread::JavaThread;
use heapmon_hotspot::{Quirks, TlabAccess};
use heapmon_sampling::sampler::AlarmKind;
use parking_lot::Mutex;

use super::coverage::ThreadCounts;
use super::log::SamplerLog;
use super::thread::{self, Pick, Run};
use super::tuning::{Method, Tuning};
use crate::jvm::{Allocation, Capability, Event, Jvm, Jvmti, JvmtiError, Local};

const JVM_DEFAULT_INTERVAL_BYTES: u32 = 512 << 10;
/// Where the agent sets the alarms, the JVM draws one only after an event that it has held back. That should be soon.
const BACKSTOP_INTERVAL_BYTES: u32 = 4 << 10;
/// A forgetful JVM miscounts by up to one of its intervals at the end of a TLAB. This keeps that to a few percent.
const COARSEST_FORGETFUL_BYTES: u32 = 64 << 10;
/// Below this the JVM might as well send every allocation, which it does without bias.
const MIN_JVM_INTERVAL_BYTES: u32 = 128;
/// With no session, for the samples that name the lines of other threads during a measurement.
const MEASURING_INTERVAL_BYTES: u32 = 16 << 10;
/// Ends come first, so that a thread whose start is heard of is also heard to end.
const EVENTS: [Event; 3] = [Event::ThreadEnd, Event::ThreadStart, Event::Allocation];
const FILLER_BYTES: i32 = 1008;
/// More than any TLAB and any distance to an event together.
const MAX_FILLERS: u32 = 1 << 20;

/// What a session asks of the sampler.
#[derive(Clone)]
pub struct Demand {
    pub interval_bytes: u32,
    /// Leave the JVM's own data alone.
    pub plain_jvmti: bool,
    pub log: Arc<SamplerLog>,
}

#[derive(Clone, Default)]
struct Users {
    /// From before a session is served until its end.
    is_reserved: bool,
    session: Option<Demand>,
    measurements: usize,
}

#[derive(Default)]
struct State {
    users: Users,
    holds_capability: bool,
    sends_events: bool,
    run: u16,
    is_two_stage: bool,
}

pub struct Sampler {
    jvmti: Jvmti,
    tuning: AtomicU64,
    /// Held across calls into the JVM, so no event takes it.
    state: Mutex<State>,
    /// Of the present run. It changes before `tuning` does.
    counts: Mutex<Arc<ThreadCounts>>,
}

impl Sampler {
    pub fn new(jvmti: Jvmti) -> Self {
        Self { jvmti, tuning: AtomicU64::new(0), state: Mutex::default(), counts: Mutex::default() }
    }

    /// Takes the sampler for a session that is about to begin. It needs no running JVM.
    pub fn reserve(&self) -> Result<(), JvmtiError> {
        self.change(None, |users| users.is_reserved = true)
    }

    pub fn serve(&self, jvm: Jvm<'_>, session: Demand) -> Result<(), JvmtiError> {
        self.change(Some(jvm), |users| users.session = Some(session))
    }

    pub fn set_interval(&self, interval_bytes: u32) -> Result<(), JvmtiError> {
        self.change(None, |users| users.session.iter_mut().for_each(|it| it.interval_bytes = interval_bytes))
    }

    pub fn end_session(&self) {
        let _ = self.change(None, |users| {
            users.is_reserved = false;
            users.session.take().iter().for_each(|it| it.log.counts.finish());
        });
    }

    /// Ignores all further events, without a call into the JVM.
    pub fn halt(&self) {
        self.tuning.store(Tuning::default().0, Relaxed);
    }

    #[inline(always)]
    pub fn on_allocation(&self, allocation: &Allocation<'_>, take: impl FnOnce(Pick)) {
        thread::on_event(allocation, self.tuning(), || self.run(), take);
    }

    pub fn on_thread_start(&self, jvm: Jvm<'_>, thread: Local<'_>) {
        if thread::has_own_count(jvm, thread) {
            thread::restart(jvm, Some(thread), &self.run());
        }
    }

    pub fn on_thread_end(&self, jvm: Jvm<'_>, thread: Local<'_>) {
        if thread::has_own_count(jvm, thread) {
            thread::on_end(jvm, &self.run());
        }
    }

    /// Makes the interval hold on this thread from its next allocation, and says whether that worked.
    pub fn apply_to_this_thread(&self, jvm: Jvm<'_>) -> bool {
        thread::restart(jvm, None, &self.run()) || self.use_up_tlab(jvm)
    }

    /// Makes every allocation of `code` a measured pick. It runs `code` only if it can, and says whether it did.
    pub fn measure(&self, jvm: Jvm<'_>, code: impl FnOnce()) -> Result<bool, JvmtiError> {
        self.change(Some(jvm), |users| users.measurements += 1)?;
        let misses_some =
            self.tuning().method() == Method::TwoStage && Quirks::get().alarm == AlarmKind::ForgetfulAndUnarmed;
        let can_see_all = !misses_some && self.apply_to_this_thread(jvm);
        if can_see_all {
            let was_measuring = thread::set_measuring(true);
            code();
            thread::set_measuring(was_measuring);
        }
        let _ = self.change(None, |users| users.measurements -= 1);
        Ok(can_see_all)
    }

    #[inline]
    fn tuning(&self) -> Tuning {
        Tuning(self.tuning.load(Relaxed))
    }

    fn run(&self) -> Run {
        let counts = self.counts.lock();
        Run { tuning: self.tuning(), counts: counts.clone() }
    }

    /// With plain JVMTI a thread notices a change only after its current TLAB and distance, so garbage uses both up.
    fn use_up_tlab(&self, jvm: Jvm<'_>) -> bool {
        // After another thread's stop no event will come, however much garbage is made.
        let is_seen = |length| thread::causes_event(jvm, length).filter(|_| self.tuning().method() != Method::Off);
        let fill_until_seen = |length| (0..MAX_FILLERS).map_while(|_| is_seen(length)).any(|seen| seen);
        // A filler that did not fit in the TLAB was seen without retiring it, so small ones take the rest.
        let sees_all = || (0..4).any(|_| fill_until_seen(0) && (0..2).all(|_| is_seen(0) == Some(true)));
        fill_until_seen(FILLER_BYTES) && (self.tuning().jvm_interval_bytes() != 0 || sees_all())
    }

    /// Applies a change, or leaves all as it was. Only a change with a `jvm` can turn events on.
    fn change(&self, jvm: Option<Jvm<'_>>, change: impl FnOnce(&mut Users)) -> Result<(), JvmtiError> {
        let state = &mut *self.state.lock();
        let before = state.users.clone();
        change(&mut state.users);
        self.apply(state, jvm).inspect_err(|_| {
            state.users = before;
            let _ = self.apply(state, None);
        })
    }

    fn apply(&self, state: &mut State, jvm: Option<Jvm<'_>>) -> Result<(), JvmtiError> {
        if !state.users.is_reserved && state.users.measurements == 0 {
            return self.give_back(state);
        }
        if !state.holds_capability {
            self.jvmti.add(Capability::Sampling)?;
            state.holds_capability = true;
            self.jvmti.set_sampling_interval(BACKSTOP_INTERVAL_BYTES)?;
        }
        let counts = state.users.session.as_ref().map(|session| session.log.counts.clone());
        let is_new_session = counts.as_ref().is_some_and(|counts| !Arc::ptr_eq(counts, &self.counts.lock()));
        let new_run = jvm.filter(|_| is_new_session || !state.sends_events).map(|jvm| begin_run(state, jvm, counts));
        if new_run.is_none() && !state.sends_events {
            return Ok(());
        }

        let tuning = tuning_for(state);
        self.jvmti.set_sampling_interval(tuning.jvm_interval_bytes())?;
        let mut counts = self.counts.lock();
        new_run.into_iter().for_each(|new| *counts = new);
        self.tuning.store(tuning.0, Relaxed);
        drop(counts);
        if let Some(Demand { log, .. }) = state.users.session.as_ref().filter(|_| state.users.measurements == 0) {
            log.jvm_interval_bytes.store(tuning.jvm_interval_bytes(), Relaxed);
        }

        if let Some(jvm) = jvm.filter(|_| !std::mem::replace(&mut state.sends_events, true)) {
            EVENTS.into_iter().try_for_each(|event| self.jvmti.set_event(event, true))?;
            if Quirks::get().misses_new_threads {
                jvm.extend_to_new_threads(Event::Allocation)?;
            }
        }
        Ok(())
    }

    /// Only one agent can have the sampler, so it is kept no longer than needed.
    fn give_back(&self, state: &mut State) -> Result<(), JvmtiError> {
        if !std::mem::take(&mut state.holds_capability) {
            return Ok(());
        }
        state.sends_events = false;
        self.halt();
        EVENTS.into_iter().rev().try_for_each(|event| self.jvmti.set_event(event, false))?;
        self.jvmti.set_sampling_interval(JVM_DEFAULT_INTERVAL_BYTES)?;
        self.jvmti.relinquish(Capability::Sampling)
    }
}

/// Chooses the method, and returns where the threads are to be counted.
fn begin_run(state: &mut State, jvm: Jvm<'_>, counts: Option<Arc<ThreadCounts>>) -> Arc<ThreadCounts> {
    let access = if state.users.session.as_ref().is_some_and(|session| session.plain_jvmti) {
        Err("sampler=jvmti was given".to_owned())
    } else {
        let intervals_bytes = [BACKSTOP_INTERVAL_BYTES, JVM_DEFAULT_INTERVAL_BYTES];
        TlabAccess::prove(JavaThread::of(jvm.own_env()), intervals_bytes, |length| {
            _ = thread::causes_event(jvm, length)
        })
        .map_err(|unsupported| unsupported.to_string())
    };
    if let (Some(counts), Ok(access)) = (&counts, &access) {
        counts.begin(access);
    }
    state.is_two_stage = access.is_err();
    if let (Some(session), Err(why)) = (&state.users.session, access) {
        session.log.why_two_stage.get_or_init(|| why);
    }
    // A measurement needs nothing of what a thread has learnt, and there can be thousands of them.
    state.run = state.run.wrapping_add(counts.is_some().into());
    counts.unwrap_or_default()
}

fn tuning_for(state: &State) -> Tuning {
    let interval_bytes =
        state.users.session.as_ref().map_or(MEASURING_INTERVAL_BYTES, |session| session.interval_bytes);
    let (method, coarsest_bytes) = match state.is_two_stage {
        false => (Method::Clock, BACKSTOP_INTERVAL_BYTES),
        true if Quirks::get().alarm == AlarmKind::Exact => (Method::TwoStage, JVM_DEFAULT_INTERVAL_BYTES),
        true => (Method::TwoStage, COARSEST_FORGETFUL_BYTES),
    };
    let sends_all = state.users.measurements > 0 || interval_bytes < MIN_JVM_INTERVAL_BYTES;
    Tuning::new(state.run, method, interval_bytes, if sends_all { 0 } else { interval_bytes.min(coarsest_bytes) })
}
