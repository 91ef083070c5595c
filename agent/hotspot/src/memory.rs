//! Reads of memory that the JVM owns.

use std::ffi::CStr;
use std::ptr;

/// Reads an integer that the JVM may be writing at the same time.
///
/// # Safety
/// `address` must be readable and aligned for `T`, and every bit pattern must be a valid `T`.
#[inline(always)]
pub unsafe fn read<T: Copy>(address: usize) -> T {
    // SAFETY: the caller's promise.
    unsafe { ptr::with_exposed_provenance::<T>(address).read_volatile() }
}

/// Reads a pointer, or `None` for a null one.
///
/// # Safety
/// `address` must be readable and aligned for a pointer.
#[inline(always)]
pub unsafe fn follow(address: usize) -> Option<usize> {
    // SAFETY: the caller's promise.
    Some(unsafe { read::<usize>(address) }).filter(|&pointer| pointer != 0)
}

/// # Safety
/// `address` must start a NUL-terminated string that stays unchanged for `'a`.
pub unsafe fn c_string<'a>(address: usize) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(ptr::with_exposed_provenance(address)) }.to_bytes()
}
