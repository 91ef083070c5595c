//! The heapmon agent: the library that a JVM loads. docs/architecture.md is the map.

mod agent;
mod allocator;
mod api;
mod aside;
mod barrier;
mod channel;
mod clock;
mod control;
mod entry;
mod gc;
mod jvm;
mod lifecycle;
mod memory_limit;
mod native;
mod oom;
mod os;
mod output;
mod roots;
mod sampler;
mod sampling;
mod session;
mod worker;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod xrun;
