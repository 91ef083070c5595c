//! Each thread's countdown. It has no destructor and owns no memory, so a thread's end costs nothing.

use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};

use heapmon_sampling::sampler::{Countdown, Rate};

use super::gaps;
use super::tuning::{self, Tuning};
use crate::jvm::Jvm;

const FILLER_BYTES: i32 = 1008;
/// More than any allocation buffer and any gap together.
const MAX_FILLERS: u32 = 1 << 20;

thread_local! {
    static THREAD: RefCell<ThreadState> =
        const { RefCell::new(ThreadState { tuned: None, muted: false, measuring: false, muted_reports: 0 }) };
}

struct ThreadState {
    /// The tuning that this thread last saw, and the countdown for the gap that the JVM drew under it.
    tuned: Option<(Tuning, Countdown)>,
    /// What the thread allocates just now is the agent's doing.
    muted: bool,
    measuring: bool,
    muted_reports: u32,
}

/// Why a report is wanted.
#[derive(Debug, Clone, Copy)]
pub struct Pick {
    /// Present if the sampler picked it.
    pub weight: Option<f64>,
    pub measured: bool,
}

/// The second stage. A report that is passed over costs the JVM's next gap, a subtraction and a branch.
#[inline]
pub fn consider(jvm: Jvm<'_>, size_bytes: u64) -> Option<Pick> {
    let tuning = Tuning::current();
    THREAD.with_borrow_mut(|thread| match &mut thread.tuned {
        Some((seen, countdown)) if *seen == tuning && !(thread.muted | thread.measuring) => {
            gaps::redraw(jvm, countdown);
            (!countdown.skips(size_bytes)).then(|| Pick { weight: Some(countdown.pick(size_bytes)), measured: false })
        }
        _ => thread.consider_slowly(jvm, tuning, size_bytes),
    })
}

impl ThreadState {
    #[cold]
    fn consider_slowly(&mut self, jvm: Jvm<'_>, tuning: Tuning, size_bytes: u64) -> Option<Pick> {
        let unseen = || Tuning { jvm_interval_bytes: tuning::unseen_thread_interval_bytes(), ..tuning };
        let (seen, countdown) = self.tuned.get_or_insert_with(|| tuned_to(unseen()));
        // This report ends a gap that the JVM drew before the change, so it counts at the JVM's old interval.
        if *seen != tuning {
            countdown.set_rate(Rate::new(tuning.interval_bytes, seen.jvm_interval_bytes));
        }
        let weight = (!self.muted && !countdown.skips(size_bytes)).then(|| countdown.pick(size_bytes));
        if *seen != tuning {
            countdown.set_rate(Rate::new(tuning.interval_bytes, tuning.jvm_interval_bytes));
            *seen = tuning;
        }
        gaps::redraw(jvm, countdown);
        self.muted_reports = self.muted_reports.wrapping_add(self.muted.into());
        let measured = self.measuring && !self.muted;
        (weight.is_some() || measured).then_some(Pick { weight, measured })
    }
}

fn tuned_to(tuning: Tuning) -> (Tuning, Countdown) {
    (tuning, Countdown::new(Rate::new(tuning.interval_bytes, tuning.jvm_interval_bytes), fresh_seed()))
}

pub fn fresh_seed() -> u64 {
    RandomState::new().hash_one(())
}

/// For a thread that has just started, and so drew its first gap under the current interval.
pub fn adopt_new_thread(jvm: Jvm<'_>) {
    THREAD.with_borrow_mut(|thread| gaps::redraw_first(jvm, &mut thread.tuned.insert(tuned_to(Tuning::current())).1));
}

/// Returns what it was before.
#[inline]
pub fn set_muted(muted: bool) -> bool {
    THREAD.with_borrow_mut(|thread| std::mem::replace(&mut thread.muted, muted))
}

/// Returns what it was before.
pub fn set_measuring(measuring: bool) -> bool {
    THREAD.with_borrow_mut(|thread| std::mem::replace(&mut thread.measuring, measuring))
}

/// Leaves what `work` allocates on the Java heap out of all profiles.
#[inline]
pub fn muted<T>(work: impl FnOnce() -> T) -> T {
    let was_muted = set_muted(true);
    let result = work();
    set_muted(was_muted);
    result
}

/// Makes the JVM's interval hold on this thread from its next allocation, and says whether that worked.
///
/// A thread notices a start or a change only after its current allocation buffer and its current gap. This uses both up
/// with garbage.
pub fn catch_up(jvm: Jvm<'_>) -> bool {
    let reports = || THREAD.with_borrow(|thread| thread.muted_reports);
    let is_reported = |length: i32| {
        let before = reports();
        // After another thread's stop no report will come, however much garbage is made.
        jvm.with_garbage(length, |_| reports() != before).filter(|_| tuning::is_reporting())
    };
    let fill_until_reported =
        |length: i32| (0..MAX_FILLERS).map_while(|_| is_reported(length)).any(|reported| reported);
    // A filler that did not fit in the buffer was reported without retiring it, so small ones take the rest.
    let reports_all = || (0..4).any(|_| fill_until_reported(0) && (0..2).all(|_| is_reported(0) == Some(true)));
    muted(|| fill_until_reported(FILLER_BYTES) && (Tuning::current().jvm_interval_bytes != 0 || reports_all()))
}
