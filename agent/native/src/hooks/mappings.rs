//! The hooks of the mmap family. A range is forgotten before it is unmapped, as another thread can get it at once.

use std::ffi::c_int;
use std::ops::Range;

use super::binding::{Binding, hook};
use super::gate;
use crate::arch::page_bytes;
use crate::tables::{Call, Piece};

const MAP_FAILED: usize = usize::MAX;

pub unsafe extern "C-unwind" fn mmap(
    hint: usize,
    length: usize,
    protection: usize,
    flags: usize,
    file: usize,
    to: &Binding,
    offset: usize,
) -> usize {
    // SAFETY: this is the call that the program made.
    let start = unsafe { to.call_with([hint, length, protection, flags, file, offset]) };
    if start != MAP_FAILED {
        let has = |flag: c_int| flags as c_int & flag != 0;
        let call = if has(libc::MAP_ANONYMOUS) { Call::Mmap } else { Call::MmapFile };
        let (range, is_overlay) = (pages(start, length), has(libc::MAP_FIXED));
        gate::enter(|tables| tables.map(range, is_overlay, is_accessible(protection), call, to.library()));
    }
    start
}

hook! { munmap(start, length, _, _, _; to) {
    let forgotten = forget(start, length);
    let result = to.call(start, length, 0, 0, 0);
    if result as c_int != 0 {
        gate::enter(|tables| tables.restore_pieces(forgotten));
    }
    result
}}

hook! { mremap(old, old_length, length, flags, wanted; to) {
    let keeps_old = flags as c_int & libc::MREMAP_DONTUNMAP != 0;
    let forgotten = if keeps_old { Vec::new() } else { forget(old, old_length) };
    let start = to.call(old, old_length, length, flags, wanted);
    gate::enter(|tables| match start {
        MAP_FAILED => tables.restore_pieces(forgotten),
        _ => tables.remap(forgotten, old, pages(start, length), to.library()),
    });
    start
}}

hook! { mprotect(start, length, protection, _, _; to) {
    let result = to.call(start, length, protection, 0, 0);
    if result as c_int == 0 {
        gate::enter(|tables| tables.protect(pages(start, length), is_accessible(protection), to.library()));
    }
    result
}}

fn forget(start: usize, length: usize) -> Vec<Piece> {
    gate::enter(|tables| tables.ranges().take(pages(start, length))).unwrap_or_default()
}

fn is_accessible(protection: usize) -> bool {
    protection as c_int != libc::PROT_NONE
}

fn pages(start: usize, length: usize) -> Range<usize> {
    start..start.saturating_add(length.checked_next_multiple_of(page_bytes()).unwrap_or(0))
}
