//! The parts of heapmon that need no JVM: options, sampler, stores, profiles, analyses and formats.
#![forbid(unsafe_code)]

pub mod channel;
pub mod formats;
pub mod html;
pub mod leaks;
pub mod names;
pub mod native;
pub mod options;
pub mod profile;
pub mod report;
pub mod roots;
pub mod sampler;
pub mod stores;
pub mod symbols;
pub mod units;
