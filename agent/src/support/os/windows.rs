//! The same on Windows.

use std::ffi::{CStr, c_int, c_void};
use std::fs::Metadata;
use std::os::windows::fs::MetadataExt;
use std::ptr::{null, null_mut};
use std::time::Duration;

use windows_sys::Win32::Foundation::{CloseHandle, FILETIME};
use windows_sys::Win32::System::Memory::{MEM_COMMIT, MEM_RESERVE, PAGE_READWRITE, VirtualAlloc};
use windows_sys::Win32::System::Threading::{
    CreateThread, GetCurrentThread, GetThreadTimes, STACK_SIZE_PARAM_IS_A_RESERVATION,
};

pub fn thread_cpu_time() -> Duration {
    let [mut start, mut end, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: each is a valid place for a result.
    unsafe { GetThreadTimes(GetCurrentThread(), &mut start, &mut end, &mut kernel, &mut user) };
    let ticks = |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    Duration::from_nanos((ticks(kernel) + ticks(user)) * 100)
}

pub fn map_memory(bytes: usize) -> Option<usize> {
    // SAFETY: a new mapping, at an address of the kernel's choice, disturbs nothing.
    let start = unsafe { VirtualAlloc(null(), bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) };
    (!start.is_null()).then(|| start.expose_provenance())
}

pub fn spawn<W: FnOnce() + Send + 'static>(_name: &'static CStr, stack_bytes: usize, work: W) -> Result<(), W> {
    unsafe extern "system" fn begin<W: FnOnce()>(work: *mut c_void) -> u32 {
        // SAFETY: `spawn` made the box, and left it to this thread.
        let work = unsafe { Box::from_raw(work.cast::<W>()) };
        work();
        0
    }

    let (work, flags) = (Box::into_raw(Box::new(work)), STACK_SIZE_PARAM_IS_A_RESERVATION);
    // SAFETY: the box goes to the thread, or else comes back here. Closing the handle leaves the thread running.
    unsafe {
        let thread = CreateThread(null(), stack_bytes, Some(begin::<W>), work.cast(), flags, null_mut());
        if thread.is_null() {
            return Err(*Box::from_raw(work));
        }
        CloseHandle(thread);
    }
    Ok(())
}

/// # Safety
/// The buffer has that length.
pub unsafe fn write(descriptor: c_int, buffer: *const c_void, length: usize) -> isize {
    // SAFETY: the caller vouches for the buffer.
    unsafe { libc::write(descriptor, buffer, length.min(i32::MAX as usize) as u32) as isize }
}

/// The standard library does not give a file's index.
pub fn file_number(file: &Metadata) -> u64 {
    file.creation_time()
}
