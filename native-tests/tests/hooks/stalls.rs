//! With no memory left, an allocation of the agent's waits. The program's own calls must not wait behind it.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use heapmon_native::Settings;

use crate::harness::*;

const DEADLOCK: Duration = Duration::from_secs(20);
/// Enough to reach each shard of the blocks.
const BLOCKS: usize = 256;

static ASKED: AtomicU64 = AtomicU64::new(0);
static ANSWERED: AtomicU64 = AtomicU64::new(0);
static WAS_HELD_UP: AtomicBool = AtomicBool::new(false);

thread_local!(static STALLS: Cell<bool> = const { Cell::new(false) });

/// On a thread that asks for it, each allocation waits until the program has made a round of calls.
struct Stalling;

#[global_allocator]
static ALLOCATOR: Stalling = Stalling;

// SAFETY: every block is `System`'s, with the caller's layout.
unsafe impl GlobalAlloc for Stalling {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if STALLS.get() && !WAS_HELD_UP.load(SeqCst) {
            let (round, asked_at) = (ASKED.fetch_add(1, SeqCst) + 1, Instant::now());
            while ANSWERED.load(SeqCst) < round && asked_at.elapsed() < DEADLOCK {
                std::thread::yield_now();
            }
            WAS_HELD_UP.store(ANSWERED.load(SeqCst) < round, SeqCst);
        }
        // SAFETY: the caller's promises are those that `System` asks for.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}

#[test]
fn a_report_that_waits_for_memory_holds_up_no_call_of_the_program() {
    isolated(|| {
        let blocks = Fixture::of("blocks.c");
        let mappings = Fixture::load(&build("mappings.c", "libmappings.so", &[]), libc::RTLD_LAZY);
        let (take, give_back) = (blocks.function("take"), blocks.function("give_back"));
        let (map, release) = (mappings.function("map"), mappings.function("release"));
        let mut tracker = start(Settings { detail: false, ..EXACT });
        take(100, 0);
        map(1, 0);
        tracker.tick();

        let is_over = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(SeqCst) {
                    let round = ASKED.load(SeqCst);
                    if round > ANSWERED.load(SeqCst) {
                        for block in [100; BLOCKS].map(|size| take(size, 0)) {
                            give_back(block, 0);
                        }
                        release(map(1, 0), 1);
                        ANSWERED.store(round, SeqCst);
                    }
                    std::thread::yield_now();
                }
            });
            STALLS.set(true);
            let held = live(&mut tracker, &blocks.name);
            STALLS.set(false);
            is_over.store(true, SeqCst);
            assert!(!WAS_HELD_UP.load(SeqCst), "allocation {} was made under a lock", ASKED.load(SeqCst));
            assert!(held == (100, 1) && ASKED.load(SeqCst) > 10);
        });
    });
}
