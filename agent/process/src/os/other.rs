//! Without /proc every look at a process has failed before it comes to these.

use std::ffi::{CStr, c_void};
use std::fs::{File, Metadata};
use std::io;

pub fn page_bytes() -> usize {
    4096
}

pub fn read_exact_at(_file: &File, _bytes: &mut [u8], _offset: u64) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

pub fn allocated_bytes(file: &Metadata) -> u64 {
    file.len()
}

pub fn robust_list(_thread: u32) -> Option<usize> {
    None
}

pub fn allocator_function(_name: &CStr) -> Option<*mut c_void> {
    None
}
