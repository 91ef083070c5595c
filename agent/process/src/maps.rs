//! The kernel's list of a process's mappings.

use std::io::{self, BufRead};
use std::ops::Range;

/// glibc gives each arena but the first address space in blocks of this size and alignment.
pub const ARENA_BYTES: usize = 64 << 20;
/// How the names of the files behind a heap start: ZGC's, and that of `-XX:AllocateHeapAt`.
const HEAP_FILES: [&str; 3] = ["memfd:java_heap", "java_heap.", "jvmheap."];
/// The kernel's names for anonymous memory in explicit huge pages, and for shared memory.
const HUGE_PAGES: &str = "/anon_hugepage";
const NAMELESS_SHARED: [&str; 2] = ["/dev/zero", "/SYSV"];
const NAMED_SHARED: [&str; 2] = ["/memfd:", "/dev/shm/"];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Mapping {
    pub range: Range<usize>,
    pub is_accessible: bool,
    pub is_writable: bool,
    pub is_executable: bool,
    pub file_offset: usize,
    /// A file, a name in square brackets, or nothing.
    pub path: String,
    /// With explicit huge pages, which the RSS leaves out. This and the rest are known only to `smaps`.
    pub resident_bytes: u64,
    pub(crate) anonymous_bytes: u64,
    pub(crate) swap_bytes: u64,
    pub(crate) transparent_huge_bytes: u64,
    pub(crate) explicit_huge_bytes: u64,
    is_unreserved: bool,
}

impl Mapping {
    pub fn is_file(&self) -> bool {
        self.path.starts_with('/') && !self.path.starts_with(HUGE_PAGES) && !self.starts_with_any(&NAMELESS_SHARED)
    }

    pub(crate) fn is_shared_memory(&self) -> bool {
        self.starts_with_any(&NAMELESS_SHARED) || self.starts_with_any(&NAMED_SHARED)
    }

    pub(crate) fn is_library_code(&self) -> bool {
        self.is_executable && !self.is_writable
    }

    /// As malloc maps a large block, and as HotSpot commits memory.
    pub(crate) fn is_plain_anonymous(&self) -> bool {
        self.is_writable && !self.is_unreserved && (self.path.is_empty() || self.path.starts_with(HUGE_PAGES))
    }

    pub(crate) fn file_name(&self) -> &str {
        file_name(&self.path)
    }

    fn starts_with_any(&self, starts: &[&str]) -> bool {
        starts.iter().any(|start| self.path.starts_with(start))
    }

    pub fn is_glibc_arena(&self) -> bool {
        self.path == "[heap]" || self.is_unreserved && self.range.start.is_multiple_of(ARENA_BYTES)
    }
}

/// Reads `maps` or `smaps`. Only from `maps` can any be left out.
pub fn parse(mut input: impl BufRead, is_wanted: fn(&Mapping) -> bool) -> io::Result<Vec<Mapping>> {
    let mut mappings: Vec<Mapping> = Vec::new();
    let mut bytes = Vec::new();
    while input.read_until(b'\n', &mut bytes)? > 0 {
        // A field begins with a capital letter, and a heading does not. Most fields are zero.
        match (bytes[0].is_ascii_uppercase(), mappings.last_mut()) {
            (true, Some(last)) if !bytes.ends_with(b" 0 kB\n") => add_field(last, &bytes),
            (true, _) => {}
            (false, _) => {
                mappings.extend(parse_heading(String::from_utf8_lossy(&bytes).trim_end_matches('\n')).filter(is_wanted))
            }
        }
        bytes.clear();
    }
    // The list is read in pieces, and a mapping that changes in between can appear twice.
    mappings.dedup_by(|next, kept| next.range.start < kept.range.end);
    Ok(mappings)
}

fn add_field(mapping: &mut Mapping, line: &[u8]) {
    let Some((name, value)) = str::from_utf8(line).ok().and_then(|line| line.split_once(':')) else { return };
    let mut words = value.split_ascii_whitespace();
    let mut bytes = || words.next().and_then(|kib| kib.parse::<u64>().ok()).unwrap_or(0) << 10;
    match name {
        "Rss" => mapping.resident_bytes += bytes(),
        "Anonymous" => mapping.anonymous_bytes = bytes(),
        "Swap" => mapping.swap_bytes = bytes(),
        "AnonHugePages" | "ShmemPmdMapped" => mapping.transparent_huge_bytes += bytes(),
        "Shared_Hugetlb" | "Private_Hugetlb" => {
            let bytes = bytes();
            mapping.explicit_huge_bytes += bytes;
            mapping.resident_bytes += bytes;
        }
        "VmFlags" => mapping.is_unreserved = words.any(|flag| flag == "nr"),
        _ => {}
    }
}

pub fn is_heap_path(path: &str) -> bool {
    path.ends_with(" (deleted)") && HEAP_FILES.iter().any(|start| file_name(path).starts_with(start))
}

fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(_, name)| name)
}

fn parse_heading(line: &str) -> Option<Mapping> {
    let hex = |digits| usize::from_str_radix(digits, 16).ok();
    let mut fields = line.splitn(6, ' ');
    let ((start, end), permissions) = (fields.next()?.split_once('-')?, fields.next()?);
    Some(Mapping {
        range: hex(start)?..hex(end)?,
        is_accessible: !permissions.starts_with("---"),
        is_writable: permissions.contains('w'),
        is_executable: permissions.contains('x'),
        file_offset: hex(fields.next()?)?,
        path: fields.nth(2).unwrap_or_default().trim_start().to_owned(),
        ..Mapping::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_odd_paths_and_arenas() {
        let text = b"7f0000000000-7f0000021000 rw-p 00000000 00:00 0 \nRss:    12 kB\nVmFlags: rd wr nr\n\
            7f0004001000-7f0004002000 ---p 00003000 fe:00 77      /opt/my app/caf\xe9.so (deleted)\nRss: 0 kB\n";
        let [arena, file] = &parse(&text[..], |_| true).unwrap()[..] else { panic!("two mappings") };
        assert!(arena.is_glibc_arena() && arena.is_accessible && !arena.is_file());
        assert_eq!(arena.resident_bytes, 12 << 10);
        assert!(file.is_file() && !file.is_accessible && file.path.starts_with("/opt/my app/caf"));
        assert_eq!(file.file_offset, 0x3000);
    }

    #[test]
    fn explicit_huge_pages_are_resident_and_no_file() {
        let text = b"c0000000-c0600000 rw-p 00000000 00:0f 9 /anon_hugepage (deleted)\nRss:   0 kB\nSwap:   10 kB\n\
            SwapPss:  5 kB\nPrivate_Hugetlb: 4096 kB\n";
        let [heap] = &parse(&text[..], |_| true).unwrap()[..] else { panic!("one mapping") };
        assert!(!heap.is_file() && heap.is_plain_anonymous());
        assert_eq!([heap.resident_bytes, heap.explicit_huge_bytes, heap.swap_bytes], [4 << 20, 4 << 20, 10 << 10]);
    }
}
