//! How near the process is to the nearest of its limits.

use heapmon_process::{Cgroup, HeapFile, ProcDir};

pub struct Gauge {
    cgroup: Option<Cgroup>,
    given_bytes: Option<u64>,
    heap_file: Option<HeapFile>,
}

#[derive(Debug, Clone, Copy)]
pub struct Reading {
    /// With the swap that is left.
    pub limit_bytes: u64,
    pub held_bytes: u64,
    /// If not, it is the option's, and the kernel does not kill at it.
    pub is_cgroups: bool,
}

impl Reading {
    /// Past a limit that nothing enforces, it is negative.
    pub fn room_bytes(&self) -> i64 {
        self.limit_bytes as i64 - self.held_bytes as i64
    }
}

impl Gauge {
    /// `None` if there is no limit.
    pub fn find(given_bytes: Option<u64>) -> Option<Self> {
        let heap_file = given_bytes.and_then(|_| ProcDir::own().heap_file());
        Some(Self { cgroup: Cgroup::own(), given_bytes, heap_file }).filter(|gauge| gauge.read().is_some())
    }

    pub fn read(&self) -> Option<Reading> {
        let of_cgroup = self.cgroup.as_ref().and_then(Cgroup::tightest).map(|(_, pressure)| Reading {
            limit_bytes: pressure.limit_bytes + pressure.spare_swap_bytes,
            held_bytes: pressure.held_bytes,
            is_cgroups: true,
        });
        let of_option = self.given_bytes.and_then(|limit_bytes| {
            let held_bytes = ProcDir::own().footprint_bytes(self.heap_file.as_ref())?;
            Some(Reading { limit_bytes, held_bytes, is_cgroups: false })
        });
        of_cgroup.into_iter().chain(of_option).min_by_key(Reading::room_bytes)
    }
}
