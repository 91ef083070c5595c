//! Classes, threads and direct buffers: things that are made and given up one by one, and are known by a key.
//!
//! Each is kept, with its stack, for as long as they come slowly and fit. Beyond that one of s bytes is kept with
//! probability s / interval, and weighs the inverse.

mod deaths;
mod pace;
mod table;
mod tracker;

pub use deaths::Moment;
pub use pace::Allowance;
pub use table::{Birth, Pick, Place};
pub use tracker::Tracker;
