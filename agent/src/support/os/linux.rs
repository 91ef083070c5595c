//! What only Linux has, and what only the channel needs.

use std::ffi::CStr;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Duration;

/// The processor that this thread was on a moment ago.
#[inline]
pub fn current_processor() -> usize {
    // SAFETY: the call takes no arguments.
    unsafe { libc::sched_getcpu() }.max(0) as usize
}

/// A name of over 15 bytes is refused.
pub fn name_this_thread(name: &CStr) {
    // SAFETY: the name is terminated.
    unsafe { libc::pthread_setname_np(libc::pthread_self(), name.as_ptr()) };
}

/// Spares the pages at either end, which the block shares with its neighbours. If it fails, the pages merely stay.
///
/// # Safety
/// The caller must own the block, which must be larger than two pages, and have no more use for its contents.
#[cold]
pub unsafe fn discard_pages(block: *mut u8, size: usize) {
    // SAFETY: `sysconf` takes no pointer, and the range lies within the block.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let lead = block.addr().next_multiple_of(page) - block.addr();
        libc::madvise(block.add(lead).cast(), (size - lead) / page * page, libc::MADV_DONTNEED);
    }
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

pub fn peer(stream: &UnixStream) -> io::Result<Peer> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut length = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: the descriptor is open, and `peer` has the type and length that the option asks for.
    let status = unsafe {
        libc::getsockopt(stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut length)
    };
    if status == 0 { Ok(Peer { user: peer.uid, pid: peer.pid as u32 }) } else { Err(io::Error::last_os_error()) }
}

/// Whether a connection arrives within `limit`.
pub fn await_connection(listener: &UnixListener, limit: Duration) -> bool {
    let mut request = libc::pollfd { fd: listener.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: `request` is an array of one.
    unsafe { libc::poll(&mut request, 1, limit.as_millis() as libc::c_int) > 0 }
}
