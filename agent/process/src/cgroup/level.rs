//! The files of one memory cgroup, under the names of either version.

use std::fs;
use std::path::{Path, PathBuf};

use crate::kernel_files::{field, kib_field, read};

/// Version 1 writes "no limit" as a number near the largest.
const NO_LIMIT: u64 = 1 << 60;
const MAX_PROCESSES: usize = 4096;
/// Kernels before 5.18 give no sum.
const KERNEL_PARTS: [&str; 5] = ["kernel_stack", "pagetables", "slab", "percpu", "vmalloc"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Version {
    One,
    Two,
}

pub struct Level {
    /// As in `/proc/PID/cgroup`.
    pub name: PathBuf,
    pub(super) is_topmost: bool,
    folder: PathBuf,
    version: Version,
    proc: PathBuf,
}

/// How near a limit is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pressure {
    pub limit_bytes: u64,
    /// What is charged and cannot be reclaimed.
    pub held_bytes: u64,
    /// At the limit the kernel swaps, for as long as it can.
    pub spare_swap_bytes: u64,
}

/// In bytes, and with all the cgroups beneath.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Charges {
    pub total: u64,
    pub reclaimable: u64,
    pub anonymous: u64,
    pub shared: u64,
    pub page_cache: u64,
    pub kernel: u64,
    pub kernel_caches: u64,
    /// Version 1 has this in place of the last two.
    pub kernel_with_caches: u64,
    pub huge_pages: u64,
    pub swap_cache: u64,
}

impl Pressure {
    /// What can still be taken before the kill.
    pub fn room_bytes(&self) -> u64 {
        self.limit_bytes.saturating_add(self.spare_swap_bytes).saturating_sub(self.held_bytes)
    }
}

impl Charges {
    pub fn held(&self) -> u64 {
        self.total.saturating_sub(self.reclaimable)
    }
}

impl Level {
    /// `None` where the memory controller is not enabled.
    pub(super) fn at(folder: PathBuf, name: PathBuf, version: Version, proc: &Path) -> Option<Self> {
        let (name, proc) = (name.components().collect(), proc.to_owned());
        let level = Self { name, is_topmost: false, folder, version, proc };
        level.folder.join(level.either("memory.limit_in_bytes", "memory.max")).exists().then_some(level)
    }

    pub fn limit_bytes(&self) -> Option<u64> {
        let own = self.number(self.either("memory.limit_in_bytes", "memory.max")).filter(|&bytes| bytes < NO_LIMIT);
        // Version 1 also tells of the limits above those that are mounted. The true root has none, and is slow to ask.
        let may_inherit =
            self.version == Version::One && self.is_topmost && !self.folder.join("release_agent").exists();
        let inherited = may_inherit.then(|| field(&self.text("memory.stat")?, "hierarchical_memory_limit")).flatten();
        own.into_iter().chain(inherited.filter(|&bytes| bytes < NO_LIMIT)).min()
    }

    /// `None` without a limit.
    pub fn pressure(&self) -> Option<Pressure> {
        let limit_bytes = self.limit_bytes()?;
        let held_bytes = self.charges()?.held();
        Some(Pressure { limit_bytes, held_bytes, spare_swap_bytes: self.spare_swap_bytes(limit_bytes) })
    }

    pub fn charges(&self) -> Option<Charges> {
        let total = self.number(self.either("memory.usage_in_bytes", "memory.current"))?;
        let stat = self.text("memory.stat").unwrap_or_default();
        let known = |one, two| field(&stat, self.either(one, two));
        let stat_of = |one, two| known(one, two).unwrap_or(0);
        let only_two = |name| field(&stat, name).unwrap_or(0);
        // Files on tmpfs are on neither list.
        let on_file_lists =
            stat_of("total_active_file", "active_file").saturating_add(stat_of("total_inactive_file", "inactive_file"));
        let files = stat_of("total_cache", "file");
        let shared = known("total_shmem", "shmem").unwrap_or(files.saturating_sub(on_file_lists));
        let kernel_caches = only_two("slab_reclaimable");
        let sum = || KERNEL_PARTS.into_iter().map(only_two).fold(0, u64::saturating_add);
        let kernel = field(&stat, "kernel").unwrap_or_else(sum).saturating_add(only_two("sock"));
        // Where it is large, it is nearly always the cache of file names.
        let unsplit = (self.version == Version::One).then(|| self.number("memory.kmem.usage_in_bytes"));
        let kernel_with_caches = unsplit.flatten().unwrap_or(0);
        Some(Charges {
            total,
            reclaimable: on_file_lists.saturating_add(kernel_caches).saturating_add(kernel_with_caches),
            anonymous: stat_of("total_rss", "anon"),
            shared,
            page_cache: files.saturating_sub(shared),
            kernel: kernel.saturating_sub(kernel_caches),
            kernel_caches,
            kernel_with_caches,
            huge_pages: only_two("hugetlb"),
            swap_cache: stat_of("total_swapcached", "swapcached"),
        })
    }

    pub fn swap_bytes(&self) -> u64 {
        let of_one = || field(&self.text("memory.stat")?, "total_swap");
        if self.version == Version::One { of_one() } else { self.number("memory.swap.current") }.unwrap_or(0)
    }

    pub fn kills(&self) -> u64 {
        let events = self.text(self.either("memory.oom_control", "memory.events"));
        events.and_then(|events| field(&events, "oom_kill")).unwrap_or(0)
    }

    /// Here and beneath. One that the reader's pid namespace hides is zero, or left out.
    pub fn pids(&self) -> Vec<u32> {
        let (mut pids, mut folders) = (Vec::new(), vec![self.folder.clone()]);
        while let Some(folder) = folders.pop().filter(|_| pids.len() < MAX_PROCESSES) {
            let listed = read(&folder.join("cgroup.procs")).unwrap_or_default();
            pids.extend(listed.lines().filter_map(|pid| pid.parse::<u32>().ok()));
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            folders.extend(entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path()));
        }
        pids
    }

    /// In version 2 a cgroup may limit swap and not memory.
    pub(super) fn swap_allowance_bytes(&self) -> Option<u64> {
        Some(self.number("memory.swap.max")?.saturating_sub(self.swap_bytes()))
    }

    fn spare_swap_bytes(&self, limit_bytes: u64) -> u64 {
        let allowed = match self.version {
            Version::One if self.number("memory.swappiness") == Some(0) => Some(0),
            Version::One => self.number("memory.memsw.limit_in_bytes").map(|both| both.saturating_sub(limit_bytes)),
            Version::Two if read(&self.proc.join("sys/vm/swappiness")).is_some_and(|it| it.trim() == "0") => Some(0),
            Version::Two => self.number("memory.swap.max"),
        };
        let on_machine = || read(&self.proc.join("meminfo")).and_then(|meminfo| kib_field(&meminfo, "SwapFree"));
        let Some(free) = (allowed != Some(0)).then(on_machine).flatten().filter(|&bytes| bytes > 0) else { return 0 };
        allowed.map_or(free, |allowed| allowed.saturating_sub(self.swap_bytes()).min(free))
    }

    fn either<'a>(&self, one: &'a str, two: &'a str) -> &'a str {
        if self.version == Version::One { one } else { two }
    }

    fn text(&self, file: &str) -> Option<String> {
        read(&self.folder.join(file))
    }

    /// `None` also for `max`.
    fn number(&self, file: &str) -> Option<u64> {
        self.text(file)?.trim().parse().ok()
    }
}
