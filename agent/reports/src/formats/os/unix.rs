//! Files' owners, modes and kinds.

use std::fs::{self, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use rustix::fs::OFlags;

/// Profiles hold the names of threads, and those often hold users' data.
const PRIVATE_MODE: u32 = 0o600;

pub fn own_user() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub fn is_own(file: &Metadata) -> bool {
    file.uid() == own_user()
}

pub fn is_trusted(file: &Metadata) -> bool {
    is_own(file) || file.uid() == 0
}

pub fn is_in_proc(file: &Metadata) -> bool {
    fs::symlink_metadata("/proc/self").is_ok_and(|own| own.dev() == file.dev())
}

/// Renaming over a device, a pipe or `/dev/stdout` would replace it instead of writing to it.
pub fn is_stream(file: &Metadata) -> bool {
    let kind = file.file_type();
    kind.is_char_device() || kind.is_fifo() && is_trusted(file) || kind.is_symlink() && is_in_proc(file)
}

/// A new file that only its owner can read. It fails if the name is taken.
pub fn create_private(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create_new(true).mode(PRIVATE_MODE).open(path)
}

/// For writing. It follows no link, and does not wait for a pipe.
pub fn open_no_link(path: &Path) -> io::Result<File> {
    File::options().write(true).custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32).open(path)
}

/// Some file systems have no modes, and refuse.
pub fn narrow_mode(file: &File, old: &Metadata) {
    let _ = file.set_permissions(Permissions::from_mode(old.mode() & PRIVATE_MODE));
}
