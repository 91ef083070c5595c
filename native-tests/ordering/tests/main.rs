//! Runs the agent's lock-free structures under loom, which tries interleavings and each stale value that a load may see.
//!
//! The files are compiled as they are. This crate passes for `std`, so that they get loom's atomics.
#![no_std]

extern crate self as std;
extern crate std as real_std;

pub use loom::sync;
pub use real_std::{array, ptr};

#[path = "../../../agent/src/sites/closing.rs"]
mod closing;
#[path = "../../../agent/src/gc/horizon.rs"]
mod horizon;
#[path = "../../../agent/native/src/hooks/lender.rs"]
mod lender;
#[path = "../../../agent/src/gc/pause_log.rs"]
mod pause_log;
#[path = "../../../agent/native/src/hooks/route.rs"]
mod route;
#[path = "../../../agent/hotspot/src/cache/slot.rs"]
mod slot;

use loom::cell::Cell;
use loom::sync::Arc;
use loom::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, fence};

/// Runs two threads on one value, and `afterwards` when both have ended.
fn race<T: 'static>(new: fn() -> T, first: fn(&T), second: fn(&T), afterwards: fn(&T)) {
    let mut model = loom::model::Builder::new();
    // With stale values to choose from, few switches between the threads reach what many would.
    model.preemption_bound.get_or_insert(2);
    model.check(move || {
        let shared = Arc::new(new());
        let other = shared.clone();
        let thread = loom::thread::spawn(move || second(&other));
        first(&shared);
        thread.join().unwrap();
        afterwards(&shared);
    });
}

fn written_slot() -> slot::Slot {
    let slot = slot::Slot::default();
    slot.write(1, [1; 5]);
    slot
}

fn assert_whole(slot: &slot::Slot, key: u32) {
    assert!(slot.read(key.into()).is_none_or(|entry| entry == [key; 5]));
}

#[test]
fn a_cache_never_gives_a_mixed_entry_or_that_of_another_key() {
    let replace = |slot: &slot::Slot| slot.write(2, [2; 5]);
    let is_replaced = |slot: &slot::Slot| assert_eq!((slot.read(1), slot.read(2)), (None, Some([2; 5])));
    race(written_slot, replace, |slot| assert_whole(slot, 1), is_replaced);
    race(written_slot, replace, |slot| assert_whole(slot, 2), is_replaced);
}

#[test]
fn two_writers_leave_one_whole_entry() {
    let is_whole = |slot: &slot::Slot| assert_eq!(slot.read(slot.key()), Some([slot.key() as u32; 5]));
    race(written_slot, |slot| slot.write(2, [2; 5]), |slot| slot.write(3, [3; 5]), is_whole);
}

#[test]
fn a_pause_never_gets_the_time_of_another() {
    race(
        pause_log::PauseLog::<2>::new,
        |log| [10, 20, 30].into_iter().for_each(|millis| log.add(millis)),
        |log| assert!(matches!(log.end_of(0), None | Some(10))),
        |log| assert_eq!([0, 2, 3].map(|number| log.end_of(number)), [None, Some(30), None]),
    );
}

#[test]
fn a_sweep_that_hears_of_a_collection_sees_what_it_has_cleared() {
    race(
        <(horizon::Horizon, AtomicBool)>::default,
        |(horizon, is_cleared)| {
            is_cleared.store(true, Relaxed);
            horizon.advance(1, 50, true);
        },
        |(horizon, is_cleared)| {
            let epoch = horizon.epoch();
            assert!(is_cleared.load(Relaxed) || epoch == Default::default());
            if epoch.horizon_pauses == 1 || epoch.whole_heap_millis.is_some() {
                assert_eq!((epoch.cycles, epoch.millis, epoch.whole_heap_millis), (1, 50, Some(50)));
            }
        },
        |(horizon, _)| assert_eq!((horizon.cycles(), horizon.epoch().horizon_pauses), (1, 1)),
    );
}

#[test]
fn a_slot_that_is_in_use_when_its_pool_closes_is_emptied() {
    struct Pool {
        closing: closing::Closing,
        is_held: AtomicBool,
        is_full: Cell<bool>,
    }
    fn empty(pool: &Pool) {
        // As in a lock, a failed attempt is only a load.
        if !pool.is_held.load(Relaxed) && pool.is_held.compare_exchange(false, true, Acquire, Relaxed).is_ok() {
            pool.is_full.set(false);
            pool.is_held.store(false, Release);
        }
    }
    race(
        || Pool { closing: Default::default(), is_held: AtomicBool::new(true), is_full: Cell::new(true) },
        |pool| {
            pool.is_held.store(false, Release);
            pool.closing.has_begun().then(|| empty(pool));
        },
        |pool| {
            pool.closing.begin();
            empty(pool);
        },
        |pool| assert!(!pool.is_full.get()),
    );
}

/// loom fails if the hook's read of the cell is not ordered against the writes that stand for making and freeing it.
#[test]
fn a_hook_sees_tables_only_once_they_are_made_and_until_they_are_freed() {
    race(
        || (lender::Lender::<()> { value: AtomicPtr::default(), borrowers: AtomicUsize::new(0) }, Cell::new(false)),
        |(lender, exist)| {
            exist.set(true);
            assert!(lender.offer(ptr::dangling_mut()) && !lender.withdraw().is_null());
            lender.is_idle().then(|| exist.set(false));
        },
        |(lender, exist)| lender.lend(|tables| assert!(tables.is_null() || exist.get())),
        |(lender, _)| assert!(lender.is_empty() && lender.is_idle()),
    );
}

#[test]
fn first_calls_of_a_lazy_entry_leave_it_hooked() {
    const THUNK: usize = 1;
    const DETOUR: usize = 2;
    const HOOK: usize = 3;
    const LOADER: usize = 4;
    const FUNCTION: usize = 5;
    /// What the PLT, the thunk, the hook and the loader do.
    fn call((route, entry): &(route::Route, AtomicUsize)) {
        if entry.load(Relaxed) == THUNK {
            fence(Acquire);
            let is_first = route.jump.load(Acquire) == DETOUR && route.lazy_entry().is_some();
            if route.real() == LOADER {
                assert!(is_first, "nobody will put the thunk back");
                // A swap, since loom does not order a plain store against another thread's exchange.
                entry.swap(FUNCTION, Relaxed);
            }
            is_first.then(|| route.adopt(entry, THUNK, |address| address == FUNCTION));
        }
    }
    let lazy = || {
        let route = route::Route::default();
        route.set_lazy(8, DETOUR, HOOK, LOADER);
        (route, AtomicUsize::new(THUNK))
    };
    race(lazy, call, call, |(route, entry)| {
        assert_eq!((entry.load(Relaxed), route.jump.load(Relaxed), route.real()), (THUNK, HOOK, FUNCTION));
    });
}
