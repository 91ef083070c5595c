//! On Windows a file takes its folder's access list, and each user has a temporary folder of their own.

use std::fs::{File, Metadata};
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

const FILE_FLAG_OPEN_REPARSE_POINT: u32 = 0x0020_0000;

/// Users have no numbers.
pub fn own_user() -> u32 {
    0
}

pub fn is_own(_file: &Metadata) -> bool {
    true
}

pub fn is_trusted(_file: &Metadata) -> bool {
    true
}

pub fn is_in_proc(_file: &Metadata) -> bool {
    false
}

pub fn is_stream(_file: &Metadata) -> bool {
    false
}

pub fn create_private(path: &Path) -> io::Result<File> {
    File::create_new(path)
}

pub fn open_no_link(path: &Path) -> io::Result<File> {
    File::options().write(true).custom_flags(FILE_FLAG_OPEN_REPARSE_POINT).open(path)
}

pub fn narrow_mode(_file: &File, _old: &Metadata) {}
