//! The process's `malloc`, with two differences.
//!
//! When `malloc` fails, the block comes from a reserve, where Rust would abort the host.
//!
//! The pages of a large block go back to the system when it is freed. A profile takes tens of megabytes for a moment,
//! and glibc would keep them resident. `malloc_trim` is no remedy, since it locks the program's arenas too.

mod reserve;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::os;

/// Above what a routine sweep takes, so that sweeps do not fault their pages in anew.
const LARGE_BYTES: usize = 512 << 10;

static MALLOC_HAS_FAILED: AtomicBool = AtomicBool::new(false);

/// Once this is true, the agent should take no more memory than it needs to finish.
#[inline]
pub fn malloc_has_failed() -> bool {
    MALLOC_HAS_FAILED.load(Relaxed)
}

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: every block goes back to where it came from, `System` or the reserve, with its own layout.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that `System` asks for.
        let block = unsafe { System.alloc(layout) };
        if block.is_null() { fall_back(layout) } else { block }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above, and a block from the reserve has the layout's size.
        unsafe {
            let mut block = System.alloc_zeroed(layout);
            if block.is_null() {
                block = fall_back(layout);
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block is still the caller's, and its contents are no longer needed.
        unsafe {
            if layout.size() >= LARGE_BYTES {
                os::discard_pages(block, layout.size());
            }
            if is_from_reserve(block) { reserve::give_back(block, layout) } else { System.dealloc(block, layout) }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller vouches for the block, and that the new size makes a valid layout. The copy fits both blocks.
        unsafe {
            // `realloc` would leave a large block's old pages resident.
            if layout.size() < LARGE_BYTES && !is_from_reserve(block) {
                let resized = System.realloc(block, layout, new_size);
                if !resized.is_null() {
                    return resized;
                }
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
            moved.copy_from_nonoverlapping(block, layout.size().min(new_size));
            self.dealloc(block, layout);
            moved
        }
    }
}

/// Never null.
#[cold]
fn fall_back(layout: Layout) -> *mut u8 {
    MALLOC_HAS_FAILED.store(true, Relaxed);
    loop {
        // SAFETY: the layout is one that the global allocator was given.
        let block = reserve::take(layout).unwrap_or_else(|| unsafe { System.alloc(layout) });
        if !block.is_null() {
            return block;
        }
        // An allocator cannot unwind, and null means an abort. Only a profile asks for this much, on a thread of the
        // agent's own, and nobody waits for those without a limit.
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
}

#[inline]
fn is_from_reserve(block: *mut u8) -> bool {
    malloc_has_failed() && reserve::holds(block)
}

#[cfg(all(test, target_os = "linux", target_env = "gnu"))]
mod tests {
    const PAGE: usize = 4096;
    const SIZE: usize = 8 << 20;

    fn resident_pages(start: usize) -> usize {
        let mut states = [0u8; SIZE / PAGE - 1];
        let first = std::ptr::without_provenance_mut(start.next_multiple_of(PAGE));
        // SAFETY: `states` has a byte for each page, and the range itself is not read.
        assert_eq!(unsafe { libc::mincore(first, states.len() * PAGE, states.as_mut_ptr()) }, 0);
        states.iter().filter(|&&state| state & 1 == 1).count()
    }

    #[test]
    fn a_large_block_leaves_no_pages_when_it_moves_or_is_freed() {
        // SAFETY: the calls take no pointer. They have glibc keep what is freed, as it does in a seasoned process.
        unsafe {
            libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
            libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
            libc::mallopt(libc::M_TOP_PAD, 64 << 20);
            libc::prctl(libc::PR_SET_THP_DISABLE, 1usize, 0usize, 0usize, 0usize);
        }
        let (before, mut block, after) = (vec![1u8; 200_000], vec![7u8; SIZE], vec![2u8; 200_000]);
        let first = std::hint::black_box(&block).as_ptr().addr();
        assert_eq!(resident_pages(first), SIZE / PAGE - 1);

        block.reserve_exact(PAGE);
        let second = block.as_ptr().addr();
        assert!(block.iter().all(|&byte| byte == 7));
        assert!(resident_pages(first) < 4);

        drop(block);
        assert!(resident_pages(second) < 4);
        assert!(before.iter().all(|&byte| byte == 1) && after.iter().all(|&byte| byte == 2));
    }
}
