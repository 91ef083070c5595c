//! How much memory this process may take in all.

use heapmon_hotspot::flags::size_flag;
use heapmon_process::Cgroup;

/// The least of `-XX:MaxRAM`, and of the limits of the process's cgroup and those above it.
pub fn bytes() -> Option<u64> {
    let of_cgroups = Cgroup::own().and_then(|cgroup| cgroup.limit_bytes());
    of_cgroups.into_iter().chain(size_flag("MaxRAM").filter(|&bytes| bytes > 0)).min()
}
