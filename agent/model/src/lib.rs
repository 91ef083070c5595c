//! The plain values that heapmon's parts hand each other: profiles, options, units, names and the channel's messages.
#![forbid(unsafe_code)]

pub mod channel;
pub mod choice;
mod estimate;
pub mod format;
pub mod names;
pub mod native;
pub mod options;
pub mod pattern;
pub mod perf_data;
pub mod pins;
pub mod placeholders;
pub mod profile;
pub mod program;
pub mod roots;
pub mod source_map;
mod stats;
pub mod units;
