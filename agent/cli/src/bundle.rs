//! The agent and the jar that the command carries, and where it unpacks them.
//!
//! A JVM runs whatever is in the library, so it is only ever put where no other user could replace it.

use std::env;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Result, bail};

use crate::os::{self, Folder};

pub struct Carried {
    pub name: &'static str,
    pub bytes: &'static [u8],
}

static FILES: (&[u8], &[u8]) = heapmon_embed::agent_and_jar!();
pub static AGENT: Carried = Carried { name: env!("HEAPMON_LIBRARY_NAME"), bytes: FILES.0 };
pub static JAR: Carried = Carried { name: "heapmon.jar", bytes: FILES.1 };

impl Carried {
    /// Unpacks this into the user's cache folder or, failing that, a temporary folder. Returns its absolute path.
    pub fn unpack(&self) -> Result<PathBuf> {
        let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let cache = cache.or_else(|| Some(env::home_dir().filter(|home| home.is_dir())?.join(".cache")));
        let mut failures = Vec::new();
        for place in cache.into_iter().chain([env::temp_dir(), "/var/tmp".into()]) {
            match self.unpack_at(&place) {
                Ok(path) => return Ok(path),
                Err(error) => failures.push(format!("{}: {error}", place.display())),
            }
        }
        bail!("cannot unpack {} ({}); set XDG_CACHE_HOME to a folder of your own", self.name, failures.join("; "))
    }

    fn unpack_at(&self, place: &Path) -> io::Result<PathBuf> {
        os::folder_builder(0o700).recursive(true).create(place)?;
        let place = os::real_path(place)?;
        if !fits_in_options(&place) {
            return Err(io::Error::other("-agentpath cannot take that name"));
        }
        place.ancestors().skip(1).try_for_each(check_no_stranger_can_rename)?;
        Ok(place.join(self.unpack_in(&Folder::open(&place)?)?))
    }

    /// Unpacks this into a folder of the user's own inside `place`, and returns its path from there.
    pub fn unpack_in(&self, place: &Folder) -> io::Result<PathBuf> {
        check_no_stranger_can_rename(&place.path())?;
        if os::is_noexec(&place.path())? {
            return Err(io::Error::other("it is mounted noexec"));
        }
        let user = format!("heapmon-{}", os::own_user());
        let build = format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), fingerprint((AGENT.bytes, JAR.bytes)));
        let folder = own_folder(&own_folder(place, &user)?, &build)?;
        let path = folder.path().join(self.name);
        if !fs::read(&path).is_ok_and(|found| found == self.bytes) {
            let mut file = tempfile::NamedTempFile::new_in(folder.path())?;
            file.write_all(self.bytes)?;
            os::set_mode(file.as_file(), 0o444)?;
            file.persist(&path)?;
        }
        Ok([user.as_str(), &build, self.name].into_iter().collect())
    }
}

/// Whether a path keeps its meaning inside `-agentpath`, which has no way to escape a character.
pub fn fits_in_options(path: &Path) -> bool {
    let mut names = path.components().filter(|part| !matches!(part, Component::Prefix(_)));
    names.all(|name| name.as_os_str().to_str().is_some_and(|text| !text.contains([',', '=', '"', '%', ':'])))
}

/// Another name for `folder`, which fits in options. It lasts, since a JVM may outlive the command.
pub fn link_to(folder: &Path) -> Result<PathBuf> {
    let link = AGENT.unpack()?.with_file_name(format!("folder-{:016x}", fingerprint(folder)));
    match os::link_folder(folder, &link) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(crate::output::write_error(&link, error)),
        _ => Ok(link),
    }
}

/// A folder under `place` that no other user can write to or replace.
pub fn own_folder_in(place: &Path, name: &str) -> io::Result<PathBuf> {
    let user = format!("heapmon-{}", os::own_user());
    own_folder(&own_folder(&Folder::open(place)?, &user)?, name).map(|_| place.join(user).join(name))
}

fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Creates it if need be. Others may read it, since a launcher may start its JVM as another user.
fn own_folder(parent: &Folder, name: &str) -> io::Result<Folder> {
    match os::folder_builder(0o755).create(parent.path().join(name)) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    let folder = parent.child(name)?;
    let found = fs::metadata(folder.path())?;
    if os::owner(&found) != os::own_user() || os::others_can_write(&found) {
        return Err(io::Error::other(format!("another user can write to {name}")));
    }
    Ok(folder)
}

/// Only a folder's owner can rename what is in it, unless others may write to it and it lacks the sticky bit.
fn check_no_stranger_can_rename(folder: &Path) -> io::Result<()> {
    let found = fs::metadata(folder)?;
    let is_trusted = [0, os::own_user()].contains(&os::owner(&found));
    if is_trusted && (!os::others_can_write(&found) || os::is_sticky(&found)) {
        Ok(())
    } else {
        Err(io::Error::other("another user could replace what is in it"))
    }
}
