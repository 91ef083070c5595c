//! Which collections have happened, what each proves, and whether a sampled object has survived them.

mod counters;
mod humongous;
mod marking;
mod sentinels;
mod tracker;

pub use tracker::{GcTracker, Handle};
