//! The Unix socket through which the command talks to the agent.

mod pins;
mod queue;
mod requests;

use std::fs::{self, Permissions};
use std::io::{self, BufReader, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::time::Duration;
use std::{process, thread};

use heapmon_model::channel::{ChannelError, READ_LIMIT, WRITE_LIMIT, read_request, socket_paths, write_reply};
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
    path: String,
    inode: u64,
}

impl Socket {
    fn is_on_disk(&self) -> bool {
        inode_at(&self.path).is_ok_and(|inode| inode == self.inode)
    }
}

static STATE: Mutex<State> = Mutex::new(State::Unopened);

/// A copy of this library from another path shares no variable with this one, but it would be listening.
pub fn is_served_by_another_copy() -> bool {
    let peer_at = |path: &String| os::peer(&connect(path).ok()?).ok();
    socket_paths(process::id()).iter().filter_map(peer_at).any(|peer| peer.pid == process::id())
}

/// Listens, unless it does already. Without a writable /tmp the command cannot connect, and all else works.
pub fn open(controller: &'static Controller) {
    let mut state = STATE.lock();
    let is_needed = match &*state {
        State::Unopened => true,
        State::Open(socket) => !socket.is_on_disk(),
        State::Closed => false,
    };
    if is_needed && let Some(socket) = socket_paths(process::id()).into_iter().find_map(|path| bind(path).ok()) {
        let listener = socket.listener.clone();
        if thread::Builder::new().name("heapmon-channel".into()).spawn(move || serve(controller, &listener)).is_ok() {
            *state = State::Open(socket);
        }
    }
}

pub fn close() {
    stop_listening(State::Closed);
}

/// Until the next [`open`]. With no socket, the command loads the agent anew.
pub fn withdraw() {
    stop_listening(State::Unopened);
}

fn stop_listening(next: State) {
    let mut state = STATE.lock();
    if !matches!(*state, State::Closed)
        && let State::Open(socket) = std::mem::replace(&mut *state, next)
        && socket.is_on_disk()
    {
        let _ = fs::remove_file(socket.path);
    }
}

fn inode_at(path: &str) -> io::Result<u64> {
    fs::symlink_metadata(path).map(|file| file.ino())
}

/// It does not wait, since the socket may be that of a process that never accepts.
fn connect(path: &str) -> io::Result<UnixStream> {
    let socket = socket2::Socket::new(Domain::UNIX, Type::STREAM, None)?;
    socket.set_nonblocking(true)?;
    socket.connect(&SockAddr::unix(path)?)?;
    Ok(OwnedFd::from(socket).into())
}

fn bind(path: String) -> io::Result<Socket> {
    // What is left of a killed JVM with this pid goes. A live socket stays, and so does another user's, which may be live.
    let may_be_live = |error: &io::Error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::PermissionDenied);
    if inode_at(&path).is_ok() && connect(&path).is_err_and(|error| !may_be_live(&error)) {
        fs::remove_file(&path)?;
    }
    let listener = UnixListener::bind(&path)?;
    listener.set_nonblocking(true)?;
    fs::set_permissions(&path, Permissions::from_mode(0o600))?;
    Ok(Socket { listener: Arc::new(listener), inode: inode_at(&path)?, path })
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
