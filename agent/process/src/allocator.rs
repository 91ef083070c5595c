//! What this process's allocator says of itself.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::transmute;
use std::ptr::null_mut;

use crate::os::allocator_function;

/// The allocator's own account. It counts address space, not all of which is resident.
#[derive(Debug, Clone, Copy)]
pub struct AllocatorStats {
    pub in_use_bytes: u64,
    pub free_bytes: u64,
}

impl AllocatorStats {
    /// `None` for glibc's, which would stall the program while it counts.
    pub fn ask() -> Option<Self> {
        Self::jemalloc().or_else(Self::tcmalloc)
    }

    fn jemalloc() -> Option<Self> {
        type Control = unsafe extern "C" fn(*const c_char, *mut u64, *mut usize, *mut u64, usize) -> c_int;
        // SAFETY: that is jemalloc's signature.
        let control = unsafe { transmute::<*mut c_void, Control>(allocator_function(c"mallctl")?) };
        let read = |name: &CStr| {
            let (mut value, mut size) = (0, size_of::<u64>());
            // SAFETY: each of these statistics is one word.
            (unsafe { control(name.as_ptr(), &raw mut value, &raw mut size, null_mut(), 0) } == 0).then_some(value)
        };
        // SAFETY: writing a word to `epoch` refreshes the statistics.
        unsafe { control(c"epoch".as_ptr(), null_mut(), null_mut(), &mut 1, size_of::<u64>()) };
        let in_use_bytes = read(c"stats.allocated")?;
        Some(Self { in_use_bytes, free_bytes: read(c"stats.resident")?.saturating_sub(in_use_bytes) })
    }

    fn tcmalloc() -> Option<Self> {
        type Property = unsafe extern "C" fn(*const c_char, *mut u64) -> c_int;
        let function = allocator_function(c"MallocExtension_GetNumericProperty")?;
        let read = |name: &CStr| {
            let mut value = 0;
            // SAFETY: that is tcmalloc's signature, and it writes one word.
            (unsafe { transmute::<*mut c_void, Property>(function)(name.as_ptr(), &raw mut value) } != 0)
                .then_some(value)
        };
        let in_use_bytes = read(c"generic.current_allocated_bytes")?;
        let free_bytes = read(c"generic.total_physical_bytes")?.saturating_sub(in_use_bytes);
        Some(Self { in_use_bytes, free_bytes })
    }
}
