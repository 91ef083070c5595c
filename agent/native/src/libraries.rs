//! Every library that tracking has seen. Ids outlive both the library and the tracker.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, PoisonError, RwLock};

use crate::got::{Scan, Scanned};
use crate::lock::locked;

pub const MAX_LIBRARIES: usize = 1024;
/// Stands for whoever calls a function that was found with `dlsym`.
pub const FOREIGN_CALLS: LibraryId = LibraryId(0);
/// The random part of a temporary file's name is a 64-bit number. No version or time stamp is this long.
const RANDOM_DIGITS: usize = 15;
const UUID: &[u8] = b"xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";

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

pub fn get(id: LibraryId) -> Arc<Library> {
    locked(&SEEN)[usize::from(id.0)].clone()
}

/// As of the last scan, by address.
pub fn loaded() -> Arc<[Loaded]> {
    LOADED.read().unwrap_or_else(PoisonError::into_inner).clone().unwrap_or_default()
}

/// Gives the id of each scanned library, or `None` for those past [`MAX_LIBRARIES`].
pub fn register<T>(scan: &Scan<T>) -> Vec<Option<LibraryId>> {
    let ids: Vec<_> = scan.libraries.iter().map(|scanned| identify(scan, scanned)).collect();
    let place = |(id, scanned): (&Option<LibraryId>, &Scanned)| {
        id.map(|id| Loaded { id, bias: scanned.bias, span: scanned.span.clone() })
    };
    let mut loaded: Vec<_> = ids.iter().zip(&scan.libraries).filter_map(place).collect();
    loaded.sort_unstable_by_key(|library| library.span.start);
    *LOADED.write().unwrap_or_else(PoisonError::into_inner) = Some(loaded.into());
    ids
}

fn identify<T>(scan: &Scan<T>, scanned: &Scanned) -> Option<LibraryId> {
    let (head, is_program) = (scan.head(scanned), scan.path(scanned).is_empty());
    let path =
        PathBuf::from(if is_program { "/proc/self/exe".as_ref() } else { OsStr::from_bytes(scan.path(scanned)) });
    let mut seen = locked(&SEEN);
    let index = seen.iter().position(|library| library.path == path && *library.head == *head).unwrap_or(seen.len());
    if index == seen.len() && index < MAX_LIBRARIES {
        let named = if is_program { path.read_link().unwrap_or_default() } else { path.clone() };
        let name = without_random_parts(&named.file_name().unwrap_or("[program]".as_ref()).to_string_lossy());
        let is_own = scanned.span.contains(&(loaded as *const () as usize));
        seen.push(Arc::new(Library { name, path, head: head.into(), is_own, is_program }));
    }
    (index < MAX_LIBRARIES).then_some(LibraryId(index as u16))
}

/// Puts `*` for each long number and each UUID. JNI libraries are unpacked under a new name in every run, and
/// profiles of two runs must still line up.
fn without_random_parts(mut name: &str) -> String {
    let mut plain = String::new();
    while let Some(first) = name.chars().next() {
        let random_bytes = random_prefix_bytes(name.as_bytes());
        plain.push(if random_bytes.is_some() { '*' } else { first });
        name = &name[random_bytes.unwrap_or(first.len_utf8())..];
    }
    plain
}

fn random_prefix_bytes(text: &[u8]) -> Option<usize> {
    let fits = |(&byte, &wanted): (&u8, &u8)| if wanted == b'x' { byte.is_ascii_hexdigit() } else { byte == wanted };
    if text.len() >= UUID.len() && text.iter().zip(UUID).all(fits) {
        return Some(UUID.len());
    }
    Some(text.iter().take_while(|byte| byte.is_ascii_digit()).count()).filter(|&digits| digits >= RANDOM_DIGITS)
}

#[cfg(test)]
mod tests {
    use super::without_random_parts;

    #[test]
    fn only_the_random_parts_go() {
        for (name, plain) in [
            ("librocksdbjni5993403070746191162.so", "librocksdbjni*.so"),
            (
                "sqlite-3.47.0.0-d20fb731-5871-4600-998c-fc3a090566f2-libsqlitejdbc.so",
                "sqlite-3.47.0.0-*-libsqlitejdbc.so",
            ),
            ("libcafé-20240131120000.so.1", "libcafé-20240131120000.so.1"),
        ] {
            assert_eq!(without_random_parts(name), plain);
        }
    }
}
