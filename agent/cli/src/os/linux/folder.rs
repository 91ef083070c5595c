//! An open folder. Holding it open means that no rename or link can swap it for another.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

const FLAGS: OFlags = OFlags::PATH.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

pub struct Folder(OwnedFd);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(rustix::fs::open(path, FLAGS, Mode::empty())?))
    }

    /// Opens `path` as a process would whose root is this folder, so that no link leads out of a container.
    pub fn open_as_root(&self, path: &str) -> io::Result<Self> {
        let path = path.trim_start_matches('/');
        match rustix::fs::openat2(self.0.as_fd(), path, FLAGS, Mode::empty(), ResolveFlags::IN_ROOT) {
            // Linux before 5.6 lacks that call, and some seccomp profiles forbid it.
            Err(Errno::NOSYS | Errno::PERM) => {
                path.split('/').try_fold(Self(self.0.try_clone()?), |folder, name| folder.child(name))
            }
            opened => Ok(Self(opened?)),
        }
    }

    /// Refuses a link.
    pub fn child(&self, name: &str) -> io::Result<Self> {
        Ok(Self(rustix::fs::openat(self.0.as_fd(), name, FLAGS | OFlags::NOFOLLOW, Mode::empty())?))
    }

    /// For reading and writing.
    pub fn open_file(&self, name: impl AsRef<Path>) -> io::Result<File> {
        self.open_for(name, OFlags::RDWR)
    }

    /// Refuses a link, and does not wait for a pipe.
    fn open_for(&self, name: impl AsRef<Path>, access: OFlags) -> io::Result<File> {
        let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(rustix::fs::openat(self.0.as_fd(), name.as_ref(), flags, Mode::empty())?.into())
    }

    /// The start of a file in it.
    pub fn read(&self, name: &str, max_bytes: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.open_for(name, OFlags::RDONLY)?.take(max_bytes).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    /// A name for this folder that holds in this process, for as long as the folder is open.
    pub fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }
}
