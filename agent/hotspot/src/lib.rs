//! Reads HotSpot's own data structures through the offsets that libjvm exports.
//!
//! It needs no JVMTI, and gives no answer where the JVM lacks what it asks for. From the bottom up: the exported tables;
//! flags, counters and [`Quirks`]; threads, TLABs, handles and G1's regions; the stack walker.

mod arch;
mod cache;
mod epoch;
mod exports;
pub mod flags;
pub mod g1;
pub mod handles;
pub mod heap;
mod lines;
mod memory;
pub mod natives;
mod os;
mod perf;
mod probe;
mod quirks;
pub mod thread;
mod thread_list;
mod tlab;
mod vm_structs;
pub mod walker;

pub use cache::Cache;
pub use epoch::safepoint_epoch;
pub use exports::Unsupported;
pub use lines::line_at;
pub use perf::PerfCounter;
pub use quirks::{Collector, Quirks};
pub use thread_list::ThreadList;
pub use tlab::TlabAccess;
pub use vm_structs::VmStructs;
