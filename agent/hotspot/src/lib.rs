//! Reads HotSpot's own data structures through the offsets that libjvm exports.
//!
//! It needs neither a `JNIEnv` nor JVMTI, and gives no answer where the JVM lacks what it asks for.

pub mod allocator;
mod cache;
mod epoch;
pub mod flags;
pub mod heap;
mod lines;
mod memory;
mod perf;
mod vm_structs;
pub mod walker;

pub use cache::Cache;
pub use epoch::safepoint_epoch;
pub use lines::line_at;
pub use perf::{PerfCounter, perf_text};
pub use vm_structs::VmStructs;
