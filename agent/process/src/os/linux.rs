//! The system calls that the standard library lacks.

use std::ffi::{CStr, c_void};
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};

pub fn page_bytes() -> usize {
    // SAFETY: it only reads a constant of the system.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

pub fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(bytes, offset)
}

/// Without its holes.
pub fn allocated_bytes(file: &Metadata) -> u64 {
    file.blocks() * 512
}

/// The address of a thread's list of robust mutexes.
pub fn robust_list(thread: u32) -> Option<usize> {
    let (mut head, mut length) = (0usize, 0usize);
    // SAFETY: the kernel writes one word through each pointer.
    let result = unsafe { libc::syscall(libc::SYS_get_robust_list, thread, &raw mut head, &raw mut length) };
    (result == 0 && head != 0).then_some(head)
}

/// A function of the library whose `malloc` the process uses.
pub fn allocator_function(name: &CStr) -> Option<*mut c_void> {
    // SAFETY: `dladdr` accepts any address, and zeroes are a valid record.
    let library_of = |address: *const c_void| unsafe {
        let mut info = std::mem::zeroed::<libc::Dl_info>();
        (libc::dladdr(address, &raw mut info) != 0).then_some(info.dli_fbase)
    };
    // SAFETY: the name is terminated.
    let function = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    (library_of(function)? == library_of(libc::malloc as *const c_void)?).then_some(function)
}
