//! Geometric sampling: which allocations are picked, and what each then stands for. See docs/sampling.md.
//!
//! A thread's sampling is a pure state machine: [`ClockSampler`] where its allocation count can be read, and else
//! [`TwoStageSampler`].

mod alarm;
mod bias;
mod clock;
mod fast_log;
mod geometric;
mod refinement;
mod two_stage;

pub use alarm::{Alarm, AlarmKind, Tlab};
pub use bias::{ThreadBias, unarmed_share};
pub use clock::{ClockSampler, Outcome};
pub use geometric::{draw_gap_bytes, weight};
pub use refinement::{Load, Refinement};
pub use two_stage::TwoStageSampler;
