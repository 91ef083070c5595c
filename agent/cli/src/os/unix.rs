//! Files' owners and modes.

use std::fs::{DirBuilder, File, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

pub use std::os::unix::fs::symlink as link_folder;

/// The effective user of this thread.
pub fn own_user() -> u32 {
    rustix::process::geteuid().as_raw()
}

pub fn owner(file: &Metadata) -> u32 {
    file.uid()
}

pub fn others_can_write(file: &Metadata) -> bool {
    file.mode() & 0o022 != 0
}

pub fn is_sticky(folder: &Metadata) -> bool {
    folder.mode() & 0o1000 != 0
}

pub fn folder_builder(mode: u32) -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(mode);
    builder
}

pub fn set_mode(file: &File, mode: u32) -> io::Result<()> {
    file.set_permissions(Permissions::from_mode(mode))
}

/// Absolute, and through no link.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize()
}

pub fn open_stdin() -> io::Result<File> {
    File::open("/dev/stdin")
}
