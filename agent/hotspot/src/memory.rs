//! Reads of memory that the JVM owns.

use std::ffi::CStr;
use std::ops::Range;
use std::ptr;

pub const WORD: usize = size_of::<usize>();

/// Reads an integer that the JVM may be writing at the same time.
///
/// arm64 keeps two such reads in order only if the first gives the second's address, or a fence stands between them.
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

/// It reads no further than the first difference, which makes a search of a long table quick.
///
/// # Safety
/// As for [`c_string`]. `text` has no NUL.
pub unsafe fn c_string_is(address: usize, text: &str) -> bool {
    // SAFETY: a byte is read only if none before it was the string's end.
    text.bytes().chain([0]).enumerate().all(|(index, byte)| unsafe { read::<u8>(address + index) } == byte)
}

/// An unsigned integer field whose width differs between releases.
#[derive(Clone, Copy)]
pub struct IntField {
    offset: usize,
    bytes: usize,
}

impl IntField {
    pub fn new(offset: usize, bytes: usize) -> Option<Self> {
        matches!(bytes, 1 | 2 | 4).then_some(Self { offset, bytes })
    }

    /// # Safety
    /// `object` must be the address of a live object of the type that has this field.
    #[inline(always)]
    pub unsafe fn read(self, object: usize) -> u32 {
        let address = object + self.offset;
        // SAFETY: the caller's promise.
        unsafe {
            match self.bytes {
                4 => read::<u32>(address),
                2 => read::<u16>(address).into(),
                _ => read::<u8>(address).into(),
            }
        }
    }
}

/// # Safety
/// `range` must be readable, and stay unchanged for `'a`. `T` must be an integer type to which its start is aligned.
pub unsafe fn slice<'a, T>(range: Range<usize>) -> &'a [T] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(ptr::with_exposed_provenance(range.start), range.len() / size_of::<T>()) }
}
