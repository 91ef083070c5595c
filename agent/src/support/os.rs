//! The few system calls that the standard library lacks.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

pub fn random_seed() -> u64 {
    RandomState::new().hash_one(())
}

pub fn thread_cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// The processor that this thread was on a moment ago.
#[cfg(target_os = "linux")]
#[inline]
pub fn current_processor() -> usize {
    // SAFETY: the call takes no arguments.
    unsafe { libc::sched_getcpu() }.max(0) as usize
}

#[cfg(not(target_os = "linux"))]
pub fn current_processor() -> usize {
    0
}

/// Zero where it is not known.
pub fn resident_bytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kib =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse::<u64>().ok());
    kib.unwrap_or(0) << 10
}

pub fn own_user() -> u32 {
    // SAFETY: the call takes no arguments.
    unsafe { libc::geteuid() }
}

/// Who is at the other end of a socket, by the kernel's word.
pub struct Peer {
    pub user: u32,
    /// Zero if it is in another pid namespace.
    pub pid: u32,
}

#[cfg(target_os = "linux")]
pub fn peer(stream: &UnixStream) -> io::Result<Peer> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut length = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: the descriptor is open, and `peer` has the type and length that the option asks for.
    let status = unsafe {
        libc::getsockopt(stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut length)
    };
    if status == 0 { Ok(Peer { user: peer.uid, pid: peer.pid as u32 }) } else { Err(io::Error::last_os_error()) }
}

#[cfg(not(target_os = "linux"))]
pub fn peer(_stream: &UnixStream) -> io::Result<Peer> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Whether a connection arrives within `limit`.
pub fn await_connection(listener: &UnixListener, limit: Duration) -> bool {
    let mut request = libc::pollfd { fd: listener.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: `request` is an array of one.
    unsafe { libc::poll(&mut request, 1, limit.as_millis() as libc::c_int) > 0 }
}
