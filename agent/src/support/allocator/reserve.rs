//! Memory for when `malloc` has none: first a part of the library's own image, then what `mmap` still gives.
//!
//! Blocks have sizes that are powers of two, and are aligned to their size. Freed ones are kept for the same size.

use std::alloc::Layout;
use std::cell::UnsafeCell;
use std::ops::Range;
use std::ptr::with_exposed_provenance_mut;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::support::os;

/// Enough to stop in good order and write an ordinary profile. It takes no memory until it is touched.
const BUILT_IN_BYTES: usize = 4 << 20;
const MAX_REGIONS: usize = 256;

struct BuiltIn(UnsafeCell<[u8; BUILT_IN_BYTES]>);

// SAFETY: its bytes are reached only through blocks, each of which has one owner.
unsafe impl Sync for BuiltIn {}

static BUILT_IN: BuiltIn = BuiltIn(UnsafeCell::new([0; BUILT_IN_BYTES]));

/// The standard library's lock never allocates.
static RESERVE: Mutex<Reserve> = Mutex::new(Reserve {
    regions: [const { Region { start: 0, unused: 0..0 } }; MAX_REGIONS],
    freed: [0; usize::BITS as usize],
});

struct Reserve {
    regions: [Region; MAX_REGIONS],
    /// By the logarithm of the size: the first freed block, whose first word is the next one's address, or 0.
    freed: [usize; usize::BITS as usize],
}

struct Region {
    /// 0 if there is no such region yet.
    start: usize,
    unused: Range<usize>,
}

impl Region {
    fn new(start: usize, bytes: usize) -> Self {
        Self { start, unused: start..start + bytes }
    }

    fn map(bytes: usize) -> Option<Self> {
        Some(Self::new(os::map_memory(bytes)?, bytes))
    }

    fn cut(&mut self, bytes: usize) -> Option<usize> {
        let block = self.unused.start.next_multiple_of(bytes);
        self.unused.start = block.checked_add(bytes).filter(|&end| end <= self.unused.end)?;
        Some(block)
    }
}

pub fn take(layout: Layout) -> Option<*mut u8> {
    let (class, reserve) = (size_class(layout), &mut *lock());
    let bytes = 1usize << class;
    if reserve.freed[class] != 0 {
        let block = with_exposed_provenance_mut::<usize>(reserve.freed[class]);
        // SAFETY: `give_back` wrote this word, and nobody has had the block since.
        reserve.freed[class] = unsafe { block.read() };
        return Some(block.cast());
    }
    for (index, region) in reserve.regions.iter_mut().enumerate() {
        if region.start == 0 && index == 0 {
            *region = Region::new(BUILT_IN.0.get().expose_provenance(), BUILT_IN_BYTES);
        } else if region.start == 0 {
            // Twice the size leaves room to align it.
            *region = Region::map(bytes.checked_mul(2)?.max(BUILT_IN_BYTES))?;
        }
        if let Some(block) = region.cut(bytes) {
            return Some(with_exposed_provenance_mut(block));
        }
    }
    None
}

/// # Safety
/// [`take`] gave the block for this layout, and the caller has no more use for it.
pub unsafe fn give_back(block: *mut u8, layout: Layout) {
    let first = &mut lock().freed[size_class(layout)];
    // SAFETY: every block has the size and alignment of a word at least.
    unsafe { block.cast::<usize>().write(std::mem::replace(first, block.addr())) };
}

pub fn holds(block: *mut u8) -> bool {
    let reserve = lock();
    let mut regions = reserve.regions.iter().take_while(|region| region.start != 0);
    regions.any(|region| (region.start..region.unused.end).contains(&block.addr()))
}

fn size_class(layout: Layout) -> usize {
    layout.size().max(layout.align()).max(size_of::<usize>()).next_power_of_two().trailing_zeros() as usize
}

fn lock() -> MutexGuard<'static, Reserve> {
    RESERVE.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_apart_and_aligned_also_beyond_the_built_in_part_and_are_used_again() {
        let layouts = [(1, 1), (24, 8), (100, 128), (3 << 20, 16), (5000, 8), (9 << 20, 8), (24, 8)]
            .map(|(size, align)| Layout::from_size_align(size, align).unwrap());
        let blocks = layouts.map(|layout| take(layout).unwrap());
        for (mark, (&block, layout)) in blocks.iter().zip(layouts).enumerate() {
            assert!(holds(block) && block.addr() % layout.align() == 0);
            // SAFETY: the block has that size.
            unsafe { block.write_bytes(mark as u8, layout.size()) };
        }
        for (mark, (&block, layout)) in blocks.iter().zip(layouts).enumerate() {
            // SAFETY: the block has that size, and is not used after it is given back.
            unsafe {
                assert!(std::slice::from_raw_parts(block, layout.size()).iter().all(|&byte| byte == mark as u8));
                give_back(block, layout);
            }
        }
        assert_eq!([take(layouts[1]), take(layouts[1]), take(layouts[5])], [6, 1, 5].map(|index| Some(blocks[index])));
        assert!(!holds(vec![0u8; 8].as_mut_ptr()));
    }
}
