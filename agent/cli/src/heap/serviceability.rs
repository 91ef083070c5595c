//! Dumping a heap from outside, with the JDK's `jhsdb`.
//!
//! A JVM starts to take commands by making a `Thread`, so one whose heap is full to the last byte never does.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use rustix::process::{Signal, set_parent_process_death_signal};

use crate::jvm::Jvm;

/// It is slow, and the JVM stands still throughout.
pub fn dump(jvm: &Jvm, path: &str) -> Result<()> {
    let (process, pid) = (&jvm.process, jvm.process.pid);
    let by_hand = format!("run `jhsdb jmap --binaryheap --pid {pid}` as root where the JVM runs, and give that file");
    let problem = || format!("the heap of JVM {pid} is too full for it to take commands");
    let root = |path| fs::metadata(path).map(|found| (found.dev(), found.ino())).ok();
    let shares_files = fs::read_link("/proc/self/ns/mnt").ok() == fs::read_link(process.proc_path("ns/mnt")).ok()
        && root("/".into()) == root(process.proc_path("root"));
    // A container's programs are not run outside it.
    let tool = jvm.folders().map(|folder| folder.join("bin/jhsdb")).find(|tool| shares_files && tool.is_file());
    let tool = tool.with_context(|| format!("{}; {by_hand}", problem()))?;

    let mut command = Command::new(tool);
    command.args(["jmap", "--binaryheap", "--dumpfile", path, "--pid", &process.refreshed()?.pid.to_string()]);
    // However this command ends, the JVM must not be left standing.
    // SAFETY: the closure makes one system call, and touches no memory.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
    // The JVM's user chose that program, so it gets no more rights than theirs, and none of our environment.
    let output =
        command.uid(process.uid).gid(process.gid).env_clear().current_dir("/").stdin(Stdio::null()).output()?;
    let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    let cause = said.lines().next().unwrap_or_default();
    ensure!(said.contains("heap written to"), "{}, and jhsdb failed ({cause}); {by_hand}", problem());
    Ok(())
}
