//! How much memory this process may take in all.

use std::fs;
use std::path::Path;

use heapmon_hotspot::flags::size_flag;

/// The least of `-XX:MaxRAM`, and of the limits of the process's cgroup and those above it.
pub fn bytes() -> Option<u64> {
    let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    memberships.lines().filter_map(cgroup_limit).chain(size_flag("MaxRAM").filter(|&bytes| bytes > 0)).min()
}

/// Takes a line such as `4:memory:/a/b` of version 1, or `0::/a/b` of version 2.
///
/// A container may see its own cgroup as the root of the mount, and the folders that the line names then do not exist.
fn cgroup_limit(membership: &str) -> Option<u64> {
    let (controllers, cgroup) = membership.split_once(':')?.1.split_once(":/")?;
    let file = match controllers {
        "" => "memory.max",
        _ if controllers.split(',').any(|name| name == "memory") => "memory.limit_in_bytes",
        _ => return None,
    };
    let mount = Path::new("/sys/fs/cgroup").join(controllers);
    let limit = |folder| fs::read_to_string(mount.join(folder).join(file)).ok()?.trim().parse().ok();
    Path::new(cgroup).ancestors().filter_map(limit).min()
}
