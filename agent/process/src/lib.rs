//! Where a process's resident memory (RSS) is: its mappings and pages as /proc shows them, shared out among the named
//! ranges that it is given, and what its cgroup is charged for. It works for any pid that the user may look into, and
//! needs no hooks.

mod allocator;
mod breakdown;
mod cgroup;
mod container;
mod files;
mod glibc;
mod java_heap;
mod kernel_files;
mod maps;
mod os;
mod outline;
mod own;
mod pages;
mod proc_dir;
mod tally;

pub use breakdown::rss_breakdown;
pub use cgroup::{Cgroup, Pressure, spare_memory_bytes};
pub use container::{OwnCharge, container};
pub use java_heap::{heap_range_of_size, java_heap};
pub use maps::Mapping;
pub use outline::outline;
pub use own::OwnRss;
pub use proc_dir::{HeapFile, ProcDir};
