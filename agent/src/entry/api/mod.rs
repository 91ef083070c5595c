//! The native methods of the Java API.

mod call;
mod encoder;
mod heap_monitor;
mod labels;
mod native_memory;
mod recording;
