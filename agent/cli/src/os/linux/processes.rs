//! Other processes: their sockets, ages and users.

use std::io;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use rustix::net::{AddressFamily, SocketAddrUnix, SocketFlags, SocketType, sockopt};
use rustix::param::clock_ticks_per_second;
use rustix::process::{Gid, Signal, Uid, set_parent_process_death_signal};
use rustix::time::{ClockId, clock_gettime};

pub type Stream = UnixStream;

pub fn check_reaches_jvms() -> anyhow::Result<()> {
    Ok(())
}

/// Unlike `UnixStream::connect`, this gives up on a listener whose queue stays full.
pub fn connect(path: &Path, timeout: Duration) -> io::Result<UnixStream> {
    let socket = rustix::net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
    let stream = UnixStream::from(socket);
    stream.set_write_timeout(Some(timeout))?;
    stream.set_read_timeout(Some(timeout))?;
    rustix::net::connect(&stream, &SocketAddrUnix::new(path)?)?;
    Ok(stream)
}

pub fn peer_pid(stream: &Stream) -> Option<u32> {
    sockopt::socket_peercred(stream).ok().map(|peer| peer.pid.as_raw_pid() as u32)
}

/// Takes its start in clock ticks since boot.
pub fn age_of_process(start_ticks: u64) -> Duration {
    let since_boot = Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap_or_default();
    since_boot.saturating_sub(Duration::from_millis(start_ticks * 1000 / clock_ticks_per_second()))
}

/// Linux keeps a user for each thread, so the rest of the command stays root.
pub fn set_thread_user(uid: u32, gid: u32) -> io::Result<()> {
    rustix::thread::set_thread_groups(&[])?;
    rustix::thread::set_thread_res_gid(None, Gid::from_raw(gid), None)?;
    Ok(rustix::thread::set_thread_res_uid(None, Uid::from_raw(uid), None)?)
}

/// The child is killed when this command ends, however it does.
pub fn run_as_user_while_we_live(command: &mut Command, uid: u32, gid: u32) {
    // SAFETY: the closure makes one system call, and touches no memory.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
    command.uid(uid).gid(gid);
}
