//! Where a report's profile comes from: a running JVM or a file.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use heapmon_model::profile::Profile;
use heapmon_reports::formats::{MAX_PPROF_BYTES, read_pprof};

use crate::jvm::Agent;
use crate::progress::while_waiting;

pub const GC_NEEDS_A_JVM: &str = "--gc needs a running JVM, not a file; leave it out, or give a pid";

#[derive(clap::Args)]
pub struct Source {
    /// The pid of a JVM that has the agent, or a saved profile
    #[arg(value_name = "SOURCE")]
    source: PathBuf,
    /// Have the JVM collect its whole heap first, which pauses it
    #[arg(long)]
    gc: bool,
}

impl Source {
    pub fn pid(&self) -> Option<u32> {
        pid(&self.source)
    }

    pub fn load(&self) -> Result<Profile> {
        ensure!(!self.gc || self.pid().is_some(), GC_NEEDS_A_JVM);
        load(&self.source, self.gc)
    }
}

/// Digits are a pid. A file with such a name is written `./123`.
pub fn pid(source: &Path) -> Option<u32> {
    source.to_str()?.trim().parse().ok()
}

/// `gc` applies only to a pid.
pub fn load(source: &Path, gc: bool) -> Result<Profile> {
    let message = match pid(source) {
        Some(pid) if gc => format!("Waiting for JVM {pid} to collect"),
        Some(pid) => format!("Waiting for JVM {pid}"),
        None => format!("Reading {}", source.display()),
    };
    while_waiting(&message, || load_quietly(source, gc))
}

/// As [`load`], with no spinner.
pub fn load_quietly(source: &Path, gc: bool) -> Result<Profile> {
    pid(source).map_or_else(|| read_file(source), |pid| Agent::of(pid)?.profile(gc))
}

/// `-` is stdin.
pub fn open(path: &Path) -> io::Result<File> {
    if path == Path::new("-") { crate::os::open_stdin() } else { File::open(path) }
}

fn read_file(path: &Path) -> Result<Profile> {
    let read = || {
        let is_dump = path.is_file() && File::open(path).is_ok_and(heapmon_heap::is_heap_dump);
        ensure!(!is_dump, "it is a heap dump, not a profile; `heapmon heap` reads it");
        let mut bytes = Vec::new();
        open(path).and_then(|file| file.take(MAX_PPROF_BYTES + 1).read_to_end(&mut bytes)).map_err(
            |error| match error.kind() {
                ErrorKind::NotFound => {
                    anyhow!("there is no such file; give a saved profile, or a pid from `heapmon ps`")
                }
                ErrorKind::IsADirectory => anyhow!("it is a folder; give a .pb.gz file in it"),
                _ => error.into(),
            },
        )?;
        anyhow::Ok(read_pprof(&bytes)?)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
