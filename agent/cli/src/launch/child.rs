//! Starting the user's command with the agent, and standing in for it until it ends.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs, io};

use libc::{SI_KERNEL, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use crate::jvm::{signal_set_has, status_field};

const VARIABLE: &str = "JAVA_TOOL_OPTIONS";

/// The JVM flags that load `library`.
///
/// A JVM that is to write a CDS archive exits when it sees `-agentpath`, and its flags may come from files and scripts
/// that cannot be seen from here. Under `-Xrun` the library is asked first: see the agent's `xrun.rs`.
pub fn flags_that_load(library: &Path, options: &str) -> [String; 2] {
    let folder = library.parent().unwrap_or(library);
    // The JVM appends this to its own path.
    [format!("-Dsun.boot.library.path={}", folder.display()), format!("-Xrunheapmon:{options}")]
}

/// `java` gets `flags` as arguments. Anything else gets them in the environment, where every JVM finds them.
pub fn command_with_flags(program: &OsString, arguments: &[OsString], flags: &[String]) -> Command {
    let mut command = Command::new(program);
    if Path::new(program).file_name() == Some("java".as_ref()) {
        command.args(flags);
    } else {
        let quoted = |flag: &String| {
            let quote = if flag.contains([' ', '\t', '\n', '\'']) { "\"" } else { "" };
            format!("{quote}{flag}{quote}")
        };
        let mut options = OsString::from(flags.iter().map(quoted).collect::<Vec<_>>().join(" "));
        if let Some(own) = env::var_os(VARIABLE) {
            options.extend([" ".into(), own]);
        }
        command.env(VARIABLE, options);
    }
    command.args(arguments);
    command
}

/// Runs `command`, passing signals on. Returns its status as a shell gives it: 128 plus the signal that ended it.
pub fn supervise(command: &mut Command) -> io::Result<u8> {
    // A signal that is ignored, as under nohup, stays ignored in the child only if no handler is set here.
    let status = fs::read_to_string("/proc/self/status")?;
    let passed_on = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2]
        .into_iter()
        .filter(|&signal| !signal_set_has(status_field(&status, "SigIgn"), signal));
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(passed_on.chain([SIGCHLD]))?;
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8);
        }
        for info in signals.wait() {
            // The terminal sends Ctrl-C and Ctrl-\ to the child too, which must not get them twice.
            let from_keyboard = info.si_code == SI_KERNEL && matches!(info.si_signo, SIGINT | SIGQUIT);
            if let Some(signal) =
                Signal::from_named_raw(info.si_signo).filter(|&signal| signal != Signal::CHILD && !from_keyboard)
            {
                // The child has not been waited for, so its pid is still its own.
                let _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }
}
