//! The Unix socket through which the command talks to the agent.

mod pins;
mod queue;
mod requests;

use std::fs::{self, Permissions};
use std::io::{self, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use heapmon_model::channel::{ChannelError, READ_LIMIT, WRITE_LIMIT, read_request, socket_path, write_reply};
use parking_lot::Mutex;
use socket2::{Domain, SockAddr, Type};

use crate::controller::Controller;
use crate::support::failure;
use crate::support::os;
use crate::support::panic_guard::guard;

/// Cleaners of /tmp remove sockets, so this often the agent makes sure that its own is still there.
const CHECK_PERIOD: Duration = Duration::from_secs(5);

enum State {
    Unopened,
    Open(Socket),
    Closed,
}

struct Socket {
    listener: Arc<UnixListener>,
    inode: u64,
}

static STATE: Mutex<State> = Mutex::new(State::Unopened);

fn path() -> String {
    socket_path(std::process::id())
}

/// A copy of this library from another path shares no variable with this one, but it would be listening.
pub fn is_served_by_another_copy() -> bool {
    connect().and_then(|stream| os::peer(&stream)).is_ok_and(|peer| peer.pid == std::process::id())
}

/// Listens, unless it does already. Without a writable /tmp the command cannot connect, and all else works.
pub fn open(controller: &'static Controller) {
    let mut state = STATE.lock();
    let is_needed = match &*state {
        State::Unopened => true,
        State::Open(socket) => inode_on_disk() != Some(socket.inode),
        State::Closed => false,
    };
    if is_needed && let Ok(socket) = bind() {
        let listener = socket.listener.clone();
        if thread::Builder::new().name("heapmon-channel".into()).spawn(move || serve(controller, &listener)).is_ok() {
            *state = State::Open(socket);
        }
    }
}

pub fn close() {
    if let State::Open(socket) = std::mem::replace(&mut *STATE.lock(), State::Closed)
        && inode_on_disk() == Some(socket.inode)
    {
        let _ = fs::remove_file(path());
    }
}

fn inode_on_disk() -> Option<u64> {
    fs::symlink_metadata(path()).ok().map(|file| file.ino())
}

/// It does not wait, since the socket may be that of a process that never accepts.
fn connect() -> io::Result<UnixStream> {
    let socket = socket2::Socket::new(Domain::UNIX, Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    socket.connect(&SockAddr::unix(path())?)?;
    Ok(OwnedFd::from(socket).into())
}

fn bind() -> io::Result<Socket> {
    // What is left of a killed JVM with this pid goes. A live socket is that of a JVM in another pid namespace.
    if inode_on_disk().is_some() && connect().is_err_and(|error| error.kind() != io::ErrorKind::WouldBlock) {
        fs::remove_file(path())?;
    }
    let listener = UnixListener::bind(path())?;
    listener.set_nonblocking(true)?;
    fs::set_permissions(path(), Permissions::from_mode(0o600))?;
    Ok(Socket { listener: Arc::new(listener), inode: fs::symlink_metadata(path())?.ino() })
}

fn serve(controller: &'static Controller, listener: &Arc<UnixListener>) {
    while matches!(&*STATE.lock(), State::Open(socket) if Arc::ptr_eq(&socket.listener, listener)) {
        if !os::await_connection(listener, CHECK_PERIOD) {
            open(controller);
        } else if let Ok((stream, _)) = listener.accept() {
            let _ = receive(controller, stream);
        } else {
            // Out of descriptors, most likely: the connection stays pending, and must not make this thread spin.
            thread::sleep(Duration::from_millis(100));
        }
    }
}

fn receive(controller: &'static Controller, mut stream: UnixStream) -> io::Result<()> {
    stream.set_nonblocking(false)?;
    stream.set_read_timeout(Some(READ_LIMIT))?;
    stream.set_write_timeout(Some(WRITE_LIMIT))?;
    let user = os::peer(&stream)?.user;
    if user != 0 && user != os::own_user() {
        return write_reply(&mut stream, &Err("only the JVM's own user and root can command the agent".to_owned()));
    }
    match guard("channel", || read_request(&mut BufReader::new(&stream))) {
        Some(Ok(request)) => queue::submit(controller, request, stream),
        Some(Err(ChannelError::Io(error))) => return Err(error),
        Some(Err(error)) => write_reply(&mut stream, &Err(error.to_string()))?,
        None => write_reply(&mut stream, &Err(failure::gave_up()))?,
    }
    Ok(())
}
