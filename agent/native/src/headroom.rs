//! Asks `malloc` itself for room. The agent's own allocator never fails: it waits, which a hook must not.

use std::alloc::{GlobalAlloc, Layout, System};

pub fn can_allocate(bytes: usize) -> bool {
    let Ok(layout) = Layout::array::<u8>(bytes.max(1)) else { return false };
    // SAFETY: the layout is not empty, and the block goes back with it.
    unsafe {
        let block = std::hint::black_box(System.alloc(layout));
        if !block.is_null() {
            System.dealloc(block, layout);
        }
        !block.is_null()
    }
}
