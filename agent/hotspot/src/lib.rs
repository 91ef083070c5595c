//! Reads HotSpot's own data structures through the offsets that libjvm exports.
//!
//! Everything public is safe to call, needs neither JNI nor JVMTI, and gives `None` where the JVM lacks what it asks for.

pub mod flags;
pub mod heap;
mod memory;
mod perf;
mod vm_structs;

pub use perf::{PerfCounter, perf_text};
pub use vm_structs::VmStructs;
