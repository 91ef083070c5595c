//! Checks an address before it is read, for releases whose layouts are yet to be proved.
//!
//! `/proc/self/mem` would not do: it also reads pages that the process itself may not.

use std::ops::Range;

use crate::memory::{WORD, follow};

/// Asks the kernel, so it takes a system call for each page.
pub fn is_readable(range: Range<usize>) -> bool {
    const LEAST_PAGE_BYTES: usize = 4096;
    let first_page = range.start / LEAST_PAGE_BYTES * LEAST_PAGE_BYTES;
    !range.is_empty() && (first_page..range.end).step_by(LEAST_PAGE_BYTES).all(is_word_readable)
}

/// Reads a pointer from an address that may be anything, as long as nothing unmaps it meanwhile.
pub fn follow_if_readable(address: usize) -> Option<usize> {
    let is_safe = address.is_multiple_of(WORD) && is_readable(address..address.wrapping_add(WORD));
    // SAFETY: the word is aligned and readable.
    is_safe.then(|| unsafe { follow(address) })?
}

/// Has the kernel compare the word with zero, and wake nobody. That fails, with no signal, if it cannot be read.
#[cfg(target_os = "linux")]
fn is_word_readable(address: usize) -> bool {
    let (operation, unwatched) = (libc::FUTEX_CMP_REQUEUE | libc::FUTEX_PRIVATE_FLAG, 0u32);
    // SAFETY: the call writes nothing, and wakes and moves no thread.
    let result = unsafe { libc::syscall(libc::SYS_futex, address, operation, 0, 0usize, &raw const unwatched, 0) };
    result >= 0 || std::io::Error::last_os_error().raw_os_error() == Some(libc::EAGAIN)
}

#[cfg(not(target_os = "linux"))]
fn is_word_readable(_address: usize) -> bool {
    false
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_range_is_readable_only_if_each_of_its_pages_is() {
        const PART: usize = 64 << 10;
        // SAFETY: the mapping is new, and only the kernel looks at it.
        let start = unsafe {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let start = libc::mmap(std::ptr::null_mut(), 3 * PART, libc::PROT_READ, flags, -1, 0);
            assert_eq!(libc::mprotect(start.add(PART), PART, libc::PROT_NONE), 0);
            start.expose_provenance()
        };
        let ranges = [1..PART, 2 * PART..3 * PART, PART - 1..PART + 1, 0..3 * PART, 8..8];
        assert_eq!(ranges.map(|it| is_readable(start + it.start..start + it.end)), [true, true, false, false, false]);
        assert_eq!([0, start + PART, usize::MAX - 7].map(follow_if_readable), [None; 3]);
    }
}
