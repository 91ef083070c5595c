//! What POSIX has.

use std::ffi::{CStr, c_void};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

/// The address of one of libjvm's symbols. The handle is never closed, which keeps libjvm mapped.
pub fn jvm_symbol(name: &CStr) -> *mut c_void {
    // SAFETY: both names are terminated. With `RTLD_NOLOAD` this loads nothing and runs no constructor.
    unsafe {
        // By name, since a program that embeds the JVM need not have made its symbols global.
        let handle = libc::dlopen(c"libjvm.so".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        libc::dlsym(if handle.is_null() { libc::RTLD_DEFAULT } else { handle }, name.as_ptr())
    }
}

/// What this thread keeps under each pthread key.
pub fn thread_key_values() -> impl Iterator<Item = usize> {
    // SAFETY: glibc, musl and macOS give null for a key below the limit that is not in use.
    unsafe { (0..libc::sysconf(libc::_SC_THREAD_KEYS_MAX)).map(|key| libc::pthread_getspecific(key as _).addr()) }
}

pub fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> io::Result<()> {
    file.read_exact_at(bytes, offset)
}
