//! Where a process's resident memory (RSS) is: its mappings and pages as /proc shows them, shared out among the named
//! ranges that it is given. It works for any pid that the user may look into, and needs no hooks.

mod allocator;
mod breakdown;
mod java_heap;
mod maps;
mod own;
mod proc_dir;

pub use breakdown::rss_breakdown;
pub use java_heap::{heap_range_of_size, java_heap};
pub use maps::Mapping;
pub use own::OwnRss;
pub use proc_dir::ProcDir;
