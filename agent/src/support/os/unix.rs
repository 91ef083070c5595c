//! What POSIX has.

use std::ffi::{CStr, c_int, c_void};
use std::fs::Metadata;
use std::mem::MaybeUninit;
use std::os::unix::fs::MetadataExt;
use std::ptr::null_mut;
use std::time::Duration;

pub fn thread_cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The address of fresh memory, which is never given back.
pub fn map_memory(bytes: usize) -> Option<usize> {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new mapping, at an address of the kernel's choice, disturbs nothing.
    let start = unsafe { libc::mmap(null_mut(), bytes, access, kind, -1, 0) };
    (start != libc::MAP_FAILED).then(|| start.expose_provenance())
}

/// Starts a thread that nobody joins, or gives the work back. The work must not panic.
pub fn spawn<W: FnOnce() + Send + 'static>(name: &'static CStr, stack_bytes: usize, work: W) -> Result<(), W> {
    extern "C" fn begin<W: FnOnce()>(work: *mut c_void) -> *mut c_void {
        // SAFETY: `spawn` made the box, and left it to this thread.
        let (name, work) = *unsafe { Box::from_raw(work.cast::<(&CStr, W)>()) };
        super::kernel::name_this_thread(name);
        work();
        null_mut()
    }

    let work = Box::into_raw(Box::new((name, work)));
    let (mut attributes, mut thread) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: the attributes are set up before they are used. The box goes to the thread, or else comes back here.
    unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), stack_bytes);
        libc::pthread_attr_setdetachstate(attributes.as_mut_ptr(), libc::PTHREAD_CREATE_DETACHED);
        let error = libc::pthread_create(thread.as_mut_ptr(), attributes.as_ptr(), begin::<W>, work.cast());
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        if error == 0 { Ok(()) } else { Err(Box::from_raw(work).1) }
    }
}

/// The C library's own.
///
/// # Safety
/// The buffer has that length.
pub unsafe fn write(descriptor: c_int, buffer: *const c_void, length: usize) -> isize {
    // SAFETY: the caller vouches for the buffer.
    unsafe { libc::write(descriptor, buffer, length) }
}

/// It stays the same when the file is renamed.
pub fn file_number(file: &Metadata) -> u64 {
    file.ino()
}
