//! From a file's name or a pid to a dump that has been read, within the memory that can be spared.

use std::fs::File;
use std::io::{ErrorKind, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use heapmon_heap::report::{Questions, Report};
use heapmon_heap::{Dump, Error, Limits, MIN_MEMORY_BYTES, is_heap_dump};
use heapmon_model::units::{human_bytes, parse_size, size_option};
use heapmon_process::spare_memory_bytes;

use super::room::Room;
use super::take::{self, Taking};
use crate::os::Folder;
use crate::{progress, source};

/// A folder with so much room is as good as any.
const AMPLE_BYTES: u64 = 16 << 30;

// The flags of the verbs that read heap dumps.
#[derive(clap::Args)]
pub struct DumpFlags {
    /// Read a heap dump within SIZE of memory, and keep the rest in files [default: half of what can be spared]
    #[arg(long, value_name = "SIZE", value_parser = memory_bound)]
    memory: Option<u64>,
    /// Put a JVM's heap dump, and working files, in FOLDER [default: /tmp or the like, on a disk if there is one]
    #[arg(long, value_name = "FOLDER")]
    temp: Option<PathBuf>,
}

pub struct Loaded {
    pub dump: Dump,
    name: String,
    /// Working files may go here, under a name that holds while it is open.
    _folder: Option<Folder>,
}

impl Loaded {
    pub fn report(&self, questions: &Questions) -> Result<Report> {
        Ok(progress::in_stages(|progress| self.dump.report(&self.name, questions, progress))?)
    }
}

/// A pipe is not looked into, since that would use it up.
pub fn is_dump(source: &Path) -> bool {
    source::pid(source).is_none() && source.is_file() && File::open(source).is_ok_and(is_heap_dump)
}

pub fn load(source: &Path, flags: &DumpFlags, taking: &Taking) -> Result<Loaded> {
    // Before a JVM is paused for nothing.
    flags.memory_bytes()?;
    let Some(pid) = source::pid(source) else {
        let name = source.display().to_string();
        let read = || {
            let limits = flags.limits(std::path::absolute(source)?.parent().map(Path::to_owned))?;
            let file = open(source)?;
            anyhow::Ok(progress::in_stages(|progress| Dump::read(file, None, limits, progress))?)
        };
        return Ok(Loaded { dump: read().with_context(|| format!("cannot read {name}"))?, name, _folder: None });
    };
    let mut taken = take::take(&take::attach(pid)?, taking, flags.temp.as_deref())?;
    let (file, limits) = (taken.file.try_clone()?, flags.limits(Some(taken.folder.path()))?);
    let dump = progress::in_stages(|progress| Dump::read(file, taken.pins, limits, progress))
        .with_context(|| format!("cannot read the dump of JVM {pid}"))?;
    for id in dump.pinned_ids().filter(|_| taking.keep.is_some()) {
        taken.file.seek(SeekFrom::Start(id.start))?;
        taken.file.write_all(&[0; 8][..(id.end - id.start) as usize])?;
    }
    Ok(Loaded { dump, name: format!("JVM {pid}"), _folder: Some(taken.folder) })
}

fn open(path: &Path) -> Result<File> {
    ensure!(!path.is_dir(), "it is a folder; give a .hprof file in it");
    source::open(path).map_err(|error| match error.kind() {
        ErrorKind::NotFound => anyhow!("there is no such file; give a heap dump, or a pid from `heapmon ps`"),
        ErrorKind::PermissionDenied => {
            anyhow!("{error}; a JVM lets only its own user read a dump, so run as that user")
        }
        _ => Error::from(error).into(),
    })
}

impl DumpFlags {
    /// The other half is for a JVM that may share the container, and may still grow.
    fn memory_bytes(&self) -> Result<u64> {
        let spare = spare_memory_bytes(std::process::id());
        ensure!(
            self.memory.is_some() || spare >= MIN_MEMORY_BYTES / 2 * 3,
            "only {} of memory can be spared here; run heapmon outside this container, or insist with --memory {}",
            human_bytes(spare as f64),
            size_option(MIN_MEMORY_BYTES)
        );
        Ok(self.memory.unwrap_or((spare / 2).max(MIN_MEMORY_BYTES)))
    }

    /// `near` is the dump's folder.
    fn limits(&self, near: Option<PathBuf>) -> Result<Limits> {
        let usual = [std::env::temp_dir(), "/var/tmp".into()].into_iter().filter(|_| self.temp.is_none());
        let usable = |folder: PathBuf| {
            tempfile::tempfile_in(&folder).ok()?;
            Some((Room::of(&folder, std::process::id()).ok()?, folder))
        };
        // A folder that was asked for may be one that only the JVM sees.
        let near =
            near.filter(|near| self.temp.as_ref().is_none_or(|temp| !temp.exists() && near.starts_with("/proc")));
        let folders = self.temp.iter().cloned().chain(usual).chain(near).filter_map(usable);
        let best = folders.min_by_key(|(room, _)| (room.is_memory, AMPLE_BYTES.saturating_sub(room.bytes)));
        let (disk_bytes, folder) = match best {
            Some((room, folder)) => (room.bytes / if room.is_memory { 4 } else { 1 }, folder),
            // Most dumps need no files, and the one that does will say what is wrong with this folder.
            None => (u64::MAX, self.temp.clone().unwrap_or_else(std::env::temp_dir)),
        };
        Ok(Limits { memory_bytes: self.memory_bytes()?, folder, disk_bytes })
    }
}

fn memory_bound(text: &str) -> Result<u64, String> {
    let too_small = || format!("the least is {}", size_option(MIN_MEMORY_BYTES));
    Some(parse_size(text)?).filter(|&bytes| bytes >= MIN_MEMORY_BYTES).ok_or_else(too_small)
}
