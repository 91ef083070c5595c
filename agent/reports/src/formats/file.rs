//! Writing a file so that it is never seen half written.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

/// Has `fill` write to a temporary name beside `path`, then renames. A failure or a panic leaves `path` as it was.
pub fn replace_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    // Random, since containers that share a folder often share a pid too.
    let name = path.with_file_name(format!(".heapmon-{:016x}.tmp", rand::random::<u64>()));
    let mut out = BufWriter::with_capacity(64 << 10, File::create_new(&name)?);
    let temporary = RemoveOnDrop(name);
    fill(&mut out)?;
    out.flush()?;
    fs::rename(&temporary.0, path)
}

struct RemoveOnDrop(PathBuf);

impl Drop for RemoveOnDrop {
    fn drop(&mut self) {
        // After the rename there is nothing to remove.
        let _ = fs::remove_file(&self.0);
    }
}
