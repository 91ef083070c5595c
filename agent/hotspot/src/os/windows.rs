//! The same on Windows, as far as plain JVMTI needs it.

use std::ffi::{CStr, c_void};
use std::fs::File;
use std::io;
use std::ptr::null_mut;

use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleA, GetProcAddress};

pub fn jvm_symbol(name: &CStr) -> *mut c_void {
    // SAFETY: both names are terminated. With no such library the handle is null, which stands for the program.
    let symbol = unsafe { GetProcAddress(GetModuleHandleA(c"jvm.dll".as_ptr().cast()), name.as_ptr().cast()) };
    symbol.map_or(null_mut(), |address| address as *mut c_void)
}

pub fn thread_key_values() -> impl Iterator<Item = usize> {
    std::iter::empty()
}

pub fn read_exact_at(_file: &File, _bytes: &mut [u8], _offset: u64) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
