//! The kernel's list of a process's mappings.

use std::io::{self, BufRead};
use std::ops::Range;

/// glibc gives each arena but the first address space in blocks of this size and alignment.
const ARENA_BYTES: usize = 64 << 20;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Mapping {
    pub range: Range<usize>,
    pub is_accessible: bool,
    pub is_writable: bool,
    pub is_executable: bool,
    pub file_offset: usize,
    /// A file, a name in square brackets, or nothing.
    pub path: String,
    /// This and the next are known only to `smaps`.
    pub resident_bytes: u64,
    is_unreserved: bool,
}

impl Mapping {
    pub fn is_file(&self) -> bool {
        // That is the kernel's name for shared anonymous memory.
        self.path.starts_with('/') && !self.path.starts_with("/dev/zero")
    }

    pub fn is_glibc_arena(&self) -> bool {
        self.path == "[heap]" || self.is_unreserved && self.range.start.is_multiple_of(ARENA_BYTES)
    }
}

/// Reads `maps` or `smaps`.
pub fn parse(mut input: impl BufRead) -> io::Result<Vec<Mapping>> {
    let mut mappings: Vec<Mapping> = Vec::new();
    let mut bytes = Vec::new();
    while input.read_until(b'\n', &mut bytes)? > 0 {
        // Of a mapping's two dozen fields, two are wanted. Its heading has no capital letter first.
        if !matches!(bytes[..], [b'0'..=b'9' | b'a'..=b'f', ..] | [b'R', b's', ..] | [b'V', b'm', ..]) {
            bytes.clear();
            continue;
        }
        let line = String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(&bytes));
        let mut words = line.split_ascii_whitespace();
        match (words.next(), mappings.last_mut()) {
            (Some("Rss:"), Some(last)) => {
                last.resident_bytes = words.next().and_then(|kib| kib.parse().ok()).unwrap_or(0) << 10
            }
            (Some("VmFlags:"), Some(last)) => last.is_unreserved = words.any(|flag| flag == "nr"),
            _ => mappings.extend(parse_heading(&line)),
        }
        bytes.clear();
    }
    // The list is read in pieces, and a mapping that changes in between can appear twice.
    mappings.dedup_by(|next, kept| next.range.start < kept.range.end);
    Ok(mappings)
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
        let [arena, file] = &parse(&text[..]).unwrap()[..] else { panic!("two mappings") };
        assert!(arena.is_glibc_arena() && arena.is_accessible && !arena.is_file());
        assert_eq!(arena.resident_bytes, 12 << 10);
        assert!(file.is_file() && !file.is_accessible && file.path.starts_with("/opt/my app/caf"));
        assert_eq!(file.file_offset, 0x3000);
    }
}
