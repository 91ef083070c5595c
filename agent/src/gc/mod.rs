//! Which collections have happened, what each proves, and whether a sampled object has survived them.

mod counters;
mod horizon;
mod humongous;
mod marking;
mod pause_log;
mod sentinels;
mod tracker;

pub use tracker::{GcTracker, Handle};
