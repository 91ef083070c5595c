//! A folder that only a JVM's user can enter, and that goes when it is dropped or the command is interrupted.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{io, thread};

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::folder::Folder;
use crate::jvm::{Process, signal_set_has, status_field};

/// The command has one at a time.
static CURRENT: Mutex<Option<(Process, PathBuf)>> = Mutex::new(None);

pub struct PrivateFolder {
    pub name: String,
    pub folder: Folder,
    /// Its path in [`CURRENT`] leads through this.
    _parent: Folder,
}

impl PrivateFolder {
    pub fn create(parent: Folder, owner: &Process) -> io::Result<Self> {
        watch_signals()?;
        let mut current = current();
        let mut builder = tempfile::Builder::new();
        builder.prefix("heapmon-dump-").permissions(Permissions::from_mode(0o700));
        let made = owner.as_owner(|| builder.tempdir_in(parent.path()))?;
        let name = made.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let folder = parent.child(&name)?;
        *current = Some((owner.clone(), made.keep()));
        Ok(Self { name, folder, _parent: parent })
    }
}

impl Drop for PrivateFolder {
    fn drop(&mut self) {
        remove(&mut current());
    }
}

fn current() -> MutexGuard<'static, Option<(Process, PathBuf)>> {
    CURRENT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A JVM that is still writing goes on, into a file that has no name and is freed when it is done.
fn remove(current: &mut Option<(Process, PathBuf)>) {
    if let Some((owner, path)) = current.take() {
        // The JVM may add a file while the folder is being emptied.
        let _ = (0..3).any(|_| owner.as_owner(|| fs::remove_dir_all(&path)).is_ok());
    }
}

fn watch_signals() -> io::Result<()> {
    static WATCHER: OnceLock<thread::JoinHandle<()>> = OnceLock::new();
    if WATCHER.get().is_none() {
        let status = fs::read_to_string("/proc/self/status")?;
        let is_heeded = |&signal: &i32| !signal_set_has(status_field(&status, "SigIgn"), signal);
        let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM].into_iter().filter(is_heeded))?;
        let watch = move || {
            for signal in signals.forever() {
                let mut current = current();
                remove(&mut current);
                let _ = signal_hook::low_level::emulate_default_handler(signal);
            }
        };
        WATCHER.get_or_init(|| thread::spawn(watch));
    }
    Ok(())
}
