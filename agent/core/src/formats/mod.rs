//! The files that a profile is written to and read from.

mod format;

pub use format::Format;
