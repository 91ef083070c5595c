//! The parts of `heapmon run`.

mod child;
mod landing;

pub use child::{command_with_flags, flags_that_load, java_launcher};
pub use landing::{Landed, Landing, path_for_agent};
