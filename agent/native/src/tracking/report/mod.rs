//! From the tables to plain values: first a census, then names.

mod census;
mod named;
mod symbolizer;

pub use census::{Census, LiveBlock};
pub use symbolizer::Symbolizer;
