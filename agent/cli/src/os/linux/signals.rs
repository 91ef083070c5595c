//! Sending signals, and taking them.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::{fs, io, thread};

use libc::{SI_KERNEL, SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::iterator::exfiltrator::WithRawSiginfo;
use signal_hook::iterator::{Signals, SignalsInfo};
use tokio::signal::unix::{SignalKind, signal};

/// Takes the text of a process's `status` file.
pub fn handles_quit(status: &str) -> bool {
    is_in_set(status, "SigCgt:", SIGQUIT)
}

pub fn send_quit(pid: u32) -> io::Result<()> {
    Ok(kill_process(Pid::from_raw(pid as i32).ok_or(io::ErrorKind::InvalidInput)?, Signal::QUIT)?)
}

/// What `clean_up` returns, such as a lock, is held to the end.
pub fn before_dying_of_a_signal<T: 'static>(clean_up: fn() -> T) -> io::Result<()> {
    let mut signals = Signals::new(not_ignored(&[SIGHUP, SIGINT, SIGQUIT, SIGTERM])?)?;
    thread::spawn(move || {
        for signal in signals.forever() {
            let _held = clean_up();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    });
    Ok(())
}

/// Runs `command`, passing signals on. Returns its status as a shell gives it: 128 plus the signal that ended it.
pub fn supervise(command: &mut Command) -> io::Result<u8> {
    let passed_on = not_ignored(&[SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2])?;
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(passed_on.into_iter().chain([SIGCHLD]))?;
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

/// Ends at SIGTERM or SIGINT, which the first process of a container would otherwise ignore.
pub fn request_to_stop() -> io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// A signal that is ignored, as under nohup, stays so, here and in a child, only if no handler is set.
fn not_ignored(signals: &[i32]) -> io::Result<Vec<i32>> {
    let status = fs::read_to_string("/proc/self/status")?;
    Ok(signals.iter().copied().filter(|&signal| !is_in_set(&status, "SigIgn:", signal)).collect())
}

fn is_in_set(status: &str, key: &str, signal: i32) -> bool {
    let set = status.lines().find_map(|line| u128::from_str_radix(line.strip_prefix(key)?.trim(), 16).ok());
    set.is_some_and(|bits| bits >> (signal - 1) & 1 == 1)
}
