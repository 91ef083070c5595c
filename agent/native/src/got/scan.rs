//! A copy of what patching needs to know of the loaded libraries.

use std::ffi::CStr;
use std::ops::Range;

use super::image::{GotEntry, HEAD_BYTES};
use super::loader::Settled;

pub struct Scan<T> {
    pub libraries: Vec<Scanned>,
    /// Each with the index of its library, and what was wanted for its function.
    pub entries: Vec<(usize, GotEntry, T)>,
    bytes: Vec<u8>,
}

pub struct Scanned {
    pub bias: usize,
    pub span: Range<usize>,
    path: Range<usize>,
    head: Range<usize>,
}

impl<T> Scan<T> {
    /// `None` if the list has changed. It is read twice, to have all the room before the copying starts.
    pub fn take(settled: Settled, wanted: impl Fn(&CStr) -> Option<T>) -> Option<Self> {
        let (mut library_count, mut entry_count, mut byte_count) = (0, 0, 0);
        settled.visit(|image| {
            library_count += 1;
            entry_count += image.got_entries().filter_map(|(name, _)| wanted(name)).count();
            byte_count += image.path().len() + HEAD_BYTES;
        })?;
        let mut scan = Self {
            libraries: Vec::with_capacity(library_count),
            entries: Vec::with_capacity(entry_count),
            bytes: Vec::with_capacity(byte_count),
        };
        settled.visit(|image| {
            let library = scan.libraries.len();
            scan.entries.extend(image.got_entries().filter_map(|(name, entry)| Some((library, entry, wanted(name)?))));
            let (path, head) = (scan.keep(image.path()), scan.keep(image.head()));
            scan.libraries.push(Scanned { bias: image.bias(), span: image.span(), path, head });
        })?;
        Some(scan)
    }

    pub fn path(&self, library: &Scanned) -> &[u8] {
        &self.bytes[library.path.clone()]
    }

    pub fn head(&self, library: &Scanned) -> &[u8] {
        &self.bytes[library.head.clone()]
    }

    fn keep(&mut self, bytes: &[u8]) -> Range<usize> {
        self.bytes.extend_from_slice(bytes);
        self.bytes.len() - bytes.len()..self.bytes.len()
    }
}
