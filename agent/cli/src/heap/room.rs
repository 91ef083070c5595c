//! How much memory and disk can be taken without harm.

use std::path::Path;
use std::{fs, io};

use crate::jvm::status_field;

const TMPFS: u32 = 0x0102_1994;
const RAMFS: u32 = 0x8584_58f6;
/// What is left free on a disk, for the programs that live on it.
const DISK_MARGIN_BYTES: u64 = 32 << 20;

/// What a process can take before the kernel kills something, in its cgroups or on the machine. `self` is this one.
pub fn spare_memory_bytes(pid: &str) -> u64 {
    let meminfo = fs::read_to_string("/proc/meminfo").unwrap_or_default();
    let on_machine = status_field(&meminfo, "MemAvailable").trim_end_matches(" kB").parse::<u64>().ok();
    let cgroups = fs::read_to_string(format!("/proc/{pid}/cgroup")).unwrap_or_default();
    let in_cgroups = spare_in_cgroups(&cgroups, Path::new("/sys/fs/cgroup"));
    on_machine.map(|kib| kib << 10).into_iter().chain(in_cgroups).min().unwrap_or(u64::MAX)
}

/// A container may see its own cgroup at the top of the mount, under no path, so the top is always looked at.
fn spare_in_cgroups(cgroups: &str, mount: &Path) -> Option<u64> {
    let spare = |line: &str| {
        let (controllers, path) = line.split_once(':')?.1.split_once(":/")?;
        let (top, [limit, usage, prefix]) = match controllers {
            "" => (mount.to_owned(), ["memory.max", "memory.current", ""]),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (mount.join("memory"), ["memory.limit_in_bytes", "memory.usage_in_bytes", "total_"])
            }
            _ => return None,
        };
        let spare_in = |cgroup: &Path| {
            let read = |name| fs::read_to_string(top.join(cgroup).join(name)).ok();
            let number = |name| read(name)?.trim().parse::<u64>().ok();
            let (limit, usage, stat) = (number(limit)?, number(usage)?, read("memory.stat")?);
            // The cache of files on disk gives way. Files on tmpfs are not in these two.
            let cached =
                |list| stat.lines().find_map(|line| line.strip_prefix(prefix)?.strip_prefix(list)?.parse::<u64>().ok());
            let cached: u64 = ["inactive_file ", "active_file "].into_iter().filter_map(cached).sum();
            Some(limit.saturating_sub(usage.saturating_sub(cached)))
        };
        Path::new(path).ancestors().filter_map(spare_in).min()
    };
    cgroups.lines().filter_map(spare).min()
}

#[derive(Debug, Clone, Copy)]
pub struct Room {
    pub bytes: u64,
    /// Files here count as the memory of whoever writes them.
    pub is_memory: bool,
}

impl Room {
    /// For files that the process `pid` writes in `folder`.
    pub fn of(folder: &Path, pid: &str) -> io::Result<Self> {
        let found = rustix::fs::statfs(folder)?;
        let is_memory = matches!(found.f_type as u32, TMPFS | RAMFS);
        // A file system with no size of its own says that it has no blocks.
        let free = if found.f_blocks == 0 { u64::MAX } else { found.f_bavail.saturating_mul(found.f_bsize as u64) };
        let free = free.saturating_sub(DISK_MARGIN_BYTES.min(free / 2).max(DISK_MARGIN_BYTES / 8));
        Ok(Self { bytes: if is_memory { free.min(spare_memory_bytes(pid)) } else { free }, is_memory })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_cgroup_counts_and_its_file_cache_does_not() {
        let mount = tempfile::tempdir().unwrap();
        let write = |folder: &str, files: [(&str, &str); 3]| {
            fs::create_dir_all(mount.path().join(folder)).unwrap();
            files.iter().for_each(|(name, text)| fs::write(mount.path().join(folder).join(name), text).unwrap());
        };
        let stat = ("memory.stat", "anon 600\nshmem 100\ninactive_file 150\nactive_file 50\n");
        write("pod", [("memory.max", "1000\n"), ("memory.current", "900\n"), stat]);
        write("pod/app", [("memory.max", "max\n"), ("memory.current", "900\n"), stat]);
        let stat = ("memory.stat", "inactive_file 1\ntotal_inactive_file 20\ntotal_active_file 5\n");
        write("memory", [("memory.limit_in_bytes", "500\n"), ("memory.usage_in_bytes", "450\n"), stat]);

        assert_eq!(spare_in_cgroups("0::/pod/app\n", mount.path()), Some(300));
        assert_eq!(spare_in_cgroups("5:cpu:/pod\n4:memory:/docker/unseen\n0::/\n", mount.path()), Some(75));
        assert_eq!(spare_in_cgroups("0::/\n", mount.path()), None);
    }
}
