//! The native methods of the Java API.

mod call;
mod encoder;
mod heap_monitor;
mod native_memory;
