//! The agent and the jar that the command carries, and where it unpacks them.
//!
//! A JVM runs whatever is in the library, so it is only ever put where no other user could replace it.

use std::env;
use std::fs::{self, DirBuilder, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use rustix::fs::StatVfsMountFlags;
use rustix::process::geteuid;

use crate::folder::Folder;

pub struct Carried {
    pub name: &'static str,
    pub bytes: &'static [u8],
}

static FILES: (&[u8], &[u8]) = heapmon_embed::agent_and_jar!();
pub static AGENT: Carried = Carried { name: "libheapmon.so", bytes: FILES.0 };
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
        DirBuilder::new().recursive(true).mode(0o700).create(place)?;
        let place = place.canonicalize()?;
        if !fits_in_options(&place) {
            return Err(io::Error::other("-agentpath cannot take that name"));
        }
        place.ancestors().skip(1).try_for_each(check_no_stranger_can_rename)?;
        Ok(place.join(self.unpack_in(&Folder::open(&place)?)?))
    }

    /// Unpacks this into a folder of the user's own inside `place`, and returns its path from there.
    pub fn unpack_in(&self, place: &Folder) -> io::Result<PathBuf> {
        check_no_stranger_can_rename(&place.path())?;
        if rustix::fs::statvfs(place.path())?.f_flag.contains(StatVfsMountFlags::NOEXEC) {
            return Err(io::Error::other("it is mounted noexec"));
        }
        let user = format!("heapmon-{}", geteuid().as_raw());
        let build = format!("{}-{:016x}", env!("CARGO_PKG_VERSION"), fingerprint((AGENT.bytes, JAR.bytes)));
        let folder = own_folder(&own_folder(place, &user)?, &build)?;
        let path = folder.path().join(self.name);
        if !fs::read(&path).is_ok_and(|found| found == self.bytes) {
            let mut file = tempfile::NamedTempFile::new_in(folder.path())?;
            file.write_all(self.bytes)?;
            file.as_file().set_permissions(Permissions::from_mode(0o444))?;
            file.persist(&path)?;
        }
        Ok([user.as_str(), &build, self.name].into_iter().collect())
    }
}

/// Whether a path keeps its meaning inside `-agentpath`, which has no way to escape a character.
pub fn fits_in_options(path: &Path) -> bool {
    path.to_str().is_some_and(|text| !text.contains([',', '=', '"', '%', ':']))
}

/// Another name for `folder`, which fits in options. It lasts, since a JVM may outlive the command.
pub fn link_to(folder: &Path) -> Result<PathBuf> {
    let link = AGENT.unpack()?.with_file_name(format!("folder-{:016x}", fingerprint(folder)));
    match std::os::unix::fs::symlink(folder, &link) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(crate::output::write_error(&link, error)),
        _ => Ok(link),
    }
}

/// A folder under `place` that no other user can write to or replace.
pub fn own_folder_in(place: &Path, name: &str) -> io::Result<PathBuf> {
    let user = format!("heapmon-{}", geteuid().as_raw());
    own_folder(&own_folder(&Folder::open(place)?, &user)?, name).map(|_| place.join(user).join(name))
}

fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Creates it if need be. Others may read it, since a launcher may start its JVM as another user.
fn own_folder(parent: &Folder, name: &str) -> io::Result<Folder> {
    match DirBuilder::new().mode(0o755).create(parent.path().join(name)) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    let folder = parent.child(name)?;
    let found = fs::metadata(folder.path())?;
    if found.uid() != geteuid().as_raw() || found.mode() & 0o022 != 0 {
        return Err(io::Error::other(format!("another user can write to {name}")));
    }
    Ok(folder)
}

/// Only a folder's owner can rename what is in it, unless others may write to it and it lacks the sticky bit.
fn check_no_stranger_can_rename(folder: &Path) -> io::Result<()> {
    let found = fs::metadata(folder)?;
    let is_trusted = [0, geteuid().as_raw()].contains(&found.uid());
    if is_trusted && (found.mode() & 0o022 == 0 || found.mode() & 0o1000 != 0) {
        Ok(())
    } else {
        Err(io::Error::other("another user could replace what is in it"))
    }
}
