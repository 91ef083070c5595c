//! Geometric sampling: which allocations are picked, and what each then stands for. See docs/sampling.md.

mod countdown;
mod fast_log;
mod rate;

pub use countdown::{Countdown, draw_gap_bytes};
pub use rate::{Rate, weight};
