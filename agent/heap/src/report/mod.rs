//! The answers about a dump, as plain values. Their JSON is the command's.

mod assemble;
mod branches;
mod classes;
mod diff;
mod holders;
mod sites;
mod threads;
mod values;

pub use assemble::{Questions, assemble};
pub use diff::{Change, Diff};
pub use values::*;
