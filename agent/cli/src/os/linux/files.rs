//! File systems, and files that have no name.

use std::fs::{self, File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

use rustix::fs::{AtFlags, CWD, MemfdFlags, StatVfsMountFlags};
use tempfile::TempDir;

use crate::os::Space;

const TMPFS: u32 = 0x0102_1994;
const RAMFS: u32 = 0x8584_58f6;

pub fn is_noexec(folder: &Path) -> io::Result<bool> {
    Ok(rustix::fs::statvfs(folder)?.f_flag.contains(StatVfsMountFlags::NOEXEC))
}

pub fn space(folder: &Path) -> io::Result<Space> {
    let found = rustix::fs::statfs(folder)?;
    // A file system with no size of its own says that it has no blocks.
    let free_bytes = if found.f_blocks == 0 { u64::MAX } else { found.f_bavail.saturating_mul(found.f_bsize as u64) };
    Ok(Space { free_bytes, is_memory: matches!(found.f_type as u32, TMPFS | RAMFS) })
}

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path| fs::metadata(path).map(|found| (found.dev(), found.ino())).ok();
    identity(one).is_some_and(|one| Some(one) == identity(other))
}

/// A new folder that only this thread's user can enter.
pub fn private_folder_in(parent: &Path, prefix: &str) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(0o700)).tempdir_in(parent)
}

/// Gives it a second name, on the same file system.
pub fn link_open_file(file: &File, name: &Path) -> io::Result<()> {
    let open = format!("/proc/self/fd/{}", file.as_raw_fd());
    Ok(rustix::fs::linkat(CWD, open, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
}

/// An empty file, and the path by which this user's other processes open it while it is open here.
pub fn file_in_memory(name: &str) -> io::Result<(File, String)> {
    let file = File::from(rustix::fs::memfd_create(name, MemfdFlags::CLOEXEC)?);
    let path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd());
    Ok((file, path))
}
