//! A process's folder in /proc.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::ops::Range;
use std::path::PathBuf;

use heapmon_model::native::OtherProcess;

use crate::cgroup::Cgroup;
use crate::kernel_files::{kib_field, read};
use crate::maps::{self, Mapping, is_heap_path};
use crate::os;
use crate::pages::{Memory, PageMap};

/// The JVM opens its heap's file before the program runs, so the descriptor is a low one.
const EARLY_DESCRIPTORS: usize = 256;

pub struct ProcDir {
    pid: u32,
    path: PathBuf,
}

/// Figures are in bytes.
pub(crate) struct Status {
    name: String,
    pub anonymous: u64,
    pub files: u64,
    pub shared: u64,
    pub swap: u64,
    pub huge_pages: u64,
    page_tables: u64,
}

impl ProcDir {
    pub fn of(pid: u32) -> Self {
        Self { pid, path: format!("/proc/{pid}").into() }
    }

    pub fn own() -> Self {
        Self { pid: std::process::id(), path: "/proc/self".into() }
    }

    pub fn maps(&self) -> io::Result<Vec<Mapping>> {
        self.maps_where(|_| true)
    }

    pub(crate) fn maps_where(&self, is_wanted: fn(&Mapping) -> bool) -> io::Result<Vec<Mapping>> {
        maps::parse(BufReader::new(File::open(self.path.join("maps"))?), is_wanted)
    }

    /// With each mapping's RSS. It is slower than [`Self::maps`], as the kernel walks the page tables.
    pub(crate) fn smaps(&self) -> io::Result<Vec<Mapping>> {
        maps::parse(BufReader::new(File::open(self.path.join("smaps"))?), |_| true)
    }

    /// The memory that is this process's alone and that the kernel cannot drop, in swap or not. It takes microseconds.
    pub fn footprint_bytes(&self, heap_file: Option<&HeapFile>) -> Option<u64> {
        let status = self.status().ok()?;
        // The RSS has a heap's file up to three times, and only the pages that were touched.
        let shared = heap_file.and_then(HeapFile::bytes).unwrap_or(status.shared);
        Some(status.anonymous + shared + status.swap + status.huge_pages + status.page_tables)
    }

    pub(crate) fn status(&self) -> io::Result<Status> {
        let text = read(&self.path.join("status")).ok_or(io::ErrorKind::NotFound)?;
        let bytes = |name| kib_field(&text, name).unwrap_or(0);
        Ok(Status {
            name: text.lines().find_map(|line| line.strip_prefix("Name:")).unwrap_or_default().trim().to_owned(),
            // Kernels before 4.5 give only the sum.
            anonymous: kib_field(&text, "RssAnon").unwrap_or_else(|| bytes("VmRSS")),
            files: bytes("RssFile"),
            shared: bytes("RssShmem"),
            swap: bytes("VmSwap"),
            huge_pages: bytes("HugetlbPages"),
            page_tables: bytes("VmPTE"),
        })
    }

    pub fn heap_file(&self) -> Option<HeapFile> {
        let descriptors = fs::read_dir(self.path.join("fd")).ok()?.flatten().take(EARLY_DESCRIPTORS);
        let is_heap = |link: &PathBuf| fs::read_link(link).is_ok_and(|file| is_heap_path(&file.to_string_lossy()));
        descriptors.map(|entry| entry.path()).find(is_heap).map(HeapFile)
    }

    pub(crate) fn pid(&self) -> u32 {
        self.pid
    }

    pub(crate) fn cgroup(&self) -> Option<Cgroup> {
        if self.path.ends_with("self") { Cgroup::own() } else { Cgroup::of(self.pid) }
    }

    pub(crate) fn summary(&self) -> Option<OtherProcess> {
        self.status().ok().map(|status| OtherProcess { pid: self.pid, name: status.name, bytes: status.anonymous })
    }

    pub(crate) fn memory(&self) -> Memory {
        let open = |name| File::open(self.path.join(name)).ok();
        Memory::new(PageMap::new(open("pagemap")), open("mem"))
    }

    /// Each thread's stack. `mappings` are this process's.
    pub(crate) fn stacks(&self, mappings: &[Mapping], page_bytes: usize) -> impl Iterator<Item = Range<usize>> {
        let stack_under = move |top: usize| {
            let mapping = mappings.get(mappings.partition_point(|mapping| mapping.range.end <= top))?;
            Some(mapping.range.start..top.next_multiple_of(page_bytes))
        };
        let first = mappings.iter().filter(|mapping| mapping.path == "[stack]").map(|mapping| mapping.range.clone());
        self.stack_tops().into_iter().filter_map(stack_under).chain(first)
    }

    /// An address in the last page of each thread's stack: glibc keeps a thread's list of robust mutexes there.
    /// The first thread's is elsewhere, and the kernel names its stack.
    fn stack_tops(&self) -> Vec<usize> {
        let top = |task: fs::DirEntry| {
            let thread = task.file_name().to_str()?.parse::<u32>().ok().filter(|&thread| thread != self.pid)?;
            os::robust_list(thread)
        };
        fs::read_dir(self.path.join("task")).into_iter().flatten().flatten().filter_map(top).collect()
    }
}

/// The file in memory that holds a heap, as ZGC's does. All that the JVM has committed of it is charged, touched or not.
pub struct HeapFile(PathBuf);

impl HeapFile {
    /// With what has been swapped out.
    pub fn bytes(&self) -> Option<u64> {
        fs::metadata(&self.0).ok().map(|file| os::allocated_bytes(&file))
    }
}
