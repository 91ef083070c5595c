//! Writing a file that only its owner can read, as a heap dump is, and that is never seen half written.

use std::fs::{self, File, Metadata};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufWriter, ErrorKind, Seek, Write};
use std::path::{Path, PathBuf};

use heapmon_model::format::Format;
use tempfile::{NamedTempFile, TempPath};

use super::os::{self, create_private, is_in_proc, is_own, is_stream, is_trusted, narrow_mode};

/// As the kernel allows.
const MAX_LINKS: usize = 40;

/// How a file came to be written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Saved {
    AsAsked,
    /// The path cannot be renamed over, so a reader may have seen a part.
    InPlace,
    /// The path can be neither renamed over nor written to as our own.
    Elsewhere(PathBuf),
}

impl Saved {
    /// The name that the file has.
    pub fn path<'a>(&'a self, asked: &'a Path) -> &'a Path {
        if let Self::Elsewhere(path) = self { path } else { asked }
    }

    /// What the user should be told.
    pub fn remark(&self, asked: &Path) -> Option<String> {
        let outcome = match self {
            Self::AsAsked => return None,
            Self::InPlace => "so it is written in place".to_owned(),
            Self::Elsewhere(path) => format!("and is another user's or read-only, so {} is written", path.display()),
        };
        Some(format!("{} cannot be replaced, {outcome}", asked.display()))
    }
}

/// Has `fill` write to a temporary name beside `path`, then renames. A failure or a panic leaves `path` as it was.
///
/// A symbolic link or a pipe is followed only if it is this user's or root's, since anyone can plant one in /tmp.
pub fn replace_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<Saved> {
    let (path, old) = follow_links(path)?;
    if old.as_ref().is_some_and(is_stream) {
        return write_buffered(open_stream(&path)?, fill).map(|()| Saved::AsAsked);
    }
    let mut temporary = match temporary_beside(&path) {
        Ok(temporary) => temporary,
        Err(error) if is_refusal(&error) => {
            return write_buffered(empty_own_file(&path).map_err(|_| error)?, fill).map(|()| Saved::InPlace);
        }
        Err(error) => return Err(error),
    };
    write_buffered(temporary.as_file(), fill)?;
    if let Some(old) = old.filter(Metadata::is_file) {
        narrow_mode(temporary.as_file(), &old);
    }
    // After a rename, dropping the temporary file finds nothing to remove.
    match fs::rename(&temporary, &path) {
        Err(error) if is_refusal(&error) => {}
        renamed => return renamed.map(|()| Saved::AsAsked),
    }
    if let Ok(mut own) = empty_own_file(&path) {
        temporary.rewind()?;
        return io::copy(&mut temporary, &mut own).map(|_| Saved::InPlace);
    }
    // The same name each time, so that repeated writes do not pile up, unless a stranger has taken that too.
    let mut other = with_suffix(&path, &format!("-uid{}", os::own_user()));
    if fs::rename(&temporary, &other).is_err() {
        other = with_suffix(&path, &format!("-{:08x}", random() as u32));
        fs::rename(&temporary, &other)?;
    }
    Ok(Saved::Elsewhere(other))
}

/// Fails as [`replace_file`] would for want of a folder or a permission, and changes nothing.
pub fn check_writable(path: &Path) -> io::Result<()> {
    match follow_links(path)? {
        (_, Some(old)) if old.is_dir() => Err(ErrorKind::IsADirectory.into()),
        (_, Some(old)) if is_stream(&old) => Ok(()),
        (path, _) => {
            temporary_beside(&path).map(drop).or_else(|error| open_own_file(&path).map(drop).map_err(|_| error))
        }
    }
}

/// `app.pb.gz` with `-2` is `app-2.pb.gz`.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let (stem, extension) = Format::split_name(&name).map_or((&*name, ""), |(stem, extension, _)| (stem, extension));
    path.with_file_name(format!("{stem}{suffix}{extension}"))
}

/// The end of the chain of trusted links, and what is there. A link in /proc stands for an open file, and ends it.
fn follow_links(path: &Path) -> io::Result<(PathBuf, Option<Metadata>)> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        match fs::symlink_metadata(&path).ok() {
            Some(link) if link.is_symlink() && is_trusted(&link) && !is_in_proc(&link) => {
                path = path.with_file_name(fs::read_link(&path)?);
            }
            found => return Ok((path, found)),
        }
    }
    Err(io::Error::other("too many levels of symbolic links"))
}

fn open_stream(path: &Path) -> io::Result<File> {
    File::options().write(true).truncate(true).open(path)
}

fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    // Random, since containers that share a folder often share a pid too.
    let name = path.with_file_name(format!(".heapmon-{:016x}.tmp", random()));
    let file = create_private(&name)?;
    Ok(NamedTempFile::from_parts(file, TempPath::try_from_path(name)?))
}

/// The generators of rand and tempfile keep a thread-local with a destructor, and glibc aborts if it has no memory for one.
fn random() -> u64 {
    RandomState::new().hash_one(())
}

/// A mount point, a sticky folder, or a folder that is not ours to change.
fn is_refusal(error: &io::Error) -> bool {
    use ErrorKind::{CrossesDevices, PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    matches!(error.kind(), ResourceBusy | CrossesDevices | PermissionDenied | ReadOnlyFilesystem)
}

/// The check is of the open file, so that nobody can swap it meanwhile.
fn open_own_file(path: &Path) -> io::Result<(File, Metadata)> {
    let file = os::open_no_link(path)?;
    let found = file.metadata()?;
    if found.is_file() && is_own(&found) { Ok((file, found)) } else { Err(ErrorKind::PermissionDenied.into()) }
}

fn empty_own_file(path: &Path) -> io::Result<File> {
    let (file, old) = open_own_file(path)?;
    narrow_mode(&file, &old);
    file.set_len(0)?;
    Ok(file)
}

pub fn write_buffered(to: impl Write, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, to);
    fill(&mut out).and_then(|()| out.flush())
}
