//! Every library that tracking has seen. Ids outlive both the library and the tracker.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, PoisonError, RwLock};

use super::names::without_random_parts;
use super::scan::{Scan, Scanned};
use crate::tracking::locked;

pub const MAX_LIBRARIES: usize = 1024;
/// Stands for whoever calls a function that was found with `dlsym`.
pub const FOREIGN_CALLS: LibraryId = LibraryId(0);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LibraryId(pub u16);

#[derive(Debug, Default)]
pub struct Library {
    /// The file's name without any random part, which is also the name of its category.
    pub name: String,
    pub path: PathBuf,
    /// The first bytes of the file as it was loaded, to tell whether another has since taken its place.
    pub head: Box<[u8]>,
    /// Whether this code is part of it.
    pub is_own: bool,
    pub is_program: bool,
}

/// Where a library is now.
#[derive(Debug, Clone)]
pub struct Loaded {
    pub id: LibraryId,
    pub bias: usize,
    pub span: Range<usize>,
}

static SEEN: LazyLock<Mutex<Vec<Arc<Library>>>> =
    LazyLock::new(|| Mutex::new(vec![Arc::new(Library { name: "Foreign calls".into(), ..Library::default() })]));
/// Every sample reads it.
static LOADED: RwLock<Option<Arc<[Loaded]>>> = RwLock::new(None);

pub fn library(id: LibraryId) -> Arc<Library> {
    locked(&SEEN)[usize::from(id.0)].clone()
}

/// As of the last scan, by address.
pub fn loaded() -> Arc<[Loaded]> {
    LOADED.read().unwrap_or_else(PoisonError::into_inner).clone().unwrap_or_default()
}

/// Gives the id of each scanned library, or `None` for those past [`MAX_LIBRARIES`].
pub fn register(scan: &Scan) -> Vec<Option<LibraryId>> {
    let ids: Vec<_> = scan.libraries.iter().map(|scanned| identify(scan, scanned)).collect();
    let place = |(id, scanned): (&Option<LibraryId>, &Scanned)| {
        id.map(|id| Loaded { id, bias: scanned.bias, span: scanned.span.clone() })
    };
    let mut loaded: Vec<_> = ids.iter().zip(&scan.libraries).filter_map(place).collect();
    loaded.sort_unstable_by_key(|library| library.span.start);
    *LOADED.write().unwrap_or_else(PoisonError::into_inner) = Some(loaded.into());
    ids
}

fn identify(scan: &Scan, scanned: &Scanned) -> Option<LibraryId> {
    let (head, is_program) = (scan.head(scanned), scan.path(scanned).is_empty());
    let path =
        PathBuf::from(if is_program { "/proc/self/exe".as_ref() } else { OsStr::from_bytes(scan.path(scanned)) });
    let mut seen = locked(&SEEN);
    let index = seen.iter().position(|library| library.path == path && *library.head == *head).unwrap_or(seen.len());
    if index == seen.len() && index < MAX_LIBRARIES {
        let named = if is_program { path.read_link().unwrap_or_default() } else { path.clone() };
        let name = without_random_parts(&named.file_name().unwrap_or("[program]".as_ref()).to_string_lossy());
        let is_own = scanned.span.contains(&(identify as *const () as usize));
        seen.push(Arc::new(Library { name, path, head: head.into(), is_own, is_program }));
    }
    (index < MAX_LIBRARIES).then_some(LibraryId(index as u16))
}
