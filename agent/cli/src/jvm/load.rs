//! Loading the agent into a running JVM, through HotSpot's attach mechanism.
//!
//! A JVM that gets SIGQUIT while the file `/tmp/.attach_pid<pid>` exists starts to listen on `/tmp/.java_pid<pid>`.
//! A request there is five strings, each ended by a zero byte: the protocol's version, a verb and three arguments.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustix::fs::MemfdFlags;
use rustix::process::{Pid, Signal, geteuid};

use super::{Agent, Jvm, Process};
use crate::bundle::AGENT;

/// A younger process may still be a launcher, or a JVM that is not yet able to load an agent.
const SETTLING_TIME: Duration = Duration::from_secs(1);
const HANDLER_TIMEOUT: Duration = Duration::from_secs(5);
const LISTENER_TIMEOUT: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(20);
const MAX_REPLY_BYTES: u64 = 16 << 10;
const WITHOUT_ATTACHING: &str = "restart it under `heapmon run`, or with -agentpath";

/// Afterwards the agent listens, and does not sample yet.
pub fn load_agent(process: &Process) -> Result<()> {
    sleep(SETTLING_TIME.saturating_sub(process.age()));
    let jvm = Jvm::of(process.refreshed()?)?;
    let pid = process.pid;
    jvm.check_version()?;
    if jvm.is_attach_disabled() {
        bail!("JVM {pid} runs with -XX:+DisableAttachMechanism; drop that flag, or {WITHOUT_ATTACHING}");
    }
    let library = Library::for_jvm(&jvm)?;
    let mut listener = connect_listener(&jvm)?;
    let mut reply = Vec::new();
    listener
        .write_all(format!("1\0load\0{}\0true\0paused\0", library.path).as_bytes())
        .and_then(|()| listener.take(MAX_REPLY_BYTES).read_to_end(&mut reply))
        .map_err(|error| {
            anyhow!("JVM {pid} did not answer the request to load ({error}); it may be paused, so try again")
        })?;
    check_reply(&String::from_utf8_lossy(&reply)).with_context(|| format!("JVM {pid} did not load the agent"))
}

/// The agent's library, under a name that the JVM can open.
struct Library {
    path: String,
    _open: Option<File>,
}

impl Library {
    fn for_jvm(jvm: &Jvm) -> Result<Self> {
        // A copy at another path would be a second agent. Loading the same one again makes it listen again.
        if let Some(path) = &jvm.agent_library {
            return Ok(Self { path: path.clone(), _open: None });
        }
        let process = &jvm.process;
        let mut failures = Vec::new();
        for place in ["/tmp", "/var/tmp"] {
            match process.folder(place).and_then(|folder| process.as_owner(|| AGENT.unpack_in(&folder))) {
                Ok(path) => return Ok(Self { path: format!("{place}/{}", path.display()), _open: None }),
                Err(error) => failures.push(format!("{place}: {error}")),
            }
        }
        ensure!(
            geteuid().as_raw() == process.uid && process.shares_pid_namespace(),
            "there is no safe place for the agent in the file system of JVM {} ({}); run heapmon as the JVM's user, \
             inside its container",
            process.pid,
            failures.join("; ")
        );
        Self::in_memory().context("cannot hand the agent to the JVM")
    }

    /// For a container with a read-only root and a /tmp that anyone may rearrange, as is common in Kubernetes.
    fn in_memory() -> io::Result<Self> {
        let mut file = File::from(rustix::fs::memfd_create(AGENT.name, MemfdFlags::CLOEXEC)?);
        file.write_all(AGENT.bytes)?;
        Ok(Self { path: format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()), _open: Some(file) })
    }
}

fn connect_listener(jvm: &Jvm) -> Result<UnixStream> {
    let (process, pid) = (&jvm.process, jvm.process.pid);
    let connect = || process.refreshed()?.connect(&format!(".java_pid{}", process.own_pid), Agent::TIMEOUT);
    // Under -Xrs the JVM takes no signal, and listens from its start instead.
    let ready = || Ok(connect()?.map(Some).or_else(|| jvm.takes_attach_signal().then_some(None)));
    let ready = poll(HANDLER_TIMEOUT, ready)?.with_context(|| {
        format!(
            "JVM {pid} does not handle the attach signal; if it is starting, try again, or else {WITHOUT_ATTACHING}"
        )
    })?;
    if let Some(listener) = ready {
        return Ok(listener);
    }

    let tmp = process.folder("/tmp").map_err(|error| process.inspection_error(error))?;
    let trigger = tmp.path().join(format!(".attach_pid{}", process.own_pid));
    process.as_owner(|| create_trigger(&trigger)).map_err(|error| {
        anyhow!(
            "cannot create /tmp/.attach_pid{} for JVM {pid}: {error}; it needs a /tmp that it can write to",
            process.own_pid
        )
    })?;
    let listener = signal(process).and_then(|()| poll(LISTENER_TIMEOUT, connect));
    let _ = process.as_owner(|| fs::remove_file(&trigger));
    listener?.with_context(|| {
        format!("JVM {pid} did not answer the attach signal; if it is busy, try again, or else {WITHOUT_ATTACHING}")
    })
}

/// The JVM heeds only a file of its own user's.
fn create_trigger(path: &Path) -> io::Result<()> {
    match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let is_usable = [0, geteuid().as_raw()].contains(&fs::symlink_metadata(path)?.uid());
            if is_usable { Ok(()) } else { Err(io::Error::other("another user's file has that name")) }
        }
        created => created.map(drop),
    }
}

fn signal(process: &Process) -> Result<()> {
    let pid = Pid::from_raw(process.refreshed()?.pid as i32).context("there is no process 0")?;
    process.as_owner(|| Ok(rustix::process::kill_process(pid, Signal::QUIT)?)).context("cannot signal the JVM")
}

fn poll<T>(timeout: Duration, mut attempt: impl FnMut() -> Result<Option<T>>) -> Result<Option<T>> {
    let start = Instant::now();
    loop {
        match attempt()? {
            None if start.elapsed() < timeout => sleep(POLL),
            outcome => return Ok(outcome),
        }
    }
}

/// The first line is the verb's status, which from JDK 21 is 0 even after a failure. So only the second counts.
fn check_reply(reply: &str) -> Result<()> {
    let said = reply.lines().skip(1).collect::<Vec<_>>().join(" ");
    match said.trim() {
        "return code: 0" => Ok(()),
        "" => bail!("it refused the request; run heapmon with the JVM's user and group, or as root"),
        said if said.contains("EnableDynamicAgentLoading") => {
            bail!("it runs with -XX:-EnableDynamicAgentLoading; drop that flag, or {WITHOUT_ATTACHING}")
        }
        said if said.starts_with("return code") => {
            bail!("the agent refused to start ({said}); the JVM's stderr says why")
        }
        said => bail!("{said}; the agent needs a JVM for the processor and the C library that heapmon was built for"),
    }
}

#[cfg(test)]
mod tests {
    use super::check_reply;

    #[test]
    fn a_zero_status_alone_is_no_success() {
        let cause = |reply| check_reply(reply).unwrap_err().to_string();
        assert!(check_reply("0\nreturn code: 0\n").is_ok());
        assert!(cause("0\nreturn code: -1\n").contains("stderr"));
        assert!(cause("0\n/tmp/libheapmon.so was not loaded.\nwrong ELF class\n").contains("wrong ELF class"));
        assert!(cause("").contains("refused"));
    }
}
