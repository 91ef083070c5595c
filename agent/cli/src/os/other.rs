//! A system other than Linux, on which the command reads and writes files, and reaches no process.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use tempfile::TempDir;

use super::Space;

/// Every verb asks this before it looks at a process or starts one.
pub fn check_reaches_jvms() -> Result<()> {
    bail!(
        "heapmon reaches a running JVM only on Linux, and here reads saved profiles and heap dumps; to get one, start \
         java with -agentpath:AGENT=file=app.pb.gz, where `heapmon path agent` prints AGENT, or run \
         `jcmd PID GC.heap_dump app.hprof`"
    )
}

fn unsupported<T>() -> io::Result<T> {
    Err(ErrorKind::Unsupported.into())
}

/// Only a name, so it is for folders that no other user can change.
pub struct Folder(PathBuf);

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        if fs::symlink_metadata(path)?.is_dir() { Ok(Self(path.into())) } else { Err(ErrorKind::NotADirectory.into()) }
    }

    pub fn open_as_root(&self, _path: &str) -> io::Result<Self> {
        unsupported()
    }

    pub fn child(&self, name: &str) -> io::Result<Self> {
        Self::open(&self.0.join(name))
    }

    pub fn open_file(&self, _name: impl AsRef<Path>) -> io::Result<File> {
        unsupported()
    }

    pub fn read(&self, _name: &str, _max_bytes: u64) -> io::Result<Vec<u8>> {
        unsupported()
    }

    pub fn path(&self) -> PathBuf {
        self.0.clone()
    }
}

pub fn is_noexec(_folder: &Path) -> io::Result<bool> {
    Ok(false)
}

pub fn space(_folder: &Path) -> io::Result<Space> {
    unsupported()
}

pub fn is_same_file(_one: &Path, _other: &Path) -> bool {
    false
}

pub fn private_folder_in(_parent: &Path, _prefix: &str) -> io::Result<TempDir> {
    unsupported()
}

pub fn link_open_file(_file: &File, _name: &Path) -> io::Result<()> {
    unsupported()
}

pub fn file_in_memory(_name: &str) -> io::Result<(File, String)> {
    unsupported()
}

/// There is never one.
pub type Stream = File;

pub fn connect(_path: &Path, _timeout: Duration) -> io::Result<Stream> {
    unsupported()
}

pub fn peer_pid(_stream: &Stream) -> Option<u32> {
    None
}

pub fn age_of_process(_start_ticks: u64) -> Duration {
    Duration::ZERO
}

pub fn set_thread_user(_uid: u32, _gid: u32) -> io::Result<()> {
    unsupported()
}

pub fn run_as_user_while_we_live(_command: &mut Command, _uid: u32, _gid: u32) {}

pub fn handles_quit(_status: &str) -> bool {
    false
}

pub fn send_quit(_pid: u32) -> io::Result<()> {
    unsupported()
}

pub fn before_dying_of_a_signal<T>(_clean_up: fn() -> T) -> io::Result<()> {
    unsupported()
}

pub fn supervise(_command: &mut Command) -> io::Result<u8> {
    unsupported()
}

pub fn request_to_stop() -> io::Result<impl Future<Output = ()>> {
    Ok(std::future::pending())
}
