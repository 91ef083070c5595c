//! The heart of heapmon, with no JVM: the sampler that picks allocations, and the stores that keep them.
#![forbid(unsafe_code)]

pub mod resources;
pub mod sampler;
pub mod stores;
pub mod symbols;
