//! A folder that only a JVM's user can enter, and that goes when it is dropped or the command is interrupted.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{fs, io};

use crate::jvm::Process;
use crate::os::{self, Folder};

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
        let made = owner.as_owner(|| os::private_folder_in(&parent.path(), "heapmon-dump-"))?;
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
    static IS_WATCHING: OnceLock<()> = OnceLock::new();
    if IS_WATCHING.get().is_none() {
        os::before_dying_of_a_signal(|| {
            let mut current = current();
            remove(&mut current);
            current
        })?;
        IS_WATCHING.get_or_init(|| ());
    }
    Ok(())
}
