//! Away from Linux the agent does without these, each of which is only a hint.

use std::ffi::CStr;

pub fn current_processor() -> usize {
    0
}

pub fn name_this_thread(_name: &CStr) {}

/// # Safety
/// It asks nothing here.
pub unsafe fn discard_pages(_block: *mut u8, _size: usize) {}
