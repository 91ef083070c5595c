//! Where in its own file system a JVM can write its dump.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};
use heapmon_model::units::human_bytes;

use super::private_folder::PrivateFolder;
use super::room::Room;
use crate::jvm::Jvm;
use crate::os::Folder;

/// Names, and the classes of a small program.
const BASE_BYTES: u64 = 8 << 20;

pub struct Place {
    /// As the JVM sees it.
    pub path: String,
    pub private: PrivateFolder,
    /// The folder round the private one.
    pub parent: Folder,
}

/// A dump has wider references and headers than the heap, and leaves out its garbage.
pub fn expected_bytes(jvm: &Jvm) -> u64 {
    BASE_BYTES + jvm.used_heap_bytes() / 2 * 3
}

/// Takes `asked`, or else the first usual folder that is on a disk and has room, or else one in memory.
pub fn choose(jvm: &Jvm, asked: Option<&Path>) -> Result<Place> {
    let (process, pid) = (&jvm.process, jvm.process.pid);
    let working_folder = || process.inspect(|| fs::read_link(process.proc_path("cwd"))).ok();
    let paths = match asked {
        Some(asked) => vec![std::path::absolute(asked)?],
        None => ["/tmp".into(), "/var/tmp".into()].into_iter().chain(working_folder()).collect(),
    };
    let (mut fitting, mut failures) = (Vec::new(), Vec::new());
    for path in paths.iter().map(|path| path.to_string_lossy()) {
        match process.folder(&path).and_then(|folder| Ok((Room::of(&folder.path(), pid)?, folder))) {
            // The JVM needs memory too, and from JDK 22 it holds the dump twice while it joins the parts.
            Ok((room, folder)) if room.bytes / if room.is_memory { 2 } else { 1 } >= expected_bytes(jvm) => {
                fitting.push((room.is_memory, path, folder));
            }
            Ok((Room { bytes, is_memory }, _)) => {
                let what = if is_memory { "counts as memory, and can spare" } else { "has room for" };
                failures.push(format!("{path} {what} {}", human_bytes(bytes as f64)));
            }
            Err(error) => failures.push(format!("{path}: {error}")),
        }
    }
    fitting.sort_by_key(|&(is_memory, ..)| is_memory);
    for (_, path, parent) in fitting {
        match parent.child(".").and_then(|parent| PrivateFolder::create(parent, process)) {
            Ok(private) => {
                return Ok(Place { path: format!("{}/{}", path.trim_end_matches('/'), private.name), private, parent });
            }
            Err(error) => failures.push(format!("{path}: {error}")),
        }
    }
    bail!(
        "JVM {pid} has no safe place for a dump of about {} ({}); with --temp, name a folder on a disk that it can write to",
        human_bytes(expected_bytes(jvm) as f64),
        failures.join("; ")
    )
}
