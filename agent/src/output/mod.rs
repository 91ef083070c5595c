//! The files that the agent writes.

mod files;
mod patterns;
mod rotation;
mod writing;

pub use files::Files;
pub use patterns::{anchor_paths, expand, name_matcher};
pub use writing::{WRITE_LIMIT, close, try_close, unless_closed, write, write_encoded};
