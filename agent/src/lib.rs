//! The heapmon agent: the library that a JVM loads. docs/architecture.md is the map.
//!
//! Each module uses only those on the lines below it:
//!
//! ```text
//! entry
//! channel
//! controller
//! limit
//! oom       measure    worker
//! output    session
//! resources
//! gc        native     sampler    sites
//! classes   labels
//! jvm
//! support
//! ```

// Much serves only the channel or the malloc hooks. The build for Linux with glibc finds what is really unused.
#![cfg_attr(not(all(target_os = "linux", target_env = "gnu")), allow(dead_code, unused_imports))]

#[cfg_attr(not(target_os = "linux"), path = "channel/unsupported.rs")]
mod channel;
mod classes;
mod controller;
mod entry;
mod gc;
mod jvm;
mod labels;
mod limit;
mod measure;
mod native;
mod oom;
mod output;
mod resources;
mod sampler;
mod session;
mod sites;
mod support;
mod worker;
