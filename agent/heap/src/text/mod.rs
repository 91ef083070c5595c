//! Reports for the terminal.

mod diff;
mod holders;
mod questions;
mod words;

pub use diff::diff;
pub use holders::{heading, holders};
pub use questions::{children, classes, loaders, paths, threads};
pub(crate) use words::details;
