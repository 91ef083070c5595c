//! What the ledger asks of the kernel and of the allocator.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::File;
use std::mem::transmute;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::ptr::null_mut;

use crate::tracking::PAGE_BYTES;

const WINDOW_PAGES: usize = 1024;
const ENTRY_BYTES: usize = size_of::<u64>();
/// In the last byte of a page's entry.
const IS_PRESENT: u8 = 0x80;

/// Says which pages are in memory. Asked in order of address, it asks the kernel once per window.
///
/// It does without `mincore`, at which systemd's usual filter of system calls kills the process.
pub struct Residency {
    page_map: Option<File>,
    window: Range<usize>,
    entries: Vec<u8>,
}

impl Residency {
    pub fn new() -> Self {
        let entries = vec![0; WINDOW_PAGES * ENTRY_BYTES];
        Self { page_map: File::open("/proc/self/pagemap").ok(), window: 0..0, entries }
    }

    pub fn bytes(&mut self, range: &Range<usize>) -> u64 {
        let (mut address, mut resident) = (range.start, 0);
        while address < range.end {
            let end = (address + 1).next_multiple_of(PAGE_BYTES).min(range.end);
            resident += usize::from(self.is_resident(address / PAGE_BYTES)) * (end - address);
            address = end;
        }
        resident as u64
    }

    /// A page that the kernel does not tell about counts as resident. Its mapping's own figure bounds the error.
    fn is_resident(&mut self, page: usize) -> bool {
        if !self.window.contains(&page) {
            self.window = page..page + WINDOW_PAGES;
            let offset = (page * ENTRY_BYTES) as u64;
            if self.page_map.as_ref().is_none_or(|map| map.read_exact_at(&mut self.entries, offset).is_err()) {
                self.entries.fill(IS_PRESENT);
            }
        }
        self.entries[(page - self.window.start + 1) * ENTRY_BYTES - 1] & IS_PRESENT != 0
    }
}

/// An address in the last page of each thread's stack: glibc keeps a thread's list of robust mutexes there.
/// The first thread's is elsewhere, and the kernel names its stack.
pub fn stack_tops() -> Vec<usize> {
    let top = |task: std::fs::DirEntry| {
        let thread = task.file_name().to_str()?.parse::<u32>().ok().filter(|&thread| thread != std::process::id())?;
        let (mut head, mut length) = (0usize, 0usize);
        // SAFETY: the kernel writes one word through each pointer.
        let result = unsafe { libc::syscall(libc::SYS_get_robust_list, thread, &raw mut head, &raw mut length) };
        (result == 0).then_some(head)
    };
    std::fs::read_dir("/proc/self/task").into_iter().flatten().flatten().filter_map(top).collect()
}

/// The allocator's own account. It counts address space, not all of which is resident.
#[derive(Debug, Clone, Copy)]
pub struct Allocator {
    pub in_use_bytes: u64,
    pub free_bytes: u64,
    /// What glibc has mapped outside its arenas, for large blocks. `None` for other allocators.
    pub glibc_mapped_bytes: Option<u64>,
}

impl Allocator {
    pub fn ask() -> Option<Self> {
        Self::jemalloc().or_else(Self::tcmalloc).or_else(Self::glibc)
    }

    fn jemalloc() -> Option<Self> {
        type Control = unsafe extern "C" fn(*const c_char, *mut u64, *mut usize, *mut u64, usize) -> c_int;
        // SAFETY: that is jemalloc's signature.
        let control = unsafe { transmute::<*mut c_void, Control>(allocator_function(c"mallctl")?) };
        let read = |name: &CStr| {
            let (mut value, mut size) = (0, size_of::<u64>());
            // SAFETY: each of these statistics is one word.
            (unsafe { control(name.as_ptr(), &raw mut value, &raw mut size, null_mut(), 0) } == 0).then_some(value)
        };
        // SAFETY: writing a word to `epoch` refreshes the statistics.
        unsafe { control(c"epoch".as_ptr(), null_mut(), null_mut(), &mut 1, size_of::<u64>()) };
        let in_use_bytes = read(c"stats.allocated")?;
        Some(Self {
            in_use_bytes,
            free_bytes: read(c"stats.resident")?.saturating_sub(in_use_bytes),
            glibc_mapped_bytes: None,
        })
    }

    fn tcmalloc() -> Option<Self> {
        type Property = unsafe extern "C" fn(*const c_char, *mut u64) -> c_int;
        let function = allocator_function(c"MallocExtension_GetNumericProperty")?;
        let read = |name: &CStr| {
            let mut value = 0;
            // SAFETY: that is tcmalloc's signature, and it writes one word.
            (unsafe { transmute::<*mut c_void, Property>(function)(name.as_ptr(), &raw mut value) } != 0)
                .then_some(value)
        };
        let in_use_bytes = read(c"generic.current_allocated_bytes")?;
        let free_bytes = read(c"generic.total_physical_bytes")?.saturating_sub(in_use_bytes);
        Some(Self { in_use_bytes, free_bytes, glibc_mapped_bytes: None })
    }

    /// Looked up by name, as glibc has it only from 2.33.
    fn glibc() -> Option<Self> {
        let function = allocator_function(c"mallinfo2")?;
        // SAFETY: that is glibc's signature.
        let info = unsafe { transmute::<*mut c_void, unsafe extern "C" fn() -> libc::mallinfo2>(function)() };
        let (in_use_bytes, free_bytes) = ((info.uordblks + info.hblkhd) as u64, info.fordblks as u64);
        Some(Self { in_use_bytes, free_bytes, glibc_mapped_bytes: Some(info.hblkhd as u64) })
    }
}

/// A function of the library whose `malloc` the process uses.
fn allocator_function(name: &CStr) -> Option<*mut c_void> {
    // SAFETY: the name is terminated.
    let function = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    let holds_both =
        |span: &Range<usize>| span.contains(&function.addr()) && span.contains(&(libc::malloc as *const () as usize));
    crate::tracking::imports::loaded().iter().any(|library| holds_both(&library.span)).then_some(function)
}
