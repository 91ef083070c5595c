//! Shares a cgroup's charge out between one process, the others, and the kernel.

use std::cmp::Reverse;

use heapmon_model::native::{Charge, ChargeLine, Container, OtherProcess};

use crate::cgroup::Cgroup;
use crate::proc_dir::ProcDir;

const LISTED_PROCESSES: usize = 10;

/// What a process has that is charged to its cgroup whoever else uses the machine, in bytes.
#[derive(Debug, Clone, Copy, Default)]
pub struct OwnCharge {
    pub anonymous: u64,
    /// Its heap, if that is a file in memory.
    pub shared: u64,
}

/// Each part is bounded both by its own measure and by what is left, so none can swallow the unexplained.
pub fn container(cgroup: &Cgroup, pid: u32, own: OwnCharge) -> Option<Container> {
    let (level, pressure) = cgroup.tightest().map_or((cgroup.innermost(), None), |(level, it)| (level, Some(it)));
    let charges = level.charges()?;
    let pids = level.pids();
    let mut processes: Vec<OtherProcess> =
        pids.iter().filter(|&&other| other != pid).filter_map(|&other| ProcDir::of(other).summary()).collect();
    processes.sort_by_key(|process| Reverse(process.bytes));
    let seen_bytes = processes.iter().map(|process| process.bytes).sum();
    let are_some_hidden = processes.len() + 1 < pids.len();
    processes.truncate(LISTED_PROCESSES);

    let own_shared = own.shared.min(charges.shared);
    let not_own = charges.anonymous.saturating_sub(own.anonymous);
    let parts = [
        (Charge::Jvm, own.anonymous.saturating_add(own_shared)),
        (Charge::OtherProcesses, if are_some_hidden { not_own } else { not_own.min(seen_bytes) }),
        (Charge::SharedMemory, charges.shared - own_shared),
        (Charge::HugePages, charges.huge_pages),
        (Charge::Kernel, charges.kernel),
        (Charge::KernelCaches, charges.kernel_caches),
        (Charge::KernelWithCaches, charges.kernel_with_caches),
        (Charge::PageCache, charges.page_cache),
        (Charge::SwapCache, charges.swap_cache),
    ];
    let mut left = charges.total;
    let lines = parts.into_iter().filter_map(|(part, bytes)| {
        let bytes = bytes.min(left);
        left -= bytes;
        (bytes > 0).then_some(ChargeLine { part, bytes })
    });
    Some(Container {
        cgroup: level.name.to_string_lossy().into_owned(),
        limit_bytes: pressure.map(|it| it.limit_bytes),
        charged_bytes: charges.total,
        held_bytes: charges.held(),
        lines: lines.collect(),
        unexplained_bytes: left,
        swap_bytes: level.swap_bytes(),
        spare_swap_bytes: pressure.map_or(0, |it| it.spare_swap_bytes),
        processes,
        // A cgroup further up counts those of other containers too.
        kills: cgroup.innermost().kills(),
    })
}
