//! Cgroups of both versions, in a folder that stands for /proc. The process 7 is another than the reader.

use std::fs;

use heapmon_model::native::Charge;
use heapmon_process::{Cgroup, OwnCharge, container};
use tempfile::TempDir;

const V2_MOUNT: &str = "30 25 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n";
const V2_STAT: &str = "anon 500\nfile 300\nkernel 70\nsock 5\nshmem 100\nfile_mapped 9\nanon_thp 9\n\
                       inactive_file 150\nactive_file 50\nslab_reclaimable 20\n";

struct Proc(TempDir);

impl Proc {
    fn with(files: &[(&str, &str)]) -> Self {
        Self(tempfile::tempdir().unwrap()).and("", files)
    }

    fn and(self, folder: &str, files: &[(&str, &str)]) -> Self {
        for (name, text) in files {
            let path = self.0.path().join(folder).join(name);
            fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, text)).unwrap();
        }
        self
    }

    fn v2(self, folder: &str, limit: &str, charged: &str) -> Self {
        self.and(folder, &[("memory.max", limit), ("memory.current", charged), ("memory.stat", V2_STAT)])
    }

    fn cgroup(&self, process: &str) -> Option<Cgroup> {
        Cgroup::in_proc(self.0.path(), process)
    }

    /// The tightest cgroup's name, its limit and its room.
    fn tightest(&self, process: &str) -> Option<(String, u64, u64)> {
        let cgroup = self.cgroup(process)?;
        let (level, pressure) = cgroup.tightest()?;
        Some((level.name.display().to_string(), pressure.limit_bytes, pressure.room_bytes()))
    }
}

#[test]
fn the_cgroup_with_the_least_room_counts_and_what_is_reclaimable_does_not() {
    let proc = Proc::with(&[("self/cgroup", "0::/pod/app/leaf\n"), ("self/mountinfo", V2_MOUNT)]);
    let proc = proc.v2("self/root/sys/fs/cgroup/pod", "2000\n", "1900\n").v2(
        "self/root/sys/fs/cgroup/pod/app",
        "1000\n",
        "880\n",
    );
    assert_eq!(proc.tightest("self"), Some(("/pod".into(), 2000, 320)));
    assert_eq!(proc.cgroup("self").unwrap().limit_bytes(), Some(1000));

    let proc = proc.v2("self/root/sys/fs/cgroup/pod", "max\n", "1900\n");
    assert_eq!(proc.tightest("self"), Some(("/pod/app".into(), 1000, 340)));
}

#[test]
fn swap_is_room_as_far_as_the_cgroup_and_the_machine_allow() {
    let top = "self/root/sys/fs/cgroup";
    let mut proc = Proc::with(&[("self/cgroup", "0::/\n"), ("self/mountinfo", V2_MOUNT)]).v2(top, "1000\n", "880\n");
    for (allowed, free, spare) in [("0", 8, 0), ("500", 8, 400), ("max", 8, 8192), ("500", 0, 0)] {
        proc = proc.and(top, &[("memory.swap.max", allowed), ("memory.swap.current", "100\n")]);
        proc = proc.and("", &[("meminfo", &format!("MemFree: 1 kB\nSwapFree:   {free} kB\n"))]);
        assert_eq!(proc.tightest("self").unwrap().2, 340 + spare, "{allowed}, {free}");
    }
}

#[test]
fn swap_that_another_cgroup_or_the_kernel_forbids_is_no_room_and_a_neighbours_kills_are_its_own() {
    let (top, app) = ("self/root/sys/fs/cgroup", "self/root/sys/fs/cgroup/app");
    let proc =
        Proc::with(&[("self/cgroup", "0::/app\n"), ("self/mountinfo", V2_MOUNT), ("meminfo", "SwapFree: 8 kB\n")]);
    let mut proc = proc.v2(top, "1000\n", "880\n").v2(app, "max\n", "880\n");
    for (allowed, swappiness, spare) in [("max", "60\n", 8192), ("0", "60\n", 0), ("max", "0\n", 0)] {
        proc = proc.and(app, &[("memory.swap.max", allowed)]).and("sys/vm", &[("swappiness", swappiness)]);
        assert_eq!(proc.tightest("self").unwrap().2, 340 + spare, "{allowed}, {swappiness}");
    }
    let proc = proc.and(top, &[("memory.events", "oom_kill 37\n")]).and(app, &[("memory.events", "oom_kill 1\n")]);
    assert_eq!(container(&proc.cgroup("self").unwrap(), 7, OwnCharge { anonymous: 0, shared: 0 }).unwrap().kills, 1);
}

#[test]
fn version_1_is_found_beneath_a_containers_mount_and_knows_the_limits_above_that() {
    let mounts = "1 0 0:1 /a\\134x2db /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n\
                  2 0 0:2 / /my\\040groups rw - cgroup cgroup rw,memory\n\
                  3 0 0:2 /a\\134x2db /my\\040groups rw - cgroup cgroup rw,blkio,memory\n";
    let stat = "inactive_file 1\nhierarchical_memory_limit 500\ntotal_inactive_file 20\ntotal_active_file 5\n";
    let files = |limit| {
        let usage = [("memory.usage_in_bytes", "450\n"), ("memory.kmem.usage_in_bytes", "10\n")];
        [("memory.limit_in_bytes", limit), ("memory.stat", stat), usage[0], usage[1]]
    };
    let proc =
        Proc::with(&[("self/cgroup", "5:cpu:/x\n4:blkio,memory:/a\\x2db/app\n0::/\n"), ("self/mountinfo", mounts)]);
    let proc = proc.and("self/root/my groups", &files("9223372036854771712\n"));
    assert_eq!(proc.tightest("self"), Some(("/a\\x2db".into(), 500, 85)));
    let proc = proc.and("self/root/my groups/app", &files("420\n"));
    assert_eq!(proc.tightest("self"), Some(("/a\\x2db/app".into(), 420, 5)));
}

#[test]
fn a_process_outside_the_readers_namespace_is_read_through_its_own_mount_or_not_at_all() {
    let proc = Proc::with(&[("self/cgroup", "0::/\n"), ("self/mountinfo", V2_MOUNT), ("7/cgroup", "0::/../app\n")]);
    let proc = proc.v2("self/root/sys/fs/cgroup", "5000\n", "880\n").v2("7/root/sys/fs/cgroup", "1000\n", "880\n");
    assert_eq!(proc.tightest("7"), None, "the reader's own limit is not that process's");
    let proc = proc.and("7", &[("mountinfo", &V2_MOUNT.replace(" / ", " /../app "))]);
    assert_eq!(proc.tightest("7"), Some(("/../app".into(), 1000, 340)));
}

#[test]
fn a_charge_is_shared_out_and_what_nobody_has_stays_unexplained() {
    let top = "self/root/sys/fs/cgroup";
    let mut proc = Proc::with(&[("self/cgroup", "0::/\n"), ("self/mountinfo", V2_MOUNT)]).v2(top, "1000\n", "880\n");
    // The kernel lists a process of another pid namespace as 0.
    for (pids, others, unexplained) in [("7\n", 0, 105), ("7\n0\n", 100, 5)] {
        proc = proc.and(top, &[("inner/cgroup.procs", pids), ("memory.events", "oom 9\noom_kill 2\n")]);
        let found = container(&proc.cgroup("self").unwrap(), 7, OwnCharge { anonymous: 400, shared: 60 }).unwrap();
        use Charge::*;
        let parts = [Jvm, OtherProcesses, SharedMemory, Kernel, KernelCaches, PageCache].map(|part| found.bytes(part));
        assert_eq!((parts, found.unexplained_bytes), ([460, others, 40, 55, 20, 200], unexplained));
        assert_eq!((found.limit_bytes, found.held_bytes, found.kills), (Some(1000), 660, 2));
    }
}
