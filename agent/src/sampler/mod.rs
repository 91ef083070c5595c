//! The one owner of the JVM's allocation sampler: who needs it, how it is tuned, and what each event becomes.
//!
//! The decisions are made by the state machines of `heapmon_sampling::sampler`. This feeds them.

mod coverage;
mod log;
mod owner;
mod thread;
mod tuning;

pub use log::SamplerLog;
pub use owner::{Demand, Sampler};
pub use thread::{Pick, has_own_count, muted, on_pause_end, set_muted};
