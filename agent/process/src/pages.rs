//! Which of a process's pages are resident, and what is in them.

use std::fs::File;
use std::ops::Range;

use crate::os;

const WINDOW_PAGES: usize = 1024;
const ENTRY_BYTES: usize = size_of::<u64>();
/// In the last byte of a page's entry.
const IS_PRESENT: u8 = 0x80;
const IS_SWAPPED: u8 = 0x40;
/// No system has smaller pages.
const READ_BYTES: usize = 4096;

/// Says which pages are in memory. Asked in order of address, it asks the kernel once per window.
///
/// It does without `mincore`, at which systemd's usual filter of system calls kills the process.
pub struct PageMap {
    pub file: Option<File>,
    pub page_bytes: usize,
    counted: u8,
    window: Range<usize>,
    entries: Vec<u8>,
}

impl PageMap {
    pub fn new(file: Option<File>) -> Self {
        let page_bytes = os::page_bytes();
        Self { file, page_bytes, counted: IS_PRESENT, window: 0..0, entries: vec![0; WINDOW_PAGES * ENTRY_BYTES] }
    }

    pub fn counting_swap(self) -> Self {
        Self { counted: IS_PRESENT | IS_SWAPPED, ..self }
    }

    pub fn resident_bytes(&mut self, range: &Range<usize>) -> u64 {
        let (mut address, mut resident) = (range.start, 0);
        while address < range.end {
            let end = (address + 1).next_multiple_of(self.page_bytes).min(range.end);
            resident += usize::from(self.is_resident(address / self.page_bytes)) * (end - address);
            address = end;
        }
        resident as u64
    }

    /// A page that the kernel does not tell about counts as resident. Its mapping's own figure bounds the error.
    fn is_resident(&mut self, page: usize) -> bool {
        if !self.window.contains(&page) {
            self.window = page..page + WINDOW_PAGES;
            let offset = (page * ENTRY_BYTES) as u64;
            if self.file.as_ref().is_none_or(|map| os::read_exact_at(map, &mut self.entries, offset).is_err()) {
                self.entries.fill(IS_PRESENT);
            }
        }
        self.entries[(page - self.window.start + 1) * ENTRY_BYTES - 1] & self.counted != 0
    }
}

/// Reads through the kernel, so a page that has gone is no fault. It reads only resident pages, and so brings none in.
pub struct Memory {
    pub pages: PageMap,
    /// How many calls that has taken.
    pub reads: usize,
    /// `None` where the reader is not allowed to.
    file: Option<File>,
    start: Option<usize>,
    bytes: Vec<u8>,
}

impl Memory {
    pub fn new(pages: PageMap, file: Option<File>) -> Self {
        let file = file.filter(|_| pages.file.is_some());
        Self { pages, reads: 0, file, start: None, bytes: vec![0; READ_BYTES] }
    }

    pub fn is_readable(&self) -> bool {
        self.file.is_some()
    }

    /// Two words, at an address that is a multiple of their size.
    pub fn header(&mut self, address: usize) -> Option<[usize; 2]> {
        let (start, offset) = (address - address % READ_BYTES, address % READ_BYTES);
        if self.start != Some(start) {
            let file = self.file.as_ref().filter(|_| self.pages.is_resident(start / self.pages.page_bytes))?;
            (self.start, self.reads) = (None, self.reads + 1);
            os::read_exact_at(file, &mut self.bytes, start as u64).ok()?;
            self.start = Some(start);
        }
        let (first, rest) = self.bytes[offset..].split_first_chunk()?;
        Some([usize::from_ne_bytes(*first), usize::from_ne_bytes(*rest.first_chunk()?)])
    }
}
