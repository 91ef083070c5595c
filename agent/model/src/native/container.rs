//! What a process's cgroup is charged for. This is the figure that a container is killed by.

use serde::{Deserialize, Serialize};

/// The lines and the unexplained rest add up to `charged_bytes` exactly.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Container {
    /// Of the process's cgroup and those above it, the one with the least room. Its own, if none has a limit.
    pub cgroup: String,
    pub limit_bytes: Option<u64>,
    pub charged_bytes: u64,
    /// The part of the charge that the kernel cannot take back.
    pub held_bytes: u64,
    pub lines: Vec<ChargeLine>,
    pub unexplained_bytes: u64,
    /// It is no part of the charge.
    pub swap_bytes: u64,
    /// What can still be moved to swap.
    pub spare_swap_bytes: u64,
    /// The largest of the other processes, largest first.
    pub processes: Vec<OtherProcess>,
    /// How many processes the kernel has killed here for want of memory.
    pub kills: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ChargeLine {
    pub part: Charge,
    pub bytes: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Charge {
    /// Its anonymous memory, and a heap in shared memory. The files that it maps are page cache.
    Jvm,
    OtherProcesses,
    SharedMemory,
    HugePages,
    Kernel,
    KernelCaches,
    /// Version 1 of cgroups does not tell the two apart.
    KernelWithCaches,
    PageCache,
    SwapCache,
    /// A part that a later version added.
    #[serde(other)]
    Other,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OtherProcess {
    pub pid: u32,
    /// Without arguments, which may hold secrets.
    pub name: String,
    /// Its anonymous memory.
    pub bytes: u64,
}

impl Container {
    pub fn bytes(&self, part: Charge) -> u64 {
        self.lines.iter().find(|line| line.part == part).map_or(0, |line| line.bytes)
    }
}

impl Charge {
    pub fn label(self) -> &'static str {
        match self {
            Self::Jvm => "This JVM, without its mapped files",
            Self::OtherProcesses => "Other processes",
            Self::SharedMemory => "Files on tmpfs, and other shared memory",
            Self::HugePages => "Explicit huge pages",
            Self::Kernel => "Kernel: page tables, stacks, sockets and the rest",
            Self::KernelCaches => "Kernel: caches, reclaimable",
            Self::KernelWithCaches => "Kernel, with its reclaimable caches",
            Self::PageCache => "Page cache, reclaimable",
            Self::SwapCache => "Swap cache",
            Self::Other => "Other",
        }
    }
}
