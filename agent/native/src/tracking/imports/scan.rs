//! A copy of what patching needs to know of the loaded libraries.

use std::ops::Range;

use super::image::HEAD_BYTES;
use super::loader::Settled;
use crate::tracking::hooks::Function;

pub struct Scan {
    pub libraries: Vec<Scanned>,
    pub slots: Vec<Slot>,
    bytes: Vec<u8>,
}

pub struct Scanned {
    pub bias: usize,
    pub span: Range<usize>,
    path: Range<usize>,
    head: Range<usize>,
}

/// One library's import of a function that has a hook.
pub struct Slot {
    /// An index into [`Scan::libraries`].
    pub library: usize,
    pub function: Function,
    pub address: usize,
    pub value: usize,
    pub is_in_plt: bool,
}

impl Scan {
    /// `None` if the list has changed. It is read twice, to have all the room before the copying starts.
    pub fn take(settled: Settled) -> Option<Self> {
        let (mut library_count, mut slot_count, mut byte_count) = (0, 0, 0);
        settled.visit(|image| {
            library_count += 1;
            slot_count += image.imports().filter(|import| Function::named(import.name).is_some()).count();
            byte_count += image.path().len() + HEAD_BYTES;
        });
        let mut scan = Self {
            libraries: Vec::with_capacity(library_count),
            slots: Vec::with_capacity(slot_count),
            bytes: Vec::with_capacity(byte_count),
        };
        let is_whole = settled.visit(|image| {
            let library = scan.libraries.len();
            scan.slots.extend(image.imports().filter_map(|import| {
                let (address, value, is_in_plt) = (import.address, import.value, import.is_in_plt);
                Some(Slot { library, function: Function::named(import.name)?, address, value, is_in_plt })
            }));
            let (path, head) = (scan.keep(image.path()), scan.keep(image.head()));
            scan.libraries.push(Scanned { bias: image.bias(), span: image.span(), path, head });
        });
        is_whole.then_some(scan)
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
