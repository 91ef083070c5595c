//! Having a running JVM write a heap dump.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use heapmon_model::pins::Pins;
use heapmon_model::units::{human_bytes, human_millis};
use tempfile::NamedTempFile;

use super::place::{self, Place};
use super::room::Room;
use super::serviceability;
use crate::jvm::{Agent, Attach, Process};
use crate::os::{self, Folder, Stream};
use crate::output::{remark, write_error};
use crate::progress::while_waiting;

const FILE_NAME: &str = "heap.hprof";
const DUMP_TIMEOUT: Duration = Duration::from_secs(4 * 3600);
const LISTENER_PATIENCE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(5);
/// A JVM writes more than this in one turn of the watch only on a very fast disk.
const LAST_BYTES: u64 = 24 << 20;
/// What a JVM on two cores dumps in a second, with the collection before it.
const BYTES_PER_SECOND: f64 = 250e6;
const OTHERWISE: &str = "have it write a dump with -XX:+HeapDumpOnOutOfMemoryError, and give that file";

#[derive(Default)]
pub struct Taking {
    /// Leave the garbage in, and so skip the collection.
    pub all: bool,
    pub keep: Option<PathBuf>,
    pub samples: Samples,
}

/// Whether the agent is to say where its samples are in the dump.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub enum Samples {
    #[default]
    No,
    IfAny,
    Needed,
}

pub struct Taken {
    /// It has no name, unless it is kept.
    pub file: File,
    pub pins: Option<Pins>,
    /// Where it was written.
    pub folder: Folder,
}

pub fn expected_pause(attach: &Attach) -> Duration {
    Duration::from_secs_f64(place::expected_bytes(&attach.jvm) as f64 / BYTES_PER_SECOND)
}

pub fn attach(pid: u32) -> Result<Attach> {
    Attach::to(&Process::of(pid)?, OTHERWISE)
}

pub fn take(attach: &Attach, taking: &Taking, temp: Option<&Path>) -> Result<Taken> {
    let (process, pid) = (&attach.jvm.process, attach.jvm.process.pid);
    let keep_in =
        taking.keep.as_deref().map(|path| prepare_to_keep(path, place::expected_bytes(&attach.jvm))).transpose()?;
    let place = place::choose(&attach.jvm, temp)?;
    let pause = human_millis(expected_pause(attach).as_secs().max(1) * 1000).replace(".0", "");
    remark(&format!("JVM {pid} will now pause, for about {pause}, while it writes a heap dump to {}.", place.path));

    // A full heap is collected a few times before the JVM gives up on starting its listener.
    let is_unresponsive =
        attach.jvm.counters.is_heap_full() && !attach.responds(LISTENER_PATIENCE + 2 * expected_pause(attach))?;
    if is_unresponsive {
        remark("Its heap is too full for it to take commands, so jhsdb will read it, at a few MiB a second.");
    }
    let (pins, hold) =
        if is_unresponsive && taking.samples != Samples::Needed { None } else { pin(attach, taking.samples)? }.unzip();
    let path = format!("{}/{FILE_NAME}", place.path);
    let write = || {
        if is_unresponsive { serviceability::dump(&attach.jvm, &path) } else { dump(attach, &path, taking.all) }
    };
    let began = Instant::now();
    while_waiting(&format!("Waiting for JVM {pid}"), || watch(process, &place, hold, write))?;
    let file = process.as_owner(|| place.private.folder.open_file(FILE_NAME))?;
    let (size, time) = (human_bytes(file.metadata()?.len() as f64), human_millis(began.elapsed().as_millis() as u64));
    remark(&format!("It wrote {size} in {time}, and is running again."));
    let file = match keep_in.zip(taking.keep.as_deref()) {
        Some((folder, path)) => {
            let kept = keep(file, folder, path).map_err(|error| write_error(path, error))?;
            remark(&format!("Wrote {}", path.display()));
            kept
        }
        None => file,
    };
    Ok(Taken { file, pins, folder: place.parent })
}

fn pin(attach: &Attach, samples: Samples) -> Result<Option<(Pins, Stream)>> {
    let agent = Agent { process: attach.jvm.process.clone() };
    if samples == Samples::No || (samples == Samples::IfAny && !agent.is_listening()?) {
        return Ok(None);
    }
    // Objects that are made from now until the dump get no lines, so the JVM is made ready first.
    attach.responds(LISTENER_PATIENCE)?;
    match agent.pin() {
        Err(error) if samples == Samples::IfAny => {
            remark(&format!("The report will name no lines: {error:#}"));
            Ok(None)
        }
        pinned => pinned.map(Some),
    }
}

fn dump(attach: &Attach, path: &str, all: bool) -> Result<()> {
    let reply = attach.send("dumpheap", [path, if all { "-all" } else { "-live" }, ""], DUMP_TIMEOUT)?;
    let (pid, said) = (attach.jvm.process.pid, reply.replace('\n', " "));
    ensure!(
        said.contains("Heap dump file created"),
        "JVM {pid} could not write its dump ({said}); name another folder with --temp"
    );
    Ok(())
}

/// Keeps `write` from filling the disk or the memory, and drops `hold` as soon as the JVM has paused for the dump.
fn watch(
    process: &Process,
    place: &Place,
    mut hold: Option<Stream>,
    write: impl FnOnce() -> Result<()> + Send,
) -> Result<()> {
    let (pid, folder) = (process.pid, &place.private.folder);
    let files = || fs::read_dir(folder.path()).into_iter().flatten().flatten();
    let is_nearly_gone = |room: Room| room.bytes < if room.is_memory { LAST_BYTES } else { 1 };
    let mut is_given_up = false;
    let outcome = thread::scope(|scope| {
        let writing = scope.spawn(write);
        while !writing.is_finished() {
            hold.take_if(|_| files().any(|file| file.metadata().is_ok_and(|found| found.len() > 0)));
            is_given_up |= Room::of(&folder.path(), pid).is_ok_and(is_nearly_gone);
            // Nothing stops a JVM that is dumping, but what it writes can be thrown away as it comes.
            for file in files().filter(|_| is_given_up) {
                let _ = process.as_owner(|| folder.open_file(file.file_name())?.set_len(0));
            }
            thread::sleep(POLL);
        }
        writing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    ensure!(
        !is_given_up,
        "the dump of JVM {pid} outgrew the room in {}, and is removed; name a larger folder with --temp",
        place.path
    );
    outcome
}

/// Fails now, and not after the pause. Returns the folder of the file.
fn prepare_to_keep(path: &Path, expected_bytes: u64) -> Result<PathBuf> {
    ensure!(
        fs::symlink_metadata(path).is_err(),
        "{} exists already; remove it, or choose another name",
        path.display()
    );
    let folder = std::path::absolute(path)?.parent().context("--keep needs the name of a file")?.to_owned();
    tempfile::tempfile_in(&folder).map_err(|error| write_error(path, error))?;
    let room = Room::of(&folder, std::process::id())?;
    ensure!(
        room.bytes / if room.is_memory { 2 } else { 1 } >= expected_bytes,
        "{} has room for {}, and the dump may take {}; keep it in another place",
        folder.display(),
        human_bytes(room.bytes as f64),
        human_bytes(expected_bytes as f64)
    );
    Ok(folder)
}

/// Gives the dump a second name or, on another file system, copies it. Either way only its owner can read it.
fn keep(mut file: File, folder: PathBuf, path: &Path) -> io::Result<File> {
    if os::link_open_file(&file, path).is_ok() {
        return Ok(file);
    }
    let mut copy = NamedTempFile::new_in(folder)?.persist_noclobber(path)?;
    let copied = while_waiting("Copying the dump", || io::copy(&mut file, &mut copy)).and_then(|_| copy.rewind());
    copied.inspect_err(|_| drop(fs::remove_file(path))).map(|()| copy)
}
