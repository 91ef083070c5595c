//! Paths from the roots to objects.

mod breadth_first;
mod steps;

pub use breadth_first::{MAX_WATCHED, Watched};
pub use steps::{Paths, Start, path_key};
