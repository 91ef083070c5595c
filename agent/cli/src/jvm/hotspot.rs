//! Telling whether a process is a HotSpot JVM, and what kind, without contacting it.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use heapmon_model::program::{main_argument, program_path};

use super::counters::Counters;
use super::process::{Process, status_field};
use crate::os;

const OLDEST_JAVA: u32 = 11;

pub struct Jvm {
    pub process: Process,
    pub agent_library: Option<AgentLibrary>,
    /// As it sees it. Empty if that is not known.
    pub(super) libjvm: String,
    /// Empty if it [is sealed](Process::is_sealed).
    mapped_files: Vec<String>,
    pub counters: Counters,
}

/// Where a JVM has loaded heapmon's library from.
pub enum AgentLibrary {
    /// As the JVM sees it.
    At(String),
    Unknown,
}

/// Every HotSpot JVM that the user may look into, by pid.
pub fn list() -> Vec<Jvm> {
    let pids =
        fs::read_dir("/proc").into_iter().flatten().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let mut jvms: Vec<Jvm> = pids.filter_map(|pid| Jvm::of(Process::of(pid).ok()?).ok()).collect();
    jvms.sort_by_key(|jvm| jvm.process.pid);
    jvms
}

impl Jvm {
    pub fn of(process: Process) -> Result<Self> {
        let pid = process.pid;
        let files = match process.mapped_files() {
            Err(error) if process.is_sealed(&error) => {
                return Self::sealed(&process).ok_or_else(|| process.inspection_error(error));
            }
            files => files.map_err(|error| process.inspection_error(error))?,
        };
        let mapped = |name| named(&files, name).map(str::to_owned);
        ensure!(mapped("libj9vm").is_none(), "process {pid} is an OpenJ9 JVM; heapmon needs HotSpot");
        let Some(libjvm) = mapped("libjvm.so") else {
            let name = process.read("comm").unwrap_or_default();
            bail!("process {pid} ({}) is not a JVM; `heapmon ps` lists the JVMs", name.trim_end());
        };
        let agent_library = mapped("libheapmon").or_else(|| mapped("memfd:libheapmon")).map(AgentLibrary::At);
        Ok(Self { counters: Counters::of(&process, &files), agent_library, libjvm, mapped_files: files, process })
    }

    /// Goes by the names of its threads, and by its counters.
    fn sealed(process: &Process) -> Option<Self> {
        let threads = process.thread_names();
        threads.iter().find(|name| *name == "VM Thread")?;
        let counters = Counters::by_pid(process);
        let from_launcher =
            || Some(process.read("cmdline").ok()?.split('\0').next()?.strip_suffix("/bin/java")?.into());
        let home = counters.text("java.property.java.home").or_else(from_launcher).filter(|home| home.starts_with('/'));
        Some(Self {
            agent_library: threads.iter().any(|name| name == "heapmon-channel").then_some(AgentLibrary::Unknown),
            libjvm: home.map(|home| format!("{home}/lib/server/libjvm.so")).unwrap_or_default(),
            mapped_files: Vec::new(),
            process: process.clone(),
            counters,
        })
    }

    /// The path of a file that it has mapped, and whose name starts so.
    pub fn mapped(&self, start: &str) -> Option<&str> {
        named(&self.mapped_files, start)
    }

    /// Such as `21.0.10`.
    pub fn java_version(&self) -> Option<String> {
        let in_release_file = |home: &Path| {
            let release = self.process.folder(home.to_str()?).and_then(|home| home.read("release", 64 << 10)).ok()?;
            let release = String::from_utf8_lossy(&release);
            Some(release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION="))?.trim_matches('"').to_owned())
        };
        let installed = || self.folders().find_map(in_release_file);
        self.counters.text("java.property.java.version").or_else(installed)
    }

    /// The main class or jar, without arguments, which may hold secrets.
    pub fn program(&self) -> String {
        let arguments = self.process.read("cmdline").unwrap_or_default();
        let arguments: Vec<&str> = arguments.split_terminator('\0').collect();
        let from_counters = || {
            let class_path = self.counters.text("java.property.java.class.path").unwrap_or_default();
            Some(program_path(&self.counters.text("sun.rt.javaCommand")?, &class_path, &arguments).to_owned())
                .filter(|program| !program.is_empty())
        };
        let launcher = arguments.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
        let named = || (launcher == "java").then(|| main_argument(&arguments[1..])).flatten();
        from_counters().unwrap_or_else(|| named().unwrap_or(launcher).to_owned())
    }

    /// With the garbage. A JVM that shares no counters is taken to have its heap in all of its memory.
    pub fn used_heap_bytes(&self) -> u64 {
        let status = self.process.read("status").unwrap_or_default();
        let kib = |key| status_field(&status, key).trim_end_matches(" kB").parse::<u64>().unwrap_or(0);
        let in_memory = || ["RssAnon", "RssShmem", "VmSwap"].into_iter().map(kib).sum::<u64>() << 10;
        self.counters.used_heap_bytes().unwrap_or_else(in_memory)
    }

    /// The folders round its library, one of which is its JDK's.
    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        Path::new(&self.libjvm).ancestors().skip(1).take(5)
    }

    pub fn check_version(&self) -> Result<()> {
        let version = self.java_version().unwrap_or_default();
        let feature = version.split(|c: char| !c.is_ascii_digit()).next().and_then(|number| number.parse::<u32>().ok());
        let pid = self.process.pid;
        ensure!(
            feature.is_none_or(|feature| feature >= OLDEST_JAVA),
            "JVM {pid} is Java {version}; sampling needs Java {OLDEST_JAVA} or later, but `heapmon heap {pid}` and \
             `heapmon native {pid}` need no agent, and work there"
        );
        Ok(())
    }

    /// With attaching disabled, the attach signal would make the JVM print a thread dump instead.
    pub fn is_attach_disabled(&self) -> bool {
        let from_flags = || {
            // In the order in which the JVM applies them.
            let environment = self.process.read("environ").unwrap_or_default();
            let variable =
                |name| environment.split('\0').find_map(|entry| entry.strip_prefix(name)).unwrap_or_default();
            let arguments = self.process.read("cmdline").unwrap_or_default();
            let flags =
                [variable("JAVA_TOOL_OPTIONS="), variable("JDK_JAVA_OPTIONS="), &arguments, variable("_JAVA_OPTIONS=")];
            flags.join(" ").rsplit_once("DisableAttachMechanism").is_some_and(|(before, _)| before.ends_with("-XX:+"))
        };
        self.counters.text("sun.rt.jvmCapabilities").map_or_else(from_flags, |bits| bits.starts_with('0'))
    }

    /// Whether SIGQUIT would reach HotSpot's own handler. Any other process dies of it.
    pub fn takes_attach_signal(&self) -> bool {
        let status = self.process.read("status").unwrap_or_default();
        os::handles_quit(&status) && self.process.thread_names().iter().any(|name| name.starts_with("Signal Dispatch"))
    }
}

fn named<'a>(paths: &'a [String], start: &str) -> Option<&'a str> {
    paths.iter().map(String::as_str).find(|path| path.rsplit('/').next().is_some_and(|file| file.starts_with(start)))
}
