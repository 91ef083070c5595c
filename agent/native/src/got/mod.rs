//! Finding and replacing GOT entries: the words through which a library calls another's functions.

mod image;
mod loader;
mod scan;

use std::ffi::CStr;

pub use image::{EntryKind, GotEntry};
pub use loader::{Settled, export_at, generation};
pub use scan::{Scan, Scanned};

use crate::error::PatchError;

const ATTEMPTS: usize = 100;

pub struct Write {
    pub entry: GotEntry,
    pub new: usize,
}

/// Runs `pass` again for as long as it gives `None`, as it must when a library has come or gone under it.
pub fn when_settled<T>(mut pass: impl FnMut(Settled) -> Option<T>) -> Result<T, PatchError> {
    (0..ATTEMPTS).find_map(|_| pass(Settled::wait())).ok_or(PatchError::Unsettled)
}

/// Says of each write whether it took. `None` if the list of libraries has changed, and none was made.
///
/// # Safety
/// Each new function must be able to stand in for the entry's old one for good.
pub unsafe fn apply(settled: Settled, writes: &[Write]) -> Option<Vec<bool>> {
    let mut written = vec![false; writes.len()];
    settled.visit(|image| {
        let span = image.span();
        for (write, took) in writes.iter().zip(&mut written).filter(|(write, _)| span.contains(&write.entry.address)) {
            // SAFETY: the library has settled, and the caller vouches for the function.
            *took = unsafe { image.exchange(write.entry, write.new) };
        }
    })?;
    Some(written)
}

/// Makes the loaded library with this file name, such as `libjvm.so`, call `replacement` in place of `symbol`.
///
/// The caller's own entries stay as they are, so the replacement reaches the real function by calling it.
///
/// # Safety
/// `replacement` must have the signature of `symbol`, and stay callable for the life of the process.
pub unsafe fn replace_got_entry(library: &str, symbol: &CStr, replacement: *const ()) -> Result<(), PatchError> {
    let written = when_settled(|settled| {
        let scan = Scan::take(settled, |name| (name == symbol).then_some(()))?;
        let file_name = |index: usize| scan.path(&scan.libraries[index]).rsplit(|&byte| byte == b'/').next();
        let entries = scan.entries.iter().filter(|(index, ..)| file_name(*index) == Some(library.as_bytes()));
        let writes: Vec<_> = entries.map(|&(_, entry, ())| Write { entry, new: replacement as usize }).collect();
        // SAFETY: the caller vouches for the replacement.
        unsafe { apply(settled, &writes) }
    })?;
    if written.is_empty() {
        return Err(PatchError::NotImported { library: library.into(), symbol: symbol.to_string_lossy().into() });
    }
    if written.contains(&false) { Err(PatchError::Refused) } else { Ok(()) }
}
