//! The client of HotSpot's attach mechanism, which takes commands such as `load`, `dumpheap` and `jcmd`.
//!
//! A JVM that gets SIGQUIT while the file `/tmp/.attach_pid<pid>` exists starts to listen on `/tmp/.java_pid<pid>`.
//! A request there is five strings, each ended by a zero byte: the protocol's version, a command and three arguments.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::hotspot::Jvm;
use super::process::Process;
use crate::os::{self, Stream};

/// A younger process may still be a launcher, or a JVM that is not yet able to take a command.
const SETTLING_TIME: Duration = Duration::from_secs(1);
const HANDLER_TIMEOUT: Duration = Duration::from_secs(5);
const LISTENER_TIMEOUT: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(20);
const MAX_REPLY_BYTES: u64 = 16 << 20;

/// A JVM that allows attaching.
pub struct Attach {
    pub jvm: Jvm,
    /// What the user can do if it fails after all.
    otherwise: &'static str,
}

impl Attach {
    /// Does not contact the JVM yet.
    pub fn to(process: &Process, otherwise: &'static str) -> Result<Self> {
        process.check_reachable()?;
        sleep(SETTLING_TIME.saturating_sub(process.age()));
        let jvm = Jvm::of(process.refreshed()?)?;
        if jvm.is_attach_disabled() {
            bail!("JVM {} runs with -XX:+DisableAttachMechanism; drop that flag, or {otherwise}", process.pid);
        }
        Ok(Self { jvm, otherwise })
    }

    /// Whether the JVM takes commands, or starts to within `patience`.
    pub fn responds(&self, patience: Duration) -> Result<bool> {
        Ok(self.listener(patience, LISTENER_TIMEOUT)?.is_some())
    }

    fn listener(&self, patience: Duration, timeout: Duration) -> Result<Option<Stream>> {
        let Self { jvm, otherwise } = self;
        let (process, pid) = (&jvm.process, jvm.process.pid);
        let connect = || process.refreshed()?.connect(&format!(".java_pid{}", process.own_pid), timeout);
        // Under -Xrs the JVM takes no signal, and listens from its start instead.
        let ready = || Ok(connect()?.map(Some).or_else(|| jvm.takes_attach_signal().then_some(None)));
        let ready = poll(HANDLER_TIMEOUT, ready)?.with_context(|| {
            format!("JVM {pid} does not handle the attach signal; if it is starting, try again, or else {otherwise}")
        })?;
        if ready.is_some() {
            return Ok(ready);
        }

        let tmp = process.folder("/tmp").map_err(|error| process.inspection_error(error))?;
        let trigger = tmp.path().join(format!(".attach_pid{}", process.own_pid));
        process.as_owner(|| create_trigger(&trigger)).map_err(|error| {
            anyhow!(
                "cannot create /tmp/.attach_pid{} for JVM {pid}: {error}; it needs a /tmp that it can write to",
                process.own_pid
            )
        })?;
        let listener = signal(process).and_then(|()| poll(patience, connect));
        let _ = process.as_owner(|| fs::remove_file(&trigger));
        listener
    }

    /// Returns what the command printed. That tells more than its status, which from JDK 21 is 0 after most failures.
    pub fn send(&self, command: &str, [first, second, third]: [&str; 3], timeout: Duration) -> Result<String> {
        let (pid, otherwise, mut reply) = (self.jvm.process.pid, self.otherwise, Vec::new());
        let mut stream = self.listener(LISTENER_TIMEOUT, timeout)?.with_context(|| {
            format!("JVM {pid} did not answer the attach signal; if it is busy, try again, or else {otherwise}")
        })?;
        let outcome = stream
            .write_all(format!("1\0{command}\0{first}\0{second}\0{third}\0").as_bytes())
            .and_then(|()| stream.take(MAX_REPLY_BYTES).read_to_end(&mut reply));
        self.jvm.process.refreshed()?;
        outcome.map_err(|error| anyhow!("JVM {pid} did not answer ({error}); it may be paused, so try again"))?;
        ensure!(!reply.is_empty(), "JVM {pid} refused the request; run heapmon with its user and group, or as root");
        Ok(String::from_utf8_lossy(&reply).split_once('\n').unwrap_or_default().1.trim().to_owned())
    }
}

/// The JVM heeds only a file of its own user's.
fn create_trigger(path: &Path) -> io::Result<()> {
    match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let is_usable = [0, os::own_user()].contains(&os::owner(&fs::symlink_metadata(path)?));
            if is_usable { Ok(()) } else { Err(io::Error::other("another user's file has that name")) }
        }
        created => created.map(drop),
    }
}

fn signal(process: &Process) -> Result<()> {
    let pid = process.refreshed()?.pid;
    process.as_owner(|| os::send_quit(pid)).context("cannot signal the JVM")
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
