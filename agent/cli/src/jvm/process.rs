//! Another process, as /proc shows it.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use heapmon_process::ProcDir;

use super::mounts;
use crate::os::{self, Folder, Stream};

/// What has the name of a process's socket is not that process's.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ForeignSocket(String);

#[derive(Debug, Clone)]
pub struct Process {
    pub pid: u32,
    /// Its pid in its own pid namespace.
    pub own_pid: u32,
    /// The effective user.
    pub uid: u32,
    pub gid: u32,
    /// When it started, in clock ticks since boot. With the pid, this tells it from any other process.
    pub start_ticks: u64,
    /// Suspended by a signal or a debugger.
    pub is_suspended: bool,
}

impl Process {
    pub fn of(pid: u32) -> Result<Self> {
        os::check_reaches_jvms()?;
        let gone = || format!("there is no process {pid}; `heapmon ps` lists the JVMs");
        let read = |file| read_text(&PathBuf::from(format!("/proc/{pid}/{file}"))).map_err(|_| anyhow!(gone()));
        let (status, stat) = (read("status")?, read("stat")?);
        let numbers = |key| status_field(&status, key).split_whitespace().filter_map(|word| word.parse::<u32>().ok());
        // The name in `stat` may hold spaces and brackets, so fields are counted from its end.
        let start_ticks = stat.rsplit(')').next().and_then(|fields| fields.split_whitespace().nth(19)?.parse().ok());
        let state = status_field(&status, "State");

        ensure!(!state.starts_with(['Z', 'X']), "process {pid} has exited; `heapmon ps` lists the JVMs");
        let leader = numbers("Tgid").next().with_context(gone)?;
        ensure!(leader == pid, "{pid} is a thread of process {leader}; give {leader} instead");
        Ok(Self {
            pid,
            own_pid: numbers("NSpid").next_back().unwrap_or(pid),
            uid: numbers("Uid").nth(1).with_context(gone)?,
            gid: numbers("Gid").nth(1).with_context(gone)?,
            start_ticks: start_ticks.with_context(gone)?,
            is_suspended: state.starts_with(['T', 't']),
        })
    }

    /// This process as it is now. It fails if the process has exited, even if another has got its pid.
    pub fn refreshed(&self) -> Result<Self> {
        let same = Self::of(self.pid).ok().filter(|now| now.start_ticks == self.start_ticks);
        same.with_context(|| format!("process {} has exited", self.pid))
    }

    pub fn age(&self) -> Duration {
        os::age_of_process(self.start_ticks)
    }

    pub fn shares_pid_namespace(&self) -> bool {
        // It has a pid in each namespace from ours down to its own.
        self.read("status").is_ok_and(|status| status_field(&status, "NSpid").split_whitespace().count() <= 1)
    }

    /// Reads one of its files in /proc.
    pub fn read(&self, file: &str) -> io::Result<String> {
        self.inspect(|| read_text(&self.proc_path(file)))
    }

    pub fn proc_path(&self, file: &str) -> PathBuf {
        format!("/proc/{}/{file}", self.pid).into()
    }

    /// Opens a folder of its file system.
    pub fn folder(&self, path: &str) -> io::Result<Folder> {
        let is_ours_too = || {
            let tables = [Path::new("/proc/self/mountinfo"), &self.proc_path("mountinfo")].map(read_text);
            matches!(tables, [Ok(ours), Ok(theirs)] if mounts::is_same_folder(&ours, &theirs, path))
        };
        let root = match self.inspect(|| Folder::open(&self.proc_path("root"))) {
            Err(error) if self.is_sealed(&error) && is_ours_too() => Folder::open(Path::new("/")),
            root => root,
        };
        root?.open_as_root(path)
    }

    /// Whether `error` means that the user may command this process, but not look into it. Linux has it so when the
    /// process has a capability that the user lacks, such as the one to listen on port 80.
    pub fn is_sealed(&self, error: &io::Error) -> bool {
        error.kind() == ErrorKind::PermissionDenied && [0, self.uid].contains(&os::own_user())
    }

    /// The first 15 bytes of each. Everyone may read them.
    pub fn thread_names(&self) -> Vec<String> {
        let threads = fs::read_dir(self.proc_path("task")).into_iter().flatten().flatten();
        threads.filter_map(|thread| Some(read_text(&thread.path().join("comm")).ok()?.trim_end().to_owned())).collect()
    }

    /// The paths of the files that it has mapped, as it sees them.
    pub fn mapped_files(&self) -> io::Result<Vec<String>> {
        let maps = self.inspect(|| ProcDir::of(self.pid).maps())?;
        let paths =
            maps.iter().filter(|mapping| mapping.is_file()).map(|file| file.path.trim_end_matches(" (deleted)"));
        let mut paths: Vec<String> = paths.map(str::to_owned).collect();
        paths.dedup();
        Ok(paths)
    }

    /// Fails unless the user may command this process and it is able to answer.
    pub fn check_reachable(&self) -> Result<()> {
        let Self { pid, uid, .. } = self;
        if ![0, *uid].contains(&os::own_user()) {
            bail!("process {pid} belongs to the user {}; run heapmon as that user or as root", user_name(*uid));
        }
        ensure!(!self.is_suspended, "process {pid} is suspended; resume it with `kill -CONT {pid}`");
        Ok(())
    }

    /// Says why a look at this process failed.
    pub fn inspection_error(&self, error: io::Error) -> anyhow::Error {
        let pid = self.pid;
        match (self.refreshed(), error.kind()) {
            (Err(exited), _) => exited,
            (_, ErrorKind::PermissionDenied) => anyhow!(
                "the system does not let this user look into process {pid}; run heapmon with the JVM's user, group \
                 and capabilities, or as root with the SYS_PTRACE capability"
            ),
            _ => anyhow!("cannot reach the /tmp of process {pid}: {error}; the JVM needs a /tmp that it can write to"),
        }
    }

    /// Connects to a socket in its /tmp. `None` if nothing listens there. Reads and writes time out.
    pub fn connect(&self, name: &str, timeout: Duration) -> Result<Option<Stream>> {
        let pid = self.pid;
        let tmp = self.folder("/tmp").map_err(|error| self.inspection_error(error))?;
        let path = tmp.path().join(name);
        let foreign = |whose| ForeignSocket(format!("/tmp/{name} belongs to {whose}; remove it and try again"));
        let stream = match self.as_owner(|| os::connect(&path, timeout)) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => {
                return Ok(None);
            }
            Err(error) => match fs::symlink_metadata(&path).map(|file| os::owner(&file)) {
                Ok(user) if user != self.uid => {
                    bail!(foreign(format!("the user {}, and not to process {pid}", user_name(user))))
                }
                _ => bail!("cannot connect to /tmp/{name} of process {pid}: {error}"),
            },
            Ok(stream) => stream,
        };
        // Anyone can make a socket in /tmp.
        ensure!(os::peer_pid(&stream) == Some(pid), foreign(format!("another process than {pid}")));
        Ok(Some(stream))
    }

    /// Runs `work` as this process's user, if the command runs as root.
    ///
    /// What it then creates belongs to that user, and a JVM in a user namespace sees a user that it knows.
    pub fn as_owner<T: Send>(&self, work: impl FnOnce() -> io::Result<T> + Send) -> io::Result<T> {
        if os::own_user() != 0 || self.uid == 0 {
            return work();
        }
        let as_owner = || os::set_thread_user(self.uid, self.gid).and_then(|()| work());
        thread::scope(|scope| scope.spawn(as_owner).join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    }

    /// Root in a container usually lacks SYS_PTRACE, and can then look into a process only as its user.
    pub fn inspect<T: Send>(&self, look: impl Fn() -> io::Result<T> + Sync) -> io::Result<T> {
        match look() {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => self.as_owner(&look),
            other => other,
        }
    }
}

/// The value of a line of a `status` file, or nothing.
pub fn status_field<'a>(status: &'a str, key: &str) -> &'a str {
    status.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':')).unwrap_or_default().trim()
}

/// The name in /etc/passwd, or else the number.
pub fn user_name(uid: u32) -> String {
    let (number, passwd) = (uid.to_string(), read_text(Path::new("/etc/passwd")).unwrap_or_default());
    let entry = passwd.lines().find(|line| line.split(':').nth(2) == Some(&number));
    entry.and_then(|line| line.split(':').next()).map_or(number, str::to_owned)
}

fn read_text(path: &Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}
