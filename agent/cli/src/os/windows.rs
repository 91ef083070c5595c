//! On Windows a file takes its folder's access list, and a user's cache and temporary folders are their own.

use std::fs::{DirBuilder, File, Metadata};
use std::io;
use std::os::windows::io::AsHandle;
use std::path::{Path, PathBuf};

pub use std::os::windows::fs::symlink_dir as link_folder;

/// Users have no numbers.
pub fn own_user() -> u32 {
    0
}

pub fn owner(_file: &Metadata) -> u32 {
    own_user()
}

pub fn others_can_write(_file: &Metadata) -> bool {
    false
}

pub fn is_sticky(_folder: &Metadata) -> bool {
    false
}

pub fn folder_builder(_mode: u32) -> DirBuilder {
    DirBuilder::new()
}

pub fn set_mode(_file: &File, _mode: u32) -> io::Result<()> {
    Ok(())
}

/// Java does not take the form that `canonicalize` gives.
pub fn real_path(path: &Path) -> io::Result<PathBuf> {
    std::path::absolute(path)
}

pub fn open_stdin() -> io::Result<File> {
    Ok(io::stdin().as_handle().try_clone_to_owned()?.into())
}
