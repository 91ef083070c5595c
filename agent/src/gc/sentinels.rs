//! Weak references to fresh garbage. When one clears, a cycle has dealt with all that was allocated before it.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use crate::jvm::{JWeak, Jvm};

/// Generational ZGC can run thousands of young collections before it clears any.
const MAX_SENTINELS: usize = 64;
/// In a heap that has run out, each attempt to plant one costs a full collection.
const REST_MILLIS: u64 = 5000;
/// Under `-Xcheck:jni` deaths show one by one, and the sentinel's may be the first.
const CLEARING_TIME: Duration = Duration::from_millis(5);
const CLOSED: u64 = u64::MAX;

pub struct Sentinel {
    weak: JWeak,
    /// Pauses that had ended when it was planted.
    pub pauses: u64,
    pub millis: u64,
}

type Locking = fn(&Mutex<VecDeque<Sentinel>>) -> Option<MutexGuard<'_, VecDeque<Sentinel>>>;

#[derive(Default)]
pub struct Sentinels {
    /// Oldest first. The lock is held across calls into the JVM, so sampling threads only ever try it. It is never held
    /// across an allocation, which may stall for good or call back with an OutOfMemoryError.
    planted: Mutex<VecDeque<Sentinel>>,
    /// One more than the newest one's `pauses`.
    covered_pauses: AtomicU64,
    resting_until_millis: AtomicU64,
}

impl Sentinels {
    /// Makes sure that there is one for the time since the last pause.
    #[inline]
    pub fn plant(&self, jvm: Jvm<'_>, pauses: u64, millis: u64) {
        if self.covered_pauses.load(Relaxed) <= pauses
            && millis >= self.resting_until_millis.load(Relaxed)
            && self.covered_pauses.fetch_max(pauses + 1, Relaxed) <= pauses
            && !self.try_plant(jvm, pauses, millis, Mutex::try_lock)
        {
            let _ = self.covered_pauses.compare_exchange(pauses + 1, pauses, Relaxed, Relaxed);
        }
    }

    /// For a caller that can wait, and cannot count on another thread that is about to plant one.
    pub fn plant_now(&self, jvm: Jvm<'_>, pauses: u64, millis: u64) -> bool {
        millis >= self.resting_until_millis.load(Relaxed)
            && self.try_plant(jvm, pauses, millis, |planted| Some(planted.lock()))
    }

    fn try_plant(&self, jvm: Jvm<'_>, pauses: u64, millis: u64, lock: Locking) -> bool {
        let began = Instant::now();
        let Some(weak) = jvm.with_garbage(0, |object| jvm.new_weak(object)).flatten() else {
            self.rest(millis + began.elapsed().as_millis() as u64);
            return false;
        };
        let Some(mut planted) = lock(&self.planted).filter(|_| self.covered_pauses.load(Relaxed) != CLOSED) else {
            jvm.release(weak);
            return false;
        };
        let place = planted.partition_point(|older| older.pauses < pauses);
        planted.insert(place, Sentinel { weak, pauses, millis });
        if planted.len() > MAX_SENTINELS {
            // Old and new ones both stay, with ever wider spaces between the old.
            let gap = |index: &usize| planted[index + 1].pauses - planted[index - 1].pauses;
            let crowded = (1..MAX_SENTINELS * 3 / 4).min_by_key(gap);
            crowded.and_then(|index| planted.remove(index)).into_iter().for_each(|old| jvm.release(old.weak));
        }
        true
    }

    /// Hands the newest one that has cleared to `on_cleared`, and lets go of it and all before it.
    pub fn poll(&self, jvm: Jvm<'_>, on_cleared: impl FnOnce(&Sentinel)) {
        let mut planted = self.planted.lock();
        if let Some(newest) = planted.iter().rposition(|sentinel| !jvm.is_alive(&sentinel.weak)) {
            if jvm.is_checked() {
                std::thread::sleep(CLEARING_TIME);
            }
            on_cleared(&planted[newest]);
            planted.drain(..=newest).for_each(|sentinel| jvm.release(sentinel.weak));
        }
    }

    /// None is planted for a while. It is for a heap that has run out, where even an empty array could be one too many.
    pub fn rest(&self, now_millis: u64) {
        self.resting_until_millis.fetch_max(now_millis + REST_MILLIS, Relaxed);
    }

    pub fn close(&self, jvm: Jvm<'_>) {
        self.covered_pauses.store(CLOSED, Relaxed);
        self.planted.lock().drain(..).for_each(|sentinel| jvm.release(sentinel.weak));
    }
}
