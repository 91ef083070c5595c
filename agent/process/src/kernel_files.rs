//! The kernel's small text files of names and numbers.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// A list of mounts can be long. The bound is for a container that puts something else in a file's place.
const MAX_BYTES: u64 = 16 << 20;

pub fn read(path: &Path) -> Option<String> {
    // These files claim to be empty. With room for a page, one call reads most of them.
    let mut bytes = Vec::with_capacity(4096);
    File::open(path).ok()?.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}

/// From a line such as `anon 4096`.
pub fn field(text: &str, name: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
}

/// In bytes, from a line such as `RssAnon:   4 kB`.
pub fn kib_field(text: &str, name: &str) -> Option<u64> {
    let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    value.trim().strip_suffix(" kB")?.parse::<u64>().ok()?.checked_mul(1024)
}
