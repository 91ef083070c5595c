//! A process's folder in /proc.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use crate::maps::{self, Mapping};

const WINDOW_PAGES: usize = 1024;
const ENTRY_BYTES: usize = size_of::<u64>();
/// In the last byte of a page's entry.
const IS_PRESENT: u8 = 0x80;

pub struct ProcDir {
    pid: u32,
    path: PathBuf,
}

impl ProcDir {
    pub fn of(pid: u32) -> Self {
        Self { pid, path: format!("/proc/{pid}").into() }
    }

    pub fn own() -> Self {
        Self { pid: std::process::id(), path: "/proc/self".into() }
    }

    pub fn maps(&self) -> io::Result<Vec<Mapping>> {
        maps::parse(BufReader::new(File::open(self.path.join("maps"))?))
    }

    /// With each mapping's RSS. It is slower than [`Self::maps`], as the kernel walks the page tables.
    pub(crate) fn smaps(&self) -> io::Result<Vec<Mapping>> {
        maps::parse(BufReader::new(File::open(self.path.join("smaps"))?))
    }

    pub(crate) fn page_map(&self) -> PageMap {
        // SAFETY: it only reads a constant of the system.
        let page_bytes = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
        let (file, entries) = (File::open(self.path.join("pagemap")).ok(), vec![0; WINDOW_PAGES * ENTRY_BYTES]);
        PageMap { file, page_bytes, window: 0..0, entries }
    }

    /// An address in the last page of each thread's stack: glibc keeps a thread's list of robust mutexes there.
    /// The first thread's is elsewhere, and the kernel names its stack.
    pub(crate) fn stack_tops(&self) -> Vec<usize> {
        let top = |task: fs::DirEntry| {
            let thread = task.file_name().to_str()?.parse::<u32>().ok().filter(|&thread| thread != self.pid)?;
            let (mut head, mut length) = (0usize, 0usize);
            // SAFETY: the kernel writes one word through each pointer.
            let result = unsafe { libc::syscall(libc::SYS_get_robust_list, thread, &raw mut head, &raw mut length) };
            (result == 0 && head != 0).then_some(head)
        };
        fs::read_dir(self.path.join("task")).into_iter().flatten().flatten().filter_map(top).collect()
    }
}

/// Says which pages are in memory. Asked in order of address, it asks the kernel once per window.
///
/// It does without `mincore`, at which systemd's usual filter of system calls kills the process.
pub(crate) struct PageMap {
    pub file: Option<File>,
    pub page_bytes: usize,
    window: Range<usize>,
    entries: Vec<u8>,
}

impl PageMap {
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
            if self.file.as_ref().is_none_or(|map| map.read_exact_at(&mut self.entries, offset).is_err()) {
                self.entries.fill(IS_PRESENT);
            }
        }
        self.entries[(page - self.window.start + 1) * ENTRY_BYTES - 1] & IS_PRESENT != 0
    }
}
