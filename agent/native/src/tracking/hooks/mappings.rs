//! The hooks of the mmap family. A range is forgotten before it is unmapped, as another thread can get it at once.

use std::ffi::c_int;
use std::mem::transmute;
use std::ops::Range;

use super::binding::Binding;
use super::gate;
use crate::tracking::PAGE_BYTES;
use crate::tracking::tables::{Call, Piece};

const MAP_FAILED: usize = usize::MAX;

/// # Safety
/// The arguments must be those that the program passed.
pub unsafe fn mmap([hint, length, protection, flags, file, offset]: [usize; 6], to: &Binding) -> usize {
    type Real = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> usize;
    // SAFETY: this is the call that the program made.
    let start = unsafe { transmute::<usize, Real>(to.real_address())(hint, length, protection, flags, file, offset) };
    if start != MAP_FAILED {
        let has = |flag: c_int| flags as c_int & flag != 0;
        let call = if has(libc::MAP_ANONYMOUS) { Call::Mmap } else { Call::MmapFile };
        let (range, is_overlay) = (pages(start, length), has(libc::MAP_FIXED));
        gate::enter(|tables| tables.map(range, is_overlay, is_accessible(protection), call, to.library()));
    }
    start
}

pub unsafe extern "C-unwind" fn munmap(
    start: usize,
    length: usize,
    _: usize,
    _: usize,
    _: usize,
    to: &Binding,
) -> usize {
    let forgotten = forget(start, length);
    // SAFETY: the arguments are the program's.
    let result = unsafe { to.call(start, length, 0, 0, 0) };
    if result as c_int != 0 {
        restore(forgotten);
    }
    result
}

pub unsafe extern "C-unwind" fn mremap(
    old: usize,
    old_length: usize,
    length: usize,
    flags: usize,
    wanted: usize,
    to: &Binding,
) -> usize {
    let keeps_old = flags as c_int & libc::MREMAP_DONTUNMAP != 0;
    let forgotten = if keeps_old { Vec::new() } else { forget(old, old_length) };
    // SAFETY: the arguments are the program's.
    let start = unsafe { to.call(old, old_length, length, flags, wanted) };
    if start == MAP_FAILED {
        restore(forgotten);
    } else {
        gate::enter(|tables| tables.remap(forgotten, pages(start, length), to.library()));
    }
    start
}

pub unsafe extern "C-unwind" fn mprotect(
    start: usize,
    length: usize,
    protection: usize,
    _: usize,
    _: usize,
    to: &Binding,
) -> usize {
    // SAFETY: the arguments are the program's.
    let result = unsafe { to.call(start, length, protection, 0, 0) };
    if result as c_int == 0 {
        gate::enter(|tables| tables.protect(pages(start, length), is_accessible(protection), to.library()));
    }
    result
}

fn forget(start: usize, length: usize) -> Vec<Piece> {
    gate::enter(|tables| tables.ranges().take(pages(start, length))).unwrap_or_default()
}

fn restore(pieces: Vec<Piece>) {
    gate::enter(|tables| tables.restore_pieces(pieces));
}

fn is_accessible(protection: usize) -> bool {
    protection as c_int != libc::PROT_NONE
}

fn pages(start: usize, length: usize) -> Range<usize> {
    start..start.saturating_add(length.checked_next_multiple_of(PAGE_BYTES).unwrap_or(0))
}
