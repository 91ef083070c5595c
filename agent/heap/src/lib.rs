//! What holds the memory in a heap dump.
//!
//! Each layer uses only those before it: `storage`, `hprof` (the file), `graph`, `dominators` and `paths`, `holders`,
//! `report`, and then `text` and `page`.
#![deny(unsafe_code)]

mod dominators;
mod dump;
mod error;
mod graph;
mod holders;
mod hprof;
pub mod page;
mod parallel;
mod paths;
mod progress;
pub mod report;
mod samples;
mod storage;
pub mod text;

pub use dump::Dump;
pub use error::Error;
pub use graph::Strength;
pub use hprof::is_heap_dump;
pub use progress::Progress;
pub use storage::{Limits, MIN_MEMORY_BYTES};
