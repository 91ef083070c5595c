//! Dumping a heap from outside, with the JDK's `jhsdb`.
//!
//! A JVM starts to take commands by making a `Thread`, so one whose heap is full to the last byte never does.

use std::fs;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::jvm::Jvm;
use crate::os;

/// It is slow, and the JVM stands still throughout.
pub fn dump(jvm: &Jvm, path: &str) -> Result<()> {
    let (process, pid) = (&jvm.process, jvm.process.pid);
    let by_hand = format!("run `jhsdb jmap --binaryheap --pid {pid}` as root where the JVM runs, and give that file");
    let problem = || format!("the heap of JVM {pid} is too full for it to take commands");
    let shares_files = fs::read_link("/proc/self/ns/mnt").ok() == fs::read_link(process.proc_path("ns/mnt")).ok()
        && os::is_same_file("/".as_ref(), &process.proc_path("root"));
    // A container's programs are not run outside it.
    let tool = jvm.folders().map(|folder| folder.join("bin/jhsdb")).find(|tool| shares_files && tool.is_file());
    let tool = tool.with_context(|| format!("{}; {by_hand}", problem()))?;

    let mut command = Command::new(tool);
    command.args(["jmap", "--binaryheap", "--dumpfile", path, "--pid", &process.refreshed()?.pid.to_string()]);
    // However this command ends, the JVM must not be left standing.
    // The JVM's user chose that program, so it gets no more rights than theirs, and none of our environment.
    os::run_as_user_while_we_live(&mut command, process.uid, process.gid);
    let output = command.env_clear().current_dir("/").stdin(Stdio::null()).output()?;
    let said = String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned();
    let cause = said.lines().next().unwrap_or_default();
    ensure!(said.contains("heap written to"), "{}, and jhsdb failed ({cause}); {by_hand}", problem());
    Ok(())
}
