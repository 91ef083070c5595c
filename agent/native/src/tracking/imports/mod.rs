//! Finding and replacing the imports of loaded libraries.

mod image;
mod libraries;
mod loader;
mod names;
mod patcher;
mod scan;

use std::ffi::CStr;

pub use libraries::{FOREIGN_CALLS, Library, LibraryId, Loaded, MAX_LIBRARIES, library, loaded};
pub use loader::{Settled, export_at};
pub use patcher::{has_new_hooks, is_stale, patch_all, restore_all, unpatched_libraries};

use crate::PatchError;

/// A pass starts again when a library is loaded in the middle of it.
const ATTEMPTS: usize = 100;

/// Makes the loaded library with this file name, such as `libjvm.so`, call `replacement` in place of `symbol`.
///
/// The caller's own imports stay as they are, so the replacement reaches the real function by calling it.
///
/// # Safety
/// `replacement` must have the signature of `symbol`, and stay callable for the life of the process.
pub unsafe fn replace_import(library: &str, symbol: &CStr, replacement: *const ()) -> Result<(), PatchError> {
    let (mut found, mut replaced) = (0, 0);
    let mut pass = || {
        Settled::wait().visit(|image| {
            if image.path().rsplit(|&byte| byte == b'/').next() == Some(library.as_bytes()) {
                for import in image.imports().filter(|import| import.name == symbol) {
                    found += 1;
                    // SAFETY: the library has settled, and the caller vouches for the replacement.
                    replaced += usize::from(unsafe { image.exchange(import.address, import.value, replacement as _) });
                }
            }
        })
    };
    if !(0..ATTEMPTS).any(|_| pass()) {
        return Err(PatchError::Unsettled);
    }
    match found {
        0 => Err(PatchError::NotImported { library: library.into(), symbol: symbol.to_string_lossy().into() }),
        _ if replaced < found => Err(PatchError::Refused),
        _ => Ok(()),
    }
}
